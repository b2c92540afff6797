"""The temperatures of the tail's surfaces, in °C above ambient. All are design values."""

import cv2
import numpy as np

from sinterwatch.simulator.cake import AMBIENT, COLUMNS, ROWS, Cake, smooth_noise
from sinterwatch.simulator.motion import HEIGHT

BED_TOP = 55
PALLET_BODY = 50
ROUGHNESS = 0.035  # metres by which a break departs from a plane
BARS, BAR_ROWS = 60, 3


def relief(cake: Cake) -> np.ndarray:
    """How far each column of the break stands out towards the camera, in metres."""
    rng = np.random.default_rng([cake.seed, 1])
    coarse, fine = (smooth_noise(rng, count, 1, (COLUMNS, 1))[0] for count in (11, 50))
    return ROUGHNESS * (0.9 * coarse + 0.4 * fine)


def face(cake: Cake, elevation: float) -> np.ndarray:
    """Seen from above, a part that stands out lies lower and shows the bed's top behind it."""
    sunk = relief(cake) * np.float32(np.tan(np.radians(elevation)) * ROWS / HEIGHT)
    rows, columns = np.indices((ROWS, COLUMNS), np.float32)
    excess = cake.face(1) - AMBIENT
    return cv2.remap(excess, columns, rows - sunk, cv2.INTER_LINEAR, borderValue=(BED_TOP,))


def cracks(rng: np.random.Generator, size: tuple[int, int], pieces: int) -> np.ndarray:
    """From 0 to 1: the borders of so many angular pieces, wider here and closed there."""
    seeds = np.ones(size[::-1], np.uint8)
    seeds.flat[rng.integers(seeds.size, size=pieces)] = 0
    _, piece = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)
    borders = (np.diff(piece, axis=0, prepend=piece[:1]) != 0) | (
        np.diff(piece, axis=1, prepend=piece[:, :1]) != 0
    )
    opening = np.clip(0.6 + 0.5 * smooth_noise(rng, size[0] // 10, size[1] // 10, size), 0, 1)
    return np.asarray(1.6 * cv2.GaussianBlur(borders.astype(np.float32), (3, 3), 0) * opening)


def bed_top(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Cooled crust, with warmer shrinkage cracks."""
    crust = 7 * smooth_noise(rng, 12, 30, size) + 4 * smooth_noise(rng, 64, 160, size)
    return BED_TOP + crust + 35 * cracks(rng, size, 50)


def grate(cake: Cake) -> np.ndarray:
    """Rows of bars. They are hotter, the longer the burning zone has lain on them."""
    rng = np.random.default_rng([cake.seed, 2])
    size = 4 * BARS, 16 * BAR_ROWS
    bars = np.kron(
        rng.normal(1, 0.06, (BAR_ROWS, BARS)), np.outer([0.4, *[1] * 15], [0.5, 1, 1, 1])
    )
    heat = 370 + 90 * cake.burn + 45 * smooth_noise(rng, 9, 3, size)
    embers = 260 * np.clip(smooth_noise(rng, 60, 20, size) - 1.5, 0, 1)
    return np.asarray(bars * heat + embers, np.float32)


def pallet_body() -> np.ndarray:
    """The front of a pallet: the ends of its grate bars, and the ribbed beam beneath."""
    body = np.full((16, 4 * BARS), PALLET_BODY, np.float32)
    body[:3] = np.tile([70, 105, 105, 105], BARS)
    body[3:] += 25 * (np.arange(4 * BARS) % 24 < 4)
    return body


def backdrop(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """The hood, and the warm chute beneath."""
    downward = np.linspace(0, 1, size[1], dtype=np.float32)[:, None]
    patches = 4 * smooth_noise(rng, 9, 7, size) + 1.5 * smooth_noise(rng, 60, 45, size)
    return np.maximum(14 + 45 * downward**3 + patches, 0)
