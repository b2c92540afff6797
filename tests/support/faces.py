"""Small folders of labelled frames, and a recipe that trains on them in seconds."""

import cv2
import numpy as np

from sinterwatch.simulator.faces import write_labelled_faces
from sinterwatch.simulator.options import Options

QUICK_RECIPE = "stages = 1\npixels = 2000\ncomponents = 24\ntrees = 4\ndrifted_copies = 1\n"


def simulated_folder(folder, count=60, seed=1, options=""):
    write_labelled_faces(folder, count, seed, Options.of(f"sim://?size=256x192&{options}"))
    return folder


def picture_folder(folder, names, size=(40, 30)):
    """A different colour picture under each name, in the format that its ending says."""
    for number, name in enumerate(names):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(0, 256, (*size[::-1], 3), np.uint8)
        path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1].tobytes())
    return folder
