"""The heat in a picture that the old face cannot explain.

A face only cools and moves down the picture, as it creeps, tilts and falls. So a place that is
hotter than it, and all above it, were a while ago shows a new face, or one that was hidden.
All values are in the frame's own unit, above the coldest part of the picture.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from sinterwatch.sinter.thumbnail import ROWS, Thumbnail

STRETCHES = 16  # across the width
SLAB_STRETCHES = 3  # a flame or a loose lump is narrower
STEADY_SECONDS = 0.1  # sparks and falling cake move on in this time; a clear view may be as short
JUMP_SECONDS = 1.0


class Heat(NamedTuple):
    new: np.ndarray  # (ROWS, STRETCHES)
    peak: float  # of old and new heat alike, as a mean over the stretches
    new_peaks: np.ndarray  # (STRETCHES,)
    jumps: np.ndarray  # (STRETCHES,) how far `new_peaks` rose in the last JUMP_SECONDS
    steady: np.ndarray  # (ROWS, STRETCHES) old and new heat, without what is moving

    def of_face(self, reach: int) -> np.ndarray:
        """(STRETCHES,) the new heat within `reach` of the hottest row. Dust or cake lowers it."""
        hottest = int(np.sort(self.new, axis=1)[:, STRETCHES // 2].argmax())
        rows = slice(max(hottest - reach, 0), hottest + reach + 1)
        # Dust is warm itself, and lifts the cold rows.
        above_dust = self.steady[rows] - self.steady[rows].min(axis=0).mean()
        heat = np.minimum(self.new[rows], above_dust).clip(0).astype(float)
        # The cube lets the red layer outweigh the many lukewarm cells.
        return np.asarray(np.cbrt((heat**3).mean(axis=0)))


class HeatMeter:
    """Follows one unbroken run of pictures. Nothing above `first_row` counts as new."""

    def __init__(self, first: Thumbnail, first_row: int) -> None:
        self.clock = first.clock
        self._first_row = first_row
        profile = _profile(first)
        self._profiles = deque([(first.clock, profile)])
        self._new_peaks = deque([(first.clock, np.zeros(STRETCHES, np.float32))])
        self._explained = np.maximum.accumulate(profile)

    def see(self, thumbnail: Thumbnail) -> Heat:
        self.clock = thumbnail.clock
        profile = _profile(thumbnail)
        steady = np.minimum(profile, self._swap(self._profiles, profile, STEADY_SECONDS))
        self._explained = np.minimum(self._explained, np.maximum.accumulate(profile))
        new = np.maximum(steady - self._explained, 0)
        new[: self._first_row] = 0
        new_peaks = new.max(axis=0)
        jumps = new_peaks - self._swap(self._new_peaks, new_peaks, JUMP_SECONDS)
        return Heat(new, float(steady.max(axis=0).mean()), new_peaks, jumps, steady)

    def reset(self) -> None:
        """Take all that the latest picture shows as the old face."""
        self._explained = np.maximum.accumulate(self._profiles[-1][1])

    def _swap(
        self, history: deque[tuple[float, np.ndarray]], latest: np.ndarray, seconds: float
    ) -> np.ndarray:
        """Store the latest value, and return the one from at least that long ago."""
        while len(history) > 1 and history[1][0] <= self.clock - seconds + 1e-3:
            history.popleft()
        history.append((self.clock, latest))
        return history[0][1]


def slab_level(stretches: np.ndarray) -> float:
    """The value that a slab's width of stretches reaches."""
    return float(np.sort(stretches)[-SLAB_STRETCHES])


def _profile(thumbnail: Thumbnail) -> np.ndarray:
    stretches = cv2.resize(thumbnail.cells, (STRETCHES, ROWS), interpolation=cv2.INTER_AREA)
    smooth = cv2.blur(stretches, (1, 3))
    return np.asarray(smooth - smooth.min())
