"""What BSTA maximises. A fitness is built once from the training rows, then scores many masks."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import sgemm
from sklearn.utils.class_weight import compute_sample_weight

from sinterwatch.learn.sampling import grouped_folds

# (masks, best) -> a score for each mask; higher is better. `masks` is (n_masks, n_features) and
# `best` is the mask they were made from. One that scores below `best` may be given any lower score.
Fitness = Callable[[np.ndarray, np.ndarray], np.ndarray]
# (X, y, groups) -> Fitness, with classes and groups as numbers from 0.
FitnessFactory = Callable[[np.ndarray, np.ndarray, np.ndarray], Fitness]


class NearestNeighbourFitness:
    """The paper's fitness: accuracy of the nearest neighbour outside a row's own group.

    Three things make it quick without changing what the search does:

    - A candidate differs from the best mask in few features, so only those are multiplied out.
    - Rows are tried hardest first, and a candidate is dropped at its first error too many.
    - A row that is wrong among a few classes, its own included, is wrong among all. Where most
      rows are wrong, such panels of classes settle most of them at a fraction of the cost.
    """

    # Rows are scored in pieces of this many distances, which stay in the processor's cache.
    PIECE = 80_000
    CLASSES_IN_A_PANEL = 5
    NEVER = np.finfo(np.float32).min / 4

    def __init__(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        if len(np.unique(groups)) < 2:
            groups = np.arange(len(y))
        centred = X - X.mean(axis=0)
        self._columns = np.ascontiguousarray(centred.T / (np.abs(centred).max() or 1), np.float32)
        self._y = y
        self._not_own_group = np.where(groups[:, None] == groups, self.NEVER, 0)
        self._not_own_class = np.where(y[:, None] == y, self.NEVER, 0)
        self._only_own_class = self.NEVER - self._not_own_class
        self._best = np.zeros(0, dtype=bool)

    def __call__(self, masks: np.ndarray, best: np.ndarray) -> np.ndarray:
        if not np.array_equal(best, self._best):
            self._start_from(best)
        return np.array([1 - self._count_errors(mask) / len(self._y) for mask in masks])

    def _start_from(self, best: np.ndarray) -> None:
        # Row i's nearest neighbour is the j with the largest x_i·x_j - |x_j|²/2.
        chosen = self._columns[best]
        closeness = chosen.T @ chosen.copy()
        closeness -= np.square(chosen).sum(axis=0) / 2
        closeness += self._not_own_group
        nearest_hit = (closeness + self._only_own_class).max(axis=1)
        nearest_miss = (closeness + self._not_own_class).max(axis=1)
        self._hardest_first = np.argsort(nearest_hit - nearest_miss, kind="stable")
        self._errors = np.count_nonzero(self._y[closeness.argmax(axis=1)] != self._y)
        self._best, self._closeness = best.copy(), closeness

        panel_of_row = self._y // self.CLASSES_IN_A_PANEL
        panels = [np.flatnonzero(panel_of_row == panel) for panel in np.unique(panel_of_row)]
        worthwhile = len(panels) > 2 and self._errors > len(self._y) / 2
        self._panels = [(rows, closeness[np.ix_(rows, rows)]) for rows in panels if worthwhile]

    def _count_errors(self, mask: np.ndarray) -> int:
        y, changed = self._y, np.flatnonzero(mask != self._best)
        # Features switched on are added and the others subtracted. The last row does the norms.
        left, right = np.ones((2, len(changed) + 1, len(y)), dtype=np.float32)
        left[:-1] = self._columns[changed]
        right[:-1] = left[:-1] * np.where(mask[changed, None], 1, -1).astype(np.float32)
        right[-1] = np.einsum("ij,ij->j", right[:-1], left[:-1]) / -2

        wrong = np.zeros(len(y), dtype=bool)
        for rows, closeness in self._panels:
            nearest = _nearest(closeness.copy(), left.take(rows, 1), right.take(rows, 1))
            wrong[rows] = y[rows[nearest]] != y[rows]
        errors, unsettled = int(wrong.sum()), self._hardest_first[~wrong[self._hardest_first]]
        step = max(self.PIECE // len(y), 1)
        for start in range(0, len(unsettled), step):
            if errors > self._errors:
                break
            rows = unsettled[start : start + step]
            nearest = _nearest(self._closeness[rows], left.take(rows, 1), right)
            errors += int(np.count_nonzero(y[nearest] != y[rows]))
        return errors


def _nearest(closeness: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Where each row of `closeness + left.T @ right` is largest. It overwrites `closeness`."""
    # BLAS counts by columns, hence the transposes.
    return sgemm(1, right.T, left.T, 1, closeness.T, trans_b=True, overwrite_c=True).argmax(axis=0)


class RidgeFitness:
    """A smooth fitness that is hard to overfit, made for uncorrelated features such as PCA scores.

    It adds three terms:

    - the class-balanced R² with which the chosen features predict the classes of held-out groups,
      each feature keeping the coefficients it has in a ridge regression on all of them;
    - `variance_reward` times the share of the total variance that the mask keeps. Labels cannot
      overfit this term, and it keeps the distances that kernels and neighbours rely on;
    - minus `SIZE_COST` times the share of the features that the mask keeps.

    The sum is a quadratic form in the mask, so a score costs the same for any number of rows.
    """

    N_FOLDS = 5
    SIZE_COST = 0.02
    # Ridge penalties to choose from, as shares of the total variance.
    PENALTIES = np.logspace(-4, 0, 9)

    def __init__(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray, *, variance_reward: float = 1
    ) -> None:
        n_classes = y.max() + 1
        X = (X - X.mean(axis=0)) / (np.sqrt(X.var(axis=0).sum()) or 1)
        weights = compute_sample_weight("balanced", y) / len(y)
        targets = (np.eye(n_classes)[y] - 1 / n_classes) / np.sqrt(1 - 1 / n_classes)

        folds = []
        for train, held in grouped_folds(y, groups, self.N_FOLDS, np.random.RandomState(0)):
            centre, coefficients = self._ridge_path(X[train], y[train], targets[train])
            root = np.sqrt(weights[held, None])
            rows = root * (X[held] - centre)
            folds.append((rows.T @ rows, rows.T @ (root * targets[held]), coefficients))
        gains = sum(
            (path * (2 * cross - gram @ path)).sum(axis=(1, 2)) for gram, cross, path in folds
        )
        best = int(np.argmax(gains))

        overlaps = [gram * (path[best] @ path[best].T) for gram, _, path in folds]
        self._overlap = np.sum(overlaps, axis=0)
        self._gain = 2 * np.sum([cross * path[best] for _, cross, path in folds], axis=(0, 2))
        self._gain += variance_reward * X.var(axis=0) - self.SIZE_COST / X.shape[1]

    def __call__(self, masks: np.ndarray, best: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(masks.any(axis=0))
        span = slice(used[0], used[-1] + 1)
        chosen = masks[:, span].astype(float)
        return ((self._gain[span] - chosen @ self._overlap[span, span]) * chosen).sum(axis=1)

    def _ridge_path(
        self, X: np.ndarray, y: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The balanced mean of X, and coefficients (n_penalties, n_features, n_classes)."""
        weights = compute_sample_weight("balanced", y) / len(y)
        centre = weights @ X
        root = np.sqrt(weights[:, None])
        rows = root * (X - centre)
        variances, axes = np.linalg.eigh(rows.T @ rows)
        cross = axes.T @ (rows.T @ (root * targets))
        return centre, axes @ (cross / (variances + self.PENALTIES[:, None])[:, :, None])
