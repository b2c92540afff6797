"""Signs that a converter has moved away from the heats that its model was trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwatch.bof.correction import WINDOW, PastHeat, robust_misses

TOLERATED_CELSIUS = 9.0
BIAS_HEATS = CATEGORY_HEATS = 50

_LIMIT = 8.5  # in standard deviations of a miss
_CEILING = 1.5  # in limits, so that a long bias is forgotten as fast as a short one


class Bias(NamedTuple):
    celsius: float  # the uncorrected model's mean miss over the latest readings
    evidence: float  # 1 and over is a lasting bias, and 0 is none


def measure_bias(past: Sequence[PastHeat], deviation: float) -> Bias | None:
    """A two-sided CUSUM of the misses beyond what is tolerated. None without a reading."""
    misses = np.array([heat.miss for heat in past[-WINDOW:]])
    misses = robust_misses(misses[~np.isnan(misses)], deviation)
    misses = misses[~np.isnan(misses)]
    if not len(misses):
        return None
    limit = _LIMIT * deviation
    hot = cold = 0.0
    for miss in misses.tolist():
        hot = min(max(hot + miss - TOLERATED_CELSIUS, 0), _CEILING * limit)
        cold = min(max(cold - miss - TOLERATED_CELSIUS, 0), _CEILING * limit)
    latest = misses[-BIAS_HEATS:]
    return Bias(float(latest.mean()), max(hot, cold) / limit)
