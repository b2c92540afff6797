"""The six multi-label metrics of the SVM-RL paper (its equations 12 to 17), and one label's AUC.

`labels` and `predicted` are 0/1 matrices and `scores` is real, all of shape (n_rows, n_labels).
Tied scores count against the model. Rows with nothing to rank count as perfect, as they do in
scikit-learn.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata


def hamming_loss(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Share of wrong cells. Lower is better."""
    true, decisions = _paired(labels, predicted)
    return float(np.mean(true != (decisions > 0)))


def subset_accuracy(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Share of rows with every label right."""
    true, decisions = _paired(labels, predicted)
    return float(np.mean((true == (decisions > 0)).all(axis=1)))


def example_f1(labels: ArrayLike, predicted: ArrayLike) -> float:
    """Mean F1 of the rows."""
    true, decisions = _paired(labels, predicted)
    sizes = true.sum(axis=1) + (decisions > 0).sum(axis=1)
    return _mean_ratio(2 * (true & (decisions > 0)).sum(axis=1), sizes, if_empty=1)


def ranking_loss(labels: ArrayLike, scores: ArrayLike) -> float:
    """Mean share of a row's (true, false) label pairs that are ranked wrongly. Lower is better."""
    true, scores = _paired(labels, scores)
    false_above = _ranks(scores) - _ranks(np.where(true, scores, -np.inf))
    pairs = true.sum(axis=1) * (~true).sum(axis=1)
    return _mean_ratio((false_above * true).sum(axis=1), pairs, if_empty=0)


def coverage(labels: ArrayLike, scores: ArrayLike) -> float:
    """Mean steps down the ranking to a row's last true label, over n_labels. Lower is better."""
    true, scores = _paired(labels, scores)
    return float(np.mean(((_ranks(scores) - 1) * true).max(axis=1)) / true.shape[1])


def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """Mean share of true labels among those ranked at least as high as a true label."""
    true, scores = _paired(labels, scores)
    precision = _ranks(np.where(true, scores, -np.inf)) / _ranks(scores)
    return _mean_ratio((precision * true).sum(axis=1), true.sum(axis=1), if_empty=1)


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Of one label, (n_rows,) of bool. Ties count half, and it is NaN unless both kinds occur."""
    positives = int(truth.sum())
    pairs = positives * (len(truth) - positives)
    wins = rankdata(scores)[truth].sum() - positives * (positives + 1) / 2
    return float(wins / pairs) if pairs else np.nan


def _paired(labels: ArrayLike, output: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels, output = np.asarray(labels), np.asarray(output, dtype=float)
    if labels.ndim != 2 or labels.shape != output.shape:
        raise ValueError(
            f"expected two matrices of one shape; got {labels.shape} and {output.shape}"
        )
    return labels > 0, output


def _ranks(scores: np.ndarray) -> np.ndarray:
    return rankdata(-scores, method="max", axis=1)


def _mean_ratio(parts: np.ndarray, totals: np.ndarray, if_empty: float) -> float:
    return float(np.mean(np.where(totals > 0, parts / np.maximum(totals, 1), if_empty)))
