"""From temperatures to the colours of the thermal palette."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame

# (256, 3) BGR. Inferno grows lighter all the way, so it also reads without colour.
PALETTE = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)

# Under this nothing in the picture is a sinter cake, and the fixed scale would show only black.
_COLD_SCENE_CELSIUS = 150


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    unit: str
    ticks: tuple[float, ...]
    gamma: float = 1.0

    def position(self, value: float) -> float:
        """Where a value lies along the palette, from 0 to 1."""
        return ((value - self.low) / (self.high - self.low)) ** self.gamma

    def paint(self, values: np.ndarray) -> np.ndarray:
        shares = np.clip((np.nan_to_num(values) - self.low) / (self.high - self.low), 0, 1)
        levels = (shares**self.gamma * 255 + 0.5).astype(np.uint8)
        return cv2.applyColorMap(levels, PALETTE[:, None])


# Fixed, so that a colour means the same on every pallet. The bend keeps the cool cake visible.
SINTER_SCALE = Scale(0, 1300, "°C", (0, 200, 400, 600, 800, 1000, 1300), gamma=0.8)


def scale_for(frame: Frame, *, lift: bool = False) -> Scale | None:
    """None for a colour picture. `lift` spreads the cool end, to show the bed's edges."""
    if frame.unit == "colour":
        return None
    sample = np.nan_to_num(frame.in_unit(frame.pixels[::4, ::4]), posinf=0, neginf=0)
    if frame.unit == "celsius" and sample.max() >= _COLD_SCENE_CELSIUS and not lift:
        return SINTER_SCALE
    low = math.floor(sample.min())
    step = max(1, math.ceil((sample.max() - low) / 4))
    ticks = tuple(low + step * n for n in range(5))
    unit = "°C" if frame.unit == "celsius" else "counts"
    return Scale(ticks[0], ticks[-1], unit, ticks, gamma=0.45 if lift else 1)
