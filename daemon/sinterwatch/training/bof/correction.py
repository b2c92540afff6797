"""Fitting the corrector, and playing heats through it in order, as the daemon meets them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from sinterwatch.bof.correction import (
    INTERVAL_QUANTILES,
    WINDOW,
    Corrector,
    Estimate,
    PastHeat,
    covariances,
    deviation,
    robust_misses,
)
from sinterwatch.bof.drift import measure_bias
from sinterwatch.bof.manifest import Covariance
from sinterwatch.progress import track

# As shares of the misses' variance. A converter may drift later even if it never did in training.
_MIN_SHARES = {"noise": 0.3, "recent": 0.0, "drift": 0.08, "similar": 0.0, "linear": 0.02}
_RUN_OF_HEATS, _MAX_HEATS = 250, 2000


@dataclass(frozen=True)
class ScoredHeats:
    """A model's uncorrected answers for heats in time order."""

    features: np.ndarray
    answers: np.ndarray  # (n_heats, 5): the chance below each limit, then the expected error
    errors: np.ndarray  # NaN where there is no reading to learn from
    converters: Sequence[str | None]

    @property
    def misses(self) -> np.ndarray:
        return self.errors - self.answers[:, 4]

    def with_past(self) -> Iterator[tuple[int, list[PastHeat]]]:
        """Each row, with its converter's heats before it."""
        pasts = defaultdict[str | None, list[PastHeat]](list)
        for row, miss in enumerate(self.misses.tolist()):
            past = pasts[self.converters[row]]
            yield row, past
            past.append(PastHeat(self.features[row], miss))


def fit_corrector(heats: ScoredHeats, unseen_expected: np.ndarray) -> Corrector:
    """`unseen_expected` is each heat's expected error from a model that was fitted without it."""
    misses = heats.errors - unseen_expected
    usual = ~np.isnan(misses)
    low, high = np.quantile(misses[usual], INTERVAL_QUANTILES).tolist()
    spread = deviation((low, high))
    latest = np.flatnonzero(usual)[-_MAX_HEATS:]
    converters = np.array(heats.converters, object)
    runs = []
    for converter in dict.fromkeys(converters[latest]):
        rows = latest[converters[latest] == converter]
        values = robust_misses(misses[rows], spread) / spread
        kept = np.flatnonzero(~np.isnan(values))
        for run in np.array_split(kept, len(kept) // _RUN_OF_HEATS + 1) if len(kept) else ():
            runs.append((heats.features[rows[run]], run, values[run]))
    feature_spread = float(np.sqrt(heats.features.var(axis=0).sum())) or 1.0
    last = latest[-WINDOW:]
    recent = np.column_stack([heats.features[last], robust_misses(heats.misses[last], spread)])
    return Corrector(
        (low, high), _likeliest(runs, feature_spread), recent[~np.isnan(recent[:, -1])]
    )


def replay(corrector: Corrector, heats: ScoredHeats) -> list[Estimate]:
    """Each heat is estimated before its own reading is known."""
    rows = track(heats.with_past(), "Correcting by earlier heats", len(heats.errors))
    return [corrector.estimate(heats.answers[row], heats.features[row], past) for row, past in rows]


def helps(errors: np.ndarray, uncorrected: np.ndarray, corrected: np.ndarray) -> bool:
    """Whether the expected errors came closer, by more than the gain's standard error."""
    gains = abs(errors - uncorrected) - abs(errors - corrected)
    return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def bias_alarms(heats: ScoredHeats, spread: float) -> list[int]:
    """The rows that would come in under a newly raised bias alarm."""
    raised, biased = [], set()
    for row, past in heats.with_past():
        converter = heats.converters[row]
        evidence = bias.evidence if (bias := measure_bias(past, spread)) else 0
        if evidence >= 1 and converter not in biased:
            raised.append(row)
            biased.add(converter)
        elif evidence == 0:
            biased.discard(converter)
    return raised


def _likeliest(
    runs: list[tuple[np.ndarray, np.ndarray, np.ndarray]], feature_spread: float
) -> Covariance:
    """The shares with the highest marginal likelihood, for runs of (features, ages, misses)."""

    def covariance(shares: np.ndarray) -> Covariance:
        parts = dict(zip(_MIN_SHARES, shares.tolist(), strict=True))
        return Covariance(feature_spread=feature_spread, **parts)

    singles = [covariance(shares) for shares in np.eye(len(_MIN_SHARES))]
    prepared = [
        (np.array([covariances(each, features, ages) for each in singles], float), misses)
        for features, ages, misses in runs
    ]
    count = sum(len(misses) for _, misses in prepared)

    def negative_log_likelihood(shares: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = 0.0, np.zeros(len(shares))
        for parts, misses in prepared:
            factor = cho_factor(np.tensordot(shares, parts, 1))
            inverse = cho_solve(factor, np.eye(len(misses)))
            weights = inverse @ misses
            value += misses @ weights + 2 * np.log(factor[0].diagonal()).sum()
            gradient += np.tensordot(parts, inverse - np.outer(weights, weights), 2)
        return value / count, gradient / count

    bounds = [(least, 2) for least in _MIN_SHARES.values()]
    start = np.array([0.5, 0.1, 0.1, 0.1, 0.02])
    fitted = minimize(negative_log_likelihood, start, jac=True, bounds=bounds, tol=1e-4)
    return covariance(fitted.x.round(3))
