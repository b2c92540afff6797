"""Scores with 95% intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.959964


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f} to {self.high:.2f})"


def wilson(hits: float, trials: float) -> Interval | None:
    """A share of independent trials; None when there were none."""
    if not trials:
        return None
    share, pull = hits / trials, Z_95**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = Z_95 * (share * (1 - share) / trials + pull / (4 * trials)) ** 0.5 / (1 + pull)
    return Interval(float(share), float(max(centre - reach, 0)), float(min(centre + reach, 1)))


def bootstrap(
    score: Callable[[np.ndarray], float], groups: ArrayLike, rounds: int = 300, seed: int = 0
) -> Interval | None:
    """`score(rows)` on all rows, and its spread when whole groups are drawn again.

    Rows of one group are not independent, so drawing single rows would flatter the interval.
    `score` returns NaN where it is undefined; the result is None if it is so on all rows.
    """
    _, group_of_row, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    rows = np.arange(len(group_of_row))
    value = float(score(rows))
    if np.isnan(value):
        return None
    random = np.random.default_rng(seed)
    draws = random.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), rounds)
    scores = [score(np.repeat(rows, times[group_of_row])) for times in draws]
    low, high = np.nanquantile([value, *scores], [0.025, 0.975])
    return Interval(value, float(low), float(high))
