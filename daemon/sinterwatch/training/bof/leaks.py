"""Inputs that give the outcome away, and so cannot be known before the reading."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from sinterwatch.bof.labels import Tolerances, true_labels
from sinterwatch.errors import InputError
from sinterwatch.learn.metrics import auc
from sinterwatch.training.bof.screening import MIN_SAMPLES, is_present, rank_correlation

# No input of the public heats explains more than a sixth of the error, or has an AUC over 0.8.
_LEAK_SHARE, _LEAK_AUC = 0.85, 0.98
# What is left of an exact sum when its terms are rounded to whole degrees.
_ROUNDING_CELSIUS = 0.6
_PROBE_CELSIUS = 2.5  # about how uncertain one reading is


def refuse_leaks(
    inputs: Mapping[str, np.ndarray],
    actual: np.ndarray,
    target: np.ndarray,
    tolerances: Tolerances,
    notices: list[str],
) -> None:
    leaks = [name for name, values in inputs.items() if _leaks(values, actual, target, tolerances)]
    if leaks:
        raise InputError(
            f"{', '.join(map(repr, leaks))} reveals the outcome, so it cannot be known before the"
            f" reading: leave it out with {' '.join(f'--ignore {name!r}' for name in leaks)}"
        )
    numbers = {name: values for name, values in inputs.items() if values.dtype != object}
    terms, scatter = _terms_of_the_reading(numbers, actual, target)
    named = " and ".join(map(repr, terms))
    if terms and scatter < _ROUNDING_CELSIUS:
        raise InputError(
            f"the outcome can be calculated from {named}: use --ignore for the column that was"
            " derived from the reading"
        )
    if terms and scatter < _PROBE_CELSIUS:
        notices.append(
            f"The reading follows {named} to within {scatter:.1f} °C, which is closer than a probe"
            " can measure. Check that these columns are known before the reading."
        )


def _terms_of_the_reading(
    numbers: Mapping[str, np.ndarray], actual: np.ndarray, target: np.ndarray
) -> tuple[list[str], float]:
    """The columns that count in the sum nearest to the reading, and its miss in °C.

    Neither the hot metal's temperature nor its rise gives the reading away, but together they do.
    """
    names = [name for name, values in numbers.items() if is_present(values).mean() > 0.9]
    table = np.column_stack([actual, target, *(numbers[name] for name in names)])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < MIN_SAMPLES + 2 * len(names):
        return [], np.inf
    table -= table.mean(axis=0)
    reading, terms = table[:, 0], table[:, 1:] / np.maximum(table[:, 1:].std(axis=0), 1e-9)
    celsius_by_term = np.linalg.lstsq(terms, reading, rcond=1e-6)[0]
    scatter = np.std(reading - terms @ celsius_by_term, ddof=terms.shape[1])
    return list(compress(names, np.abs(celsius_by_term[1:]) > _PROBE_CELSIUS)), float(scatter)


def _leaks(
    values: np.ndarray, actual: np.ndarray, target: np.ndarray, tolerances: Tolerances
) -> bool:
    errors = actual - target
    present = is_present(values)
    if present.sum() < MIN_SAMPLES:
        return False
    for truth in true_labels(errors, tolerances).values():
        # Such as a reblow's length, which is filled in only for heats that were too cold.
        if _separates(present.astype(float), truth):
            return True
        column = values[present]
        if _separates(_as_numbers(column, truth[present]), truth[present]):
            return True
    values, actual, target, errors = (each[present] for each in (values, actual, target, errors))
    unexplained = 1 - rank_correlation(_as_numbers(values, errors), errors) ** 2
    # Where targets differ widely, any column that follows the grade follows the reading too.
    beyond_target = (1 - rank_correlation(_as_numbers(values, actual), actual) ** 2) / max(
        1 - rank_correlation(target, actual) ** 2, 1e-9
    )
    return min(unexplained, beyond_target) < 1 - _LEAK_SHARE


def _separates(values: np.ndarray, truth: np.ndarray) -> bool:
    enough = min(truth.sum(), (~truth).sum()) >= MIN_SAMPLES
    return bool(enough and abs(auc(truth, values) - 0.5) > _LEAK_AUC - 0.5)


def _as_numbers(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """A category becomes its mean outcome in the other half of the heats, never in its own."""
    if values.dtype != object:
        return values
    _, codes = np.unique(values, return_inverse=True)
    half = np.random.default_rng(0).integers(2, size=len(codes))
    sums, counts = np.full((2, codes.max() + 1), outcome.mean()), np.ones((2, codes.max() + 1))
    np.add.at(sums, (half, codes), outcome)
    np.add.at(counts, (half, codes), 1)
    return (sums / counts)[1 - half, codes]
