"""The dust that rises from the chute after a slab has landed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RISE_SPEED = 1.2  # metres per second
THICKENING_SECONDS = 0.7
THINNING_HEIGHT = 3.0  # metres, over which a rising cloud thins to 1/e


class DustCloud(NamedTuple):
    arrival: float  # at the level of the grate
    seconds: float
    optical_depth: float


def optical_depth(
    clouds: Sequence[DustCloud], clock: float | np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """At each height in metres above the grate: (*clock.shape, *heights.shape)."""
    at_grate = np.asarray(clock)[..., None] - heights / RISE_SPEED
    depth = np.zeros_like(at_grate)
    for cloud in clouds:
        age = np.clip(at_grate - cloud.arrival, 0, cloud.seconds)
        settling = np.square(1 - np.square(age / cloud.seconds))
        depth += cloud.optical_depth * np.minimum(age / THICKENING_SECONDS, 1) * settling
    return np.asarray(depth * np.exp(-heights / THINNING_HEIGHT))
