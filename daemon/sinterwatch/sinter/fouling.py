"""A dirty window, told from a cold strand.

Both dim the face. But a colder burn also makes the red layer thinner and lower, where dirt leaves
its shape alone. So each face is compared only with earlier ones of the same shape.
"""

from collections.abc import Collection

import numpy as np

from sinterwatch.sinter.thumbnail import ROWS, Thumbnail

REMEMBERED_FACES = 60_000  # a month of pallets
MIN_PEERS = 5
SAME_AREA = 0.15  # relative
SAME_HEIGHT = 0.04  # of the face
FACES_TO_RAISE, FACES_TO_CLEAR = 6, 2
CLEAR_MARGIN = 0.1

FaceSummary = tuple[float, float, float]  # area, height, brightness


class FoulingMonitor:
    def __init__(self, limit: float) -> None:
        self.fouled = False
        self._limit = limit
        self._faces = np.empty((0, 3), np.float32)
        self._run = 0  # faces in a row that speak against the present finding

    def restore(self, faces: Collection[FaceSummary], fouled: bool) -> None:
        self._faces = np.array(faces, np.float32).reshape(-1, 3)
        self.fouled = fouled and bool(faces)

    def see(self, key: Thumbnail) -> FaceSummary | None:
        """Return the face if it has joined those that later ones are compared with."""
        area, height, brightness = face = _describe(key.cells)
        areas, heights, brightnesses = self._faces.T
        alike = (abs(areas - area) <= SAME_AREA * area) & (abs(heights - height) <= SAME_HEIGHT)
        if np.count_nonzero(alike) >= MIN_PEERS:
            self._judge(brightness / float(np.quantile(brightnesses[alike], 0.75)))
        elif self.fouled:  # a face of any shape may prove the window clean
            self._judge(brightness / float(np.median(brightnesses)))
        if self.fouled or self._run:
            return None
        self._faces = np.vstack((self._faces[-REMEMBERED_FACES:], face), dtype=np.float32)
        return face

    def _judge(self, share: float) -> None:
        against = share > self._limit + CLEAR_MARGIN if self.fouled else share < self._limit
        self._run = self._run + 1 if against else 0
        if self._run >= (FACES_TO_CLEAR if self.fouled else FACES_TO_RAISE):
            self.fouled, self._run = not self.fouled, 0


def _describe(cells: np.ndarray) -> FaceSummary:
    """Area and height of what is over half as bright as the peak, and that peak's brightness."""
    floor, peak = np.quantile(cells, (0.05, 0.995))
    bright_in_row = (cells >= (floor + peak) / 2).mean(axis=1)
    height = np.average(np.arange(ROWS) / ROWS, weights=bright_in_row)
    return float(bright_in_row.mean()), float(height), max(float(peak - floor), 1e-6)
