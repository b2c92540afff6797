"""A face in a few numbers, kept with each frame so that frames can be compared unread."""

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.face import rectify
from sinterwatch.sinter.settings import FaceSettings

SKETCH_SIZE = (3, 12)  # few columns and many rows: the red layer's height tells the state
SKETCH_LENGTH = SKETCH_SIZE[0] * SKETCH_SIZE[1]


def sketch(frame: Frame, face: FaceSettings) -> np.ndarray:
    small = rectify(frame, face, SKETCH_SIZE)
    return np.nan_to_num(small.reshape(SKETCH_LENGTH, -1).mean(axis=1), posinf=0, neginf=0)
