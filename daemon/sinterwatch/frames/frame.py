"""One picture from a camera, with what is known about it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import numpy as np

Unit = Literal["celsius", "counts", "colour"]
StatedUnit = Literal["celsius", "fahrenheit", "kelvin", "counts"]  # of a file's bare numbers


@dataclass(frozen=True, slots=True)
class CameraInfo:
    serial: str | None = None
    range_celsius: tuple[float, float] | None = None
    emissivity: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    """From 16-bit counts to °C: `scale * count + offset`, or a table of every count."""

    scale: float = 1.0
    offset: float = 0.0
    table: np.ndarray | None = None


@dataclass(frozen=True, slots=True)
class FollowedFile:
    """A file of a followed folder."""

    id: int  # of its name, size and date
    time: datetime
    is_old: bool  # it is history, and does not show the strand as it is now


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """Pixels stay as they came, so that only the few that are used are ever converted."""

    pixels: np.ndarray  # (height, width), or (height, width, 3) RGB uint8 for colour
    unit: Unit
    time: datetime  # when it was taken, in UTC
    clock: float = 0.0  # seconds on the source's own steady clock, for measuring intervals
    calibration: Calibration | None = None  # set where pixels are counts that stand for °C
    path: str | None = None
    camera: CameraInfo = field(default_factory=CameraInfo)
    simulated: bool = False
    followed: FollowedFile | None = None

    @property
    def is_approximate(self) -> bool:
        """Its degrees come from a picture's colours, and its pixels are a palette's levels."""
        return self.unit == "celsius" and self.pixels.dtype == np.uint8

    def in_unit(self, pixels: np.ndarray) -> np.ndarray:
        """Convert this frame's pixels, or a resampling of them, to float32 in its unit."""
        if self.calibration is None:
            return pixels.astype(np.float32, copy=False)
        if self.calibration.table is not None:
            return self.calibration.table[pixels.astype(np.uint16, copy=False)]
        scaled = pixels.astype(np.float32) * np.float32(self.calibration.scale)
        return scaled + np.float32(self.calibration.offset)
