"""A frame's face in a few thousand numbers: all that the gate and the health checks look at."""

from dataclasses import dataclass

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.face import sample
from sinterwatch.sinter.settings import FaceSettings

COLUMNS, ROWS = 96, 48
MARGIN_ROWS = 14  # 0.4 of the bed
LUMA = np.full((1, 3), 1 / 3, np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Thumbnail:
    clock: float
    samples: np.ndarray  # (2 * ROWS, 2 * COLUMNS), or with three colours: pixels as they came
    cells: np.ndarray  # (ROWS, COLUMNS) float32 in the frame's unit
    contrast: float  # the cells' standard deviation

    @classmethod
    def with_margin(cls, frame: Frame, face: FaceSettings) -> Thumbnail:
        """With room below the corners, where a face that has crept on is still whole."""
        return cls.of(frame, face, MARGIN_ROWS if face.corners else 0)

    @classmethod
    def of(cls, frame: Frame, face: FaceSettings, rows_below: int = 0) -> Thumbnail:
        samples = sample(frame, face, (2 * COLUMNS, 2 * ROWS), (0, 2 * rows_below))
        values = frame.in_unit(samples)
        if values.ndim == 3:
            values = cv2.transform(values, LUMA)
        cells = cv2.resize(values, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        cv2.patchNaNs(cells)  # dead pixels
        return cls(frame.clock, samples, cells, float(cv2.meanStdDev(cells)[1].item()))
