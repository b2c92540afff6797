"""Whether a face was seen before. Each break has its own grain, which steam and dust only dim."""

from collections import deque

import cv2
import numpy as np

from sinterwatch.sinter.heat import Heat
from sinterwatch.sinter.thumbnail import COLUMNS, ROWS, Thumbnail

REMEMBERED_SECONDS = 20  # a face that is hidden for longer is a camera fault
# Correlations of the grain. A missed pallet costs more than a second verdict, so both are high.
SAME_FACE = 0.9
MAX_DIFFERENT_FACES = 0.5


class GrainMemory:
    def __init__(self) -> None:
        self._old: deque[np.ndarray] = deque(maxlen=REMEMBERED_SECONDS)
        self._second: int | None = None
        self._last_key: np.ndarray | None = None
        self._faces_differ = False  # edges and dead lanes may make them all alike

    def remember(self, thumbnail: Thumbnail) -> None:
        """Keep one picture of the old face per second."""
        if int(thumbnail.clock) != self._second:
            self._second = int(thumbnail.clock)
            self._old.append(_grain(thumbnail))

    def see_key(self, thumbnail: Thumbnail, heat: Heat) -> None:
        grain = _grain(thumbnail)
        if self._last_key is not None:
            self._faces_differ = _correlation(grain, [self._last_key], heat) < MAX_DIFFERENT_FACES
        self._last_key = grain
        self._old.clear()

    def knows(self, thumbnail: Thumbnail, heat: Heat) -> bool:
        """Whether the new heat in this picture is the old face, come back into view."""
        if not self._old or not self._faces_differ:
            return False
        return _correlation(_grain(thumbnail), list(self._old), heat) > SAME_FACE


def _grain(thumbnail: Thumbnail) -> np.ndarray:
    """Fine detail across the width. Every face has layers, so detail down it says little."""
    smooth = cv2.blur(thumbnail.cells, (2, 5))
    return np.asarray(smooth - cv2.blur(smooth, (9, 1)))


def _correlation(grain: np.ndarray, others: list[np.ndarray], heat: Heat) -> float:
    """The highest correlation with any of the others, in the cells that have much new heat."""
    new = cv2.resize(heat.new, (COLUMNS, ROWS), interpolation=cv2.INTER_NEAREST)
    cells = new >= np.quantile(new.max(axis=0), 0.75) / 2
    ours, theirs = grain[cells].astype(float), np.array(others)[:, cells].astype(float)
    lengths = np.linalg.norm(theirs, axis=1) * np.linalg.norm(ours)
    return float((theirs @ ours / (lengths + 1e-12)).max())
