"""SVM-RL's targets: a 0/1 label matrix or plain classes, to signs and back."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import column_or_1d

from sinterwatch.learn.checks import encode_classes

# The share of rows whose label set occurs once estimates how often a new row brings a new set.
MAX_NEW_SETS = 0.1


@dataclass(frozen=True)
class Coding:
    """How to turn scores into predictions of the kind that `fit` was given."""

    classes: np.ndarray  # for a label matrix, its column numbers
    matrix_dtype: np.dtype | None = None  # None for plain classes
    label_sets: np.ndarray | None = None  # the only sets to predict, if training saw nearly all
    always_labelled: bool = False

    def predict(self, scores: np.ndarray) -> np.ndarray:
        if self.matrix_dtype is not None:
            return self.decide(scores).astype(self.matrix_dtype)
        return self.classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """True for each label predicted, from scores of shape (n_rows, n_labels)."""
        if self.label_sets is not None:
            return self.label_sets[(scores @ self.label_sets.T).argmax(axis=1)]
        decided = scores > 0
        if self.always_labelled:
            decided[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return decided


def encode(y: np.ndarray) -> tuple[np.ndarray, Coding]:
    """Signs of shape (n_rows, n_labels), and the way back. Two classes make one label."""
    if issparse(y):
        raise ValueError("y is sparse: pass y.toarray()")
    if y.ndim == 1 or (y.shape[1] == 1 and not np.isin(y, (0, 1)).all()):
        classes, codes = encode_classes(column_or_1d(y, warn=True))
        if len(classes) == 2:
            return 2.0 * codes[:, None] - 1, Coding(classes)
        one_hot = np.eye(len(classes), dtype=bool)
        return 2.0 * one_hot[codes] - 1, Coding(classes, label_sets=one_hot)

    if (invalid := y[~np.isin(y, (0, 1))]).size:
        raise ValueError(f"a label matrix must contain only 0 and 1; got {invalid[0]}")
    labels = y.astype(bool)
    sets, counts = np.unique(labels, axis=0, return_counts=True)
    nearly_all_seen = np.count_nonzero(counts == 1) <= MAX_NEW_SETS * len(y)
    return 2.0 * labels - 1, Coding(
        classes=np.arange(y.shape[1]),
        matrix_dtype=y.dtype,
        label_sets=sets if nearly_all_seen else None,
        always_labelled=bool(labels.any(axis=1).all()),
    )
