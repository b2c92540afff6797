"""The temperatures of a freshly broken sinter cake. The figures are design values, not measured."""

from dataclasses import dataclass

import cv2
import numpy as np

from sinterwatch.simulator.options import State

COLUMNS, ROWS = 480, 96
RED_CELSIUS = 600
AMBIENT = 40

# One number, the burn, runs from raw (-1.5) through ideal (0) to burnt out (1.5).
BURNS = (-1.5, -0.5, 0.5, 1.5)
THICKNESS = (0.53, 0.37, 0.21, 0.09)
LIFT = (0.20, 0.09, 0.03, 0.0)
PEAK = (1120, 980, 790, 540)
UPPER_CAKE = (290, 230, 170, 110)
CENTRE: dict[State, float] = {"under": -1, "normal": 0, "over": 1}

ABOVE_GRATE = (1 - (np.arange(ROWS, dtype=np.float32) + 0.5) / ROWS)[:, None]
ACROSS = (np.arange(COLUMNS, dtype=np.float32) + 0.5) / COLUMNS


@dataclass(frozen=True)
class Cake:
    burn: float
    seed: int
    lane: tuple[float, float] | None = None  # a cold lane's middle and width, as shares

    @property
    def state(self) -> State:
        return min(CENTRE, key=lambda state: abs(CENTRE[state] - self.burn))

    def face(self, contrast: float) -> np.ndarray:
        """°C over the face, (ROWS, COLUMNS), with the grate at the bottom."""
        rng = np.random.default_rng(self.seed)
        # What shows is not quite the true burn, which is why the classes overlap.
        shown = self.burn + rng.normal(0, 0.11) + 0.07 * smooth_noise(rng, 7, 1, (COLUMNS, 1))[0]
        shown += 0.3 * (2 * ACROSS - 1) ** 8  # the edges burn through first
        thickness, lift, peak, upper = (
            (np.interp(shown, BURNS, values) * rng.normal(1, scatter)).astype(np.float32)
            for values, scatter in ((THICKNESS, 0.05), (LIFT, 0.2), (PEAK, 0.03), (UPPER_CAKE, 0.1))
        )
        height = ABOVE_GRATE + 0.014 * smooth_noise(rng, 30, 4) + 0.008 * smooth_noise(rng, 90, 16)
        from_middle = (height - lift) / (thickness / 2) - 1
        layer = 1 / (1 + 0.8 * np.square(np.square(from_middle)))
        # Above the layer is finished sinter, still warm; beneath it is mix that has not burnt.
        cooling = 70 + (upper - 70) * np.exp(-2.2 * np.maximum(height - lift - thickness, 0))
        around = np.where(from_middle > 0, cooling, np.float32(85))

        brokenness = np.clip(shown - 0.2, 0.1, 0.9).astype(np.float32)
        layer *= np.clip(1 + 0.22 * brokenness * smooth_noise(rng, 26, 3), 0.2, 1.15)
        if self.lane is not None:
            middle, width = self.lane
            layer *= 1 - 0.8 / (1 + ((ACROSS - middle) / (width / 2)) ** 6)
        lumps = 1 + 0.05 * smooth_noise(rng, 60, 12) + 0.035 * smooth_noise(rng, 150, 30)
        excess = (around + (peak - around) * layer - AMBIENT) * lumps
        return (AMBIENT + contrast * excess).astype(np.float32)

    def thickness(self, contrast: float) -> float:
        """The truth that the red-layer measurement is held to."""
        return float(np.mean(self.face(contrast) >= RED_CELSIUS))


def smooth_noise(
    rng: np.random.Generator, columns: int, rows: int, size: tuple[int, int] = (COLUMNS, ROWS)
) -> np.ndarray:
    """A smooth random field of deviation near 1, with so many features across and down."""
    coarse = rng.standard_normal((rows, columns), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def random_lane(rng: np.random.Generator) -> tuple[float, float]:
    return rng.uniform(0.1, 0.9), rng.uniform(0.03, 0.2)
