"""Platt scaling, on scores that were already held out: no learner is fitted again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.linear_model import LogisticRegression


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """One for each class against the others. Two classes have only the second's."""

    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None) -> Self:
        """`scores` has a column for each sigmoid."""
        weights = np.ones(len(y)) if row_weights is None else row_weights
        classes = np.unique(y)[-scores.shape[1] :]
        columns = zip(scores.T, classes, strict=True)
        slopes, intercepts = np.array([_fit_one(s, y == c, weights) for s, c in columns]).T
        return cls(slopes, intercepts)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = scores * self.slopes + self.intercepts
        if len(self.slopes) == 1:
            logits = np.hstack([-logits, logits])
        return softmax(log_expit(logits), axis=1)


def _fit_one(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    # Platt's targets stay short of 0 and 1, so the slope is finite even if no row is wrong.
    doubt = 1 / (np.bincount(positive, weights) + 2)
    targets = np.where(positive, 1 - doubt[1], doubt[0])
    scale = np.abs(scores).max() or 1
    # Each row counts once as positive and once as negative, in the proportion of its target.
    fitted = LogisticRegression(alpha=0, solver="newton-cg", tol=1e-6).fit(
        np.tile(scores / scale, 2)[:, None],
        np.repeat([True, False], len(scores)),
        np.r_[weights * targets, weights * (1 - targets)],
    )
    return fitted.coef_.item() / scale, fitted.intercept_.item()
