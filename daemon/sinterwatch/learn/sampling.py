"""Samples and folds that respect classes and groups. Both come as numbers from 0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from sinterwatch.learn.checks import check_counts, encode_groups

Fold = tuple[np.ndarray, np.ndarray]


def capped_sample(
    y: np.ndarray, groups: np.ndarray, cap: int, rng: np.random.RandomState
) -> np.ndarray:
    """At most `cap` rows, in order: classes take turns, and so do the groups within a class.

    Rare classes and short episodes are thus kept whole, and only the plentiful ones are thinned.
    """
    if len(y) <= cap:
        return np.arange(len(y))
    rows = rng.permutation(len(y))
    for keys in (groups * (y.max() + 1) + y, y):
        rows = rows[np.argsort(_occurrence_numbers(keys[rows]), kind="stable")]
    return np.sort(rows[:cap])


def _occurrence_numbers(keys: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return numbers


def make_folds(
    cv: Any, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, rng: np.random.RandomState
) -> list[Fold]:
    """The folds that `cv` stands for. A number gives shuffled ones, stratified if y is classes."""
    if isinstance(cv, int | np.integer):
        check_counts(2, cv=cv)
        strata = np.unique(y, return_inverse=True)[1] if y.ndim == 1 else np.zeros(len(y), int)
        return grouped_folds(strata, encode_groups(groups, len(y)), int(cv), rng)
    folds = [(np.asarray(a), np.asarray(b)) for a, b in check_cv(cv).split(X, y, groups)]
    if not folds or not all(len(train) and len(held) for train, held in folds):
        raise ValueError("cv must give at least one fold, each with training and validation rows")
    return folds


def grouped_folds(
    y: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.RandomState
) -> list[Fold]:
    """(training rows, validation rows) of up to `n_folds` folds that spread every class evenly.

    Each row is validated once, and every training part holds every class. The price: a class that
    one fold holds whole, because it has a single group, is in both parts of that fold. No other
    group is ever on both sides.
    """
    n_classes = y.max() + 1
    shares = np.zeros((groups.max() + 1, n_classes))
    np.add.at(shares, (groups, y), 1 / np.bincount(y)[y])
    order = rng.permutation(len(shares))
    # The weightiest groups go first, each to the fold that has least of its classes.
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    held = np.zeros((n_folds, n_classes))
    fold_of_group = np.empty(len(shares), dtype=int)
    for group in order:
        # The small constant sends a tie to the emptier fold.
        fold = np.argmin(held @ (shares[group] + 1e-9))
        fold_of_group[group] = fold
        held[fold] += shares[group]

    folds = []
    fold_of_row = fold_of_group[groups]
    for fold in np.unique(fold_of_row):
        validated = fold_of_row == fold
        only_here = np.bincount(y[~validated], minlength=n_classes) == 0
        folds.append((np.flatnonzero(~validated | only_here[y]), np.flatnonzero(validated)))
    return folds
