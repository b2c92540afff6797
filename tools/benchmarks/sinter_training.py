"""`train sinter` on the paper's 1651 frames of 1024x768, beside PyTorch's features alone."""

import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import torch

from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.simulator.faces import write_labelled_faces
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.preprocess import InputSpec, prepare
from sinterwatch.training.sinter.weights import load_weights
from tools.benchmarks import _paper_stack as paper
from tools.benchmarks._common import show
from tools.benchmarks._learning import show_speedup
from tools.benchmarks._sinter import PAPER_FRAMES, time_training

NEW_LABELS = 20
BATCHES = (1, 8)
PYTORCH_FRAMES = 16  # for each form and batch size


def run(quick: bool) -> None:
    count = 200 if quick else PAPER_FRAMES
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_labelled_faces(scratch / "faces", count, seed=31)
        first = time_training(scratch / "faces", scratch / "first", scratch / "cache")
        pytorch = count * _pytorch_seconds_a_frame(find_frames(scratch / "faces"))
        what = f"{count} frames: seconds against PyTorch's features alone"
        show_speedup(what, first.seconds, pytorch, 2)
        show("its peak memory", f"{first.megabytes:.0f} MB")

        write_labelled_faces(scratch / "new", NEW_LABELS, seed=32)
        for path in find_frames(scratch / "new"):
            path.rename(scratch / "faces" / path.parent.name / f"new-{path.name}")
        again = time_training(scratch / "faces", scratch / "again", scratch / "cache")
        share = again.seconds / first.seconds
        figure = f"{again.seconds:.1f} s, {share:.0%} of the first"
        show(f"again, after {NEW_LABELS} new labels", figure, "at most a third", share <= 1 / 3)


def _pytorch_seconds_a_frame(paths: list[Path]) -> float:
    """On every core, at its best form and batch size. Its start-up is not counted."""
    torch.set_num_threads(joblib.cpu_count())
    spec = InputSpec(unit="celsius", size=paper.CUT.size, span=(0, 1200))

    def pictures(batch: list[Path]) -> np.ndarray:
        faces = [prepare(read_frame(path), DEFAULT_FACE, spec) for path in batch]
        return np.concatenate(faces).repeat(3, axis=1)

    seconds, weights = [], load_weights()
    for size in BATCHES:
        example = pictures(paths[-size:])
        for network in paper.in_pytorch(weights, paper.CUT):
            network(example)  # PyTorch compiles during its first call
            start = time.perf_counter()
            for first in range(0, PYTORCH_FRAMES, size):
                network(pictures(paths[first : first + size]))
            seconds.append((time.perf_counter() - start) / PYTORCH_FRAMES)
    return min(seconds)
