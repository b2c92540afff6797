"""A frame's face in a few thousand numbers: all that the gate and the health checks look at."""

from dataclasses import dataclass

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.face import sample
from sinterwatch.sinter.settings import FaceSettings

COLUMNS, ROWS = 96, 48
LUMA = np.full((1, 3), 1 / 3, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Thumbnail:
    clock: float
    samples: np.ndarray  # (2 * ROWS, 2 * COLUMNS), or with three colours: pixels as they came
    cells: np.ndarray  # (ROWS, COLUMNS) float32 in the frame's unit
    contrast: float  # the thumbnail's standard deviation

    @classmethod
    def of(cls, frame: Frame, face: FaceSettings) -> "Thumbnail":
        samples = sample(frame, face, (2 * COLUMNS, 2 * ROWS))
        values = frame.in_unit(samples)
        if values.ndim == 3:
            values = cv2.transform(values, LUMA)
        thumbnail = cv2.resize(values, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        return cls(frame.clock, samples, thumbnail, float(cv2.meanStdDev(thumbnail)[1].item()))
