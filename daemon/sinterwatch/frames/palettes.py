"""From a false-colour picture back to the levels of its palette."""

from functools import cached_property
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import read_frame
from sinterwatch.frames.settings import PaletteName

LEVELS = np.arange(256, dtype=np.uint8)
MAX_LEVEL_ERROR = 3  # for brightness alone to tell a palette's levels apart
MAX_DISTANCE = 30  # in RGB, of a picture's usual colour from the palette; codecs add about 10
MIN_COLOURS = 16  # a picture with fewer, such as a black one, fits any palette


class Palette:
    def __init__(self, colours: np.ndarray) -> None:
        """`colours` is (256, 3) RGB uint8, from cold to hot."""
        self._colours = colours
        brightness = cv2.cvtColor(colours[None], cv2.COLOR_RGB2GRAY)[0].astype(int)
        nearest = abs(brightness - LEVELS[:, None]).argmin(axis=1)
        is_enough = abs(nearest[brightness] - LEVELS).max() <= MAX_LEVEL_ERROR
        self._by_brightness = nearest.astype(np.uint8) if is_enough else None

    @classmethod
    def load(cls, name: str | Path) -> Palette:
        """By its name, or from a picture of the colour bar with its cold end left or below."""
        if isinstance(name, Path):
            bar = read_frame(name).pixels
            if bar.ndim != 3:
                raise InputError(
                    f"{name} is not a colour picture: save a picture of the camera's colour bar"
                )
            bar = np.rot90(bar, -1) if bar.shape[0] > bar.shape[1] else bar
            return cls(cv2.resize(np.median(bar, axis=0).astype(np.uint8)[None], (256, 1))[0])
        if name.endswith("-hot"):
            return cls(np.dstack([LEVELS if name == "white-hot" else 255 - LEVELS] * 3)[0])
        bgr = cv2.applyColorMap(LEVELS, getattr(cv2, f"COLORMAP_{name.upper()}"))
        return cls(np.ascontiguousarray(bgr.reshape(256, 3)[:, ::-1]))

    def levels(self, picture: np.ndarray) -> np.ndarray:
        """(height, width) uint8, from 0 at the cold end."""
        # Codecs keep brightness sharp and blur colour, so brightness is the better guide.
        if self._by_brightness is not None:
            return cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), self._by_brightness)
        packed = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR565).view(np.uint16)[..., 0]
        return self._by_colour.take(packed)

    def distance(self, picture: np.ndarray) -> float:
        """How far the picture's colours usually are from the palette's. Each colour counts once."""
        step = max(len(picture) // 48, 1)
        colours = np.unique(picture[::step, ::step].reshape(-1, 3) & 0xFC, axis=0)
        if len(colours) < MIN_COLOURS:
            return 0
        drawn = self._colours[self.levels(colours[None])[0]]
        return float(np.median(np.linalg.norm(colours.astype(float) - drawn, axis=1)))

    @cached_property
    def _by_colour(self) -> np.ndarray:
        """The nearest level for each colour of 16 bits."""
        packed = np.arange(2**16, dtype=np.uint16).view(np.uint8).reshape(256, 256, 2)
        rows = cv2.cvtColor(packed, cv2.COLOR_BGR5652RGB) + np.array([4.0, 2, 4])  # bins' middles
        ours = self._colours.astype(float)
        squares = (ours**2).sum(axis=1)
        return np.array(
            [(squares - 2 * row @ ours.T).argmin(axis=1) for row in rows], np.uint8
        ).ravel()


def likeliest_palette(picture: np.ndarray) -> str | None:
    """The named palette that fits best, if any fits. Grey is taken for white-hot."""
    distances = {name: Palette.load(name).distance(picture) for name in get_args(PaletteName)}
    best = min(distances, key=distances.__getitem__)
    if best == "black-hot":
        return "white-hot"
    return best if 0 < distances[best] <= MAX_DISTANCE / 2 else None
