"""Correcting a heat's score by the model's misses on its converter's earlier heats.

A miss is the measured error less the uncorrected expected one. The correction is the mean of a
Gaussian process on the misses. It keeps no state: training, `evaluate` and the daemon each pass
the earlier heats, and so get the same answer.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sinterwatch.bof.manifest import Covariance

WINDOW = 400  # heats of one converter
MAX_CORRECTION_CELSIUS = 40.0
INTERVAL_QUANTILES = (0.1, 0.9)

_RECENT_HEATS, _DRIFT_HEATS = 1.5, 120.0  # over which each part of the covariance fades
_NORMAL_INTERVAL = 2.563  # standard deviations between the interval's quantiles
_MEDIAN_OF = 21
_CLIP, _DUD = 1.5, 4.0  # in standard deviations from the median of the misses before
_ENOUGH_READINGS = 150  # with fewer, the interval leans on training's misses
# Nobody knows how long ago training's heats were, so only what their inputs explain carries over.
_TRAINING_AGE = 1000
_MAX_FADING = 40
_BLOCK = 70  # rows of the matrix that stay in the cache


class PastHeat(NamedTuple):
    features: np.ndarray
    miss: float  # NaN without a reading, or where the record was not fit to learn from


class Estimate(NamedTuple):
    below: np.ndarray  # the chance of an error below each of the labels' limits
    expected_error: float
    interval: tuple[float, float]
    correction: float | None  # None where training found that correcting does not help


class Corrector:
    def __init__(
        self,
        usual_misses: tuple[float, float],
        covariance: Covariance | None = None,
        training_heats: np.ndarray | None = None,
    ) -> None:
        """`training_heats` fill a window that is not yet full: (n_heats, n_features + 1), each
        with its miss last. `usual_misses` are the interval's quantiles in training."""
        self.usual_misses, self.covariance = usual_misses, covariance
        self.deviation = deviation(usual_misses)
        self.training_heats = training_heats
        # Once glibc has freed a block this large, it keeps the matrices' memory between heats.
        # Otherwise half of a heat's time goes on page faults.
        np.empty(8 << 20, np.uint8)

    def estimate(
        self, answers: np.ndarray, features: np.ndarray, past: Sequence[PastHeat]
    ) -> Estimate:
        """`answers` are the model's five. `past` is the converter's earlier heats, oldest first."""
        below, expected = answers[:4], float(answers[4])
        past = past[-WINDOW:]
        misses = np.array([heat.miss for heat in past])
        read = np.flatnonzero(~np.isnan(misses))
        misses, correction = misses[read], 0.0
        if self.covariance and len(read):
            rows = np.concatenate([*(past[row].features for row in read.tolist()), features])
            rows = rows.reshape(-1, len(features))
            correction, misses = self._predict(self.covariance, rows, len(past) - read, misses)
            below = self._moved(below, correction)
        low, high = self._interval(misses)
        centre = expected + correction
        interval = (centre + low, centre + high)
        return Estimate(below, centre, interval, correction if self.covariance else None)

    def _predict(
        self, covariance: Covariance, features: np.ndarray, ages: np.ndarray, misses: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The last row's miss, and what was left of each earlier one after its own correction."""
        values = robust_misses(misses, self.deviation)
        kept = ~np.isnan(values)
        if not kept.any():
            return 0.0, misses[kept]
        values, misses = values[kept], misses[kept]
        features, ages = features[np.append(kept, True)], np.append(ages[kept], 0)
        if self.training_heats is not None and (room := WINDOW - len(values)):
            old = self.training_heats[-room:]
            features, values = np.vstack([old[:, :-1], features]), np.append(old[:, -1], values)
            ages = np.append(_TRAINING_AGE + np.arange(len(old))[::-1], ages)
        # With the values as one more row, the Cholesky factor ends with their whitened form.
        count = len(values)
        matrix = np.zeros((count + 2, count + 2))
        for start in range(0, count + 1, _BLOCK):  # only the lower triangle is read
            end = min(start + _BLOCK, count + 1)
            matrix[start:end, :end] = covariances(covariance, features[:end], ages[:end], start)
        matrix[-1, :count], matrix[-1, -1] = values, 1e15
        factor = np.linalg.cholesky(matrix)
        whitened = factor[-1, :count]
        predicted = (values - whitened * factor.diagonal()[:count])[-len(misses) :]
        bound = MAX_CORRECTION_CELSIUS
        correction = np.clip(factor[count, :count] @ whitened, -bound, bound)
        return float(correction), misses - predicted.clip(-bound, bound)

    def _moved(self, below: np.ndarray, correction: float) -> np.ndarray:
        logistic_scale = self.deviation * _NORMAL_INTERVAL / (2 * np.log(9))
        return 1 / (1 + np.exp(correction / logistic_scale - log_odds(below)))

    def _interval(self, misses: np.ndarray) -> tuple[float, float]:
        if not len(misses):
            return self.usual_misses
        share = min(len(misses) / _ENOUGH_READINGS, 1)
        reach = _DUD * self.deviation
        recent = np.quantile(misses.clip(-reach, reach), INTERVAL_QUANTILES, method="weibull")
        low, high = share * recent + (1 - share) * np.array(self.usual_misses)
        return float(low), float(high)


def deviation(interval: tuple[float, float]) -> float:
    """A standard deviation that a few failed readings cannot inflate."""
    return max((interval[1] - interval[0]) / _NORMAL_INTERVAL, 1.0)


def robust_misses(misses: np.ndarray, deviation: float) -> np.ndarray:
    """Each miss, pulled in towards the median of those before it. A dud reading becomes NaN."""
    padded = np.append(np.zeros(_MEDIAN_OF), misses[:-1])
    medians = np.sort(sliding_window_view(padded, _MEDIAN_OF))[: len(misses), _MEDIAN_OF // 2]
    steps = (misses - medians) / deviation
    return np.where(abs(steps) > _DUD, np.nan, medians + deviation * steps.clip(-_CLIP, _CLIP))


def covariances(
    covariance: Covariance, features: np.ndarray, ages: np.ndarray, start: int = 0
) -> np.ndarray:
    """Of the heats from `start` on with all of them, which were `ages` heats ago."""
    # Single precision is twice as fast, and the noise is far larger than what it rounds away.
    scaled = features.astype(np.float32) / covariance.feature_spread
    products, lags = scaled[start:] @ scaled.T, ages - ages[start:, None]
    by_lag = _by_lag(covariance.recent, covariance.drift)
    matrix = by_lag.take(np.abs(lags, out=lags), mode="clip")
    if covariance.similar:
        halves = np.einsum("ij,ij->i", scaled, scaled) / 2
        matrix += covariance.similar * _fading(halves + halves[start:, None] - products)
    matrix += covariance.linear * products
    matrix.flat[start :: len(ages) + 1] += covariance.noise
    return matrix


@lru_cache(maxsize=8)
def _by_lag(recent: float, drift: float) -> np.ndarray:
    """The part that depends only on the number of heats between two. A table is faster than exp."""
    lags = np.arange(_MAX_FADING * _DRIFT_HEATS + 1, dtype=np.float32)
    return recent * _fading(lags / _RECENT_HEATS) + drift * _fading(lags / _DRIFT_HEATS)


def _fading(distances: np.ndarray) -> np.ndarray:
    """exp(-distances), in place. The cap keeps clear of subnormal numbers, which are slow."""
    np.minimum(distances, _MAX_FADING, out=distances)
    return np.exp(np.negative(distances, out=distances), out=distances)


def log_odds(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(1e-12, 1 - 1e-12)
    return np.log(chances / (1 - chances))
