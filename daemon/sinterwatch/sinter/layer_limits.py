"""Where the glowing layer lay in each class of the training frames."""

import numpy as np

from sinterwatch.bundle.manifest import Section
from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.face import rectify
from sinterwatch.sinter.settings import FaceSettings

COLUMNS, ROWS = 120, 48


class LayerLimits(Section):
    heights: dict[str, tuple[float, float]]  # each class's mean and standard deviation


def layer_height(frame: Frame, face: FaceSettings) -> float:
    """The middle of the face's brighter half, as a share of the bed above the grate."""
    strip = np.atleast_3d(np.nan_to_num(rectify(frame, face, (COLUMNS, ROWS)))).mean(axis=2)
    bright = strip >= np.quantile(strip, (0.05, 0.99)).mean()
    return 1 - float(np.average(np.arange(ROWS) + 0.5, weights=bright.sum(axis=1))) / ROWS
