"""Learning where the glowing layer lies in each class."""

import numpy as np

from sinterwatch.frames.files import read_frame
from sinterwatch.sinter.layer_limits import LayerLimits, layer_height
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.dataset import Dataset

MAX_FRAMES_PER_CLASS = 60


def learn_layer_limits(dataset: Dataset, face: FaceSettings) -> LayerLimits | None:
    heights = {}
    for name in np.unique(dataset.labels).tolist():
        rows = np.flatnonzero(dataset.labels == name)
        rows = rows[:: -(-len(rows) // MAX_FRAMES_PER_CLASS)]
        found = [layer_height(read_frame(dataset.examples[row].path), face) for row in rows]
        heights[name] = (float(np.mean(found)), float(np.std(found)))
    return LayerLimits(heights=heights)
