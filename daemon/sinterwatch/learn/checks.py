"""Checks of the arguments that several estimators take. Each error states the offending value."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_counts(minimum: int = 1, **values: Any) -> None:
    for name, value in values.items():
        check_scalar(value, name, Integral, min_val=minimum)


def check_positive(
    name: str, value: Any, *, or_zero: bool = False, maximum: float = np.inf
) -> None:
    if not (isinstance(value, Real) and np.isfinite(float(value))):
        raise ValueError(f"{name} must be a finite number; got {value!r}")
    ends = "both" if or_zero else "right"
    check_scalar(value, name, Real, min_val=0, max_val=maximum, include_boundaries=ends)


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's index into them."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y contains only one class, {classes[0]}: at least two are needed")
    return classes, codes


def encode_groups(groups: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Each row's group as a number from 0. Without groups, every row is a group of its own."""
    if groups is None:
        return np.arange(n_rows)
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},), one per row; got {groups.shape}")
    return np.unique(groups, return_inverse=True)[1]
