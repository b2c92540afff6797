"""How signals and laboratory results go with the red layer."""

from typing import NamedTuple

import numpy as np

from sinterwatch.reports.shift.strand import Pallets
from sinterwatch.signals.laboratory import LabSample, Results

MIN_SAMPLES = 5
# Neighbouring pallets are much alike, so each is not a sample of its own.
BLOCK_SECONDS = 600


class Correlation(NamedTuple):
    r: float | None  # Pearson's; None with too few samples, or where one side never changes
    samples: int
    may_be_chance: bool = True


def with_signal(pallets: Pallets, values: np.ndarray) -> Correlation:
    known = np.isfinite(values + pallets.thickness)
    blocks = np.unique(pallets.start[known] // BLOCK_SECONDS, return_inverse=True)[1]
    return _pearson(*(means(blocks, each[known]) for each in (values, pallets.thickness)))


def with_laboratory(pallets: Pallets, results: Results) -> Correlation:
    """Each sample against the mean of the pallets that it describes."""
    described: dict[LabSample, list[float]] = {}
    known = np.isfinite(pallets.thickness)
    for time, thickness in np.transpose([pallets.start, pallets.thickness])[known].tolist():
        if (sample := results.of_pallet(time)) and not isinstance(sample.value, str):
            described.setdefault(sample, []).append(thickness)
    values = np.array([sample.value for sample in described], float)
    return _pearson(values, np.array([np.mean(each) for each in described.values()]))


def means(groups: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """Of the known values in each group, or NaN."""
    known = np.isfinite(values)
    sums = np.bincount(groups[known], values[known], count)
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(groups[known], minlength=count)


def _pearson(x: np.ndarray, y: np.ndarray) -> Correlation:
    if len(x) < MIN_SAMPLES or any(np.allclose(each, each[0], 1e-9, 0) for each in (x, y)):
        return Correlation(None, len(x))
    r = float(np.corrcoef(x, y)[0, 1])
    # Two series that both drift slowly hold fewer independent samples than they seem to.
    persistence = max(_autocorrelation(x) * _autocorrelation(y), 0)
    independent = len(x) * (1 - persistence) / (1 + persistence)
    by_chance = np.tanh(1.96 / np.sqrt(independent - 3)) if independent > 3 else np.inf
    return Correlation(r, len(x), abs(r) < by_chance)


def _autocorrelation(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred))
