"""Each learner's weight in GDM-EL's vote."""

from collections.abc import Callable

import numpy as np
from scipy.stats import hmean
from sklearn.metrics import precision_recall_fscore_support

# Equations 16 to 18 of the sinter paper, over macro precision, macro recall and accuracy.
WEIGHTINGS: dict[str, Callable[..., np.ndarray]] = {
    "sum": np.sum,
    "product": np.prod,
    "harmonic": hmean,
}
POWERS = (1, 2, 4, 8, 16, 32)
# A higher power is taken only if it wins by this many standard errors.
STANDARD_ERRORS = 2


def precision_recall_accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Equations 13 to 15."""
    scores = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    return np.array([*scores[:2], np.mean(truth == predicted)])


def weights(merits: np.ndarray, power: float) -> np.ndarray:
    """Merits to this power, scaled to sum to 1. If none has any merit, all are equal."""
    raised = (merits / merits.max()) ** power if merits.any() else np.ones(len(merits))
    return raised / raised.sum()


def brier_scores(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each row's squared error. It moves less by chance than accuracy does."""
    return np.square(probabilities - np.eye(probabilities.shape[-1])[truth]).sum(axis=-1)


def choose_power(
    merits: np.ndarray,
    memberships: np.ndarray,
    truth: np.ndarray,
    row_weights: np.ndarray | None,
    groups: np.ndarray,
) -> int:
    """The lowest power whose vote is not measurably worse than the best on held-out rows.

    Merits of 0.99 and 0.95 give nearly equal weights, though one learner errs five times as often.
    A power restores that difference, but with few rows it would only magnify noise.
    """
    votes = np.tensordot([weights(merits, power) for power in POWERS], memberships, axes=1)
    errors = brier_scores(votes, truth) * (1 if row_weights is None else row_weights)
    # Rows of one group rise and fall together, so groups are the independent observations.
    groups = np.unique(groups, return_inverse=True)[1]
    by_group = np.array([np.bincount(groups, weights=row) for row in errors])
    behind = by_group - by_group[by_group.sum(axis=1).argmin()]
    by_chance = STANDARD_ERRORS * behind.std(axis=1) / np.sqrt(behind.shape[1])
    return POWERS[int(np.argmax(behind.mean(axis=1) <= by_chance))]
