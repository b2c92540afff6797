"""How `SVMRLCV` gets each candidate's held-out scores, and judges them."""

from collections.abc import Callable

import numpy as np
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from sinterwatch.learn import kernels, metrics, solvers
from sinterwatch.learn.sampling import Fold

# (0/1 labels, scores), both (n_rows, n_labels) -> merit; higher is better.
Scoring = Callable[[np.ndarray, np.ndarray], float]

SCALERS = ("standard", "quantile")
N_QUANTILES = 200
MAX_SHARED_ROWS = 3000
# Comparing candidates takes less precision than the final fit: fewer landmarks, single
# precision and a looser tolerance.
AUTO_LANDMARKS, TOL, MAX_ITER = 400, 3e-3, 200


def _ranking_and_signs(labels: np.ndarray, scores: np.ndarray) -> float:
    return (
        metrics.average_precision(labels, scores)
        - metrics.ranking_loss(labels, scores)
        - metrics.hamming_loss(labels, scores > 0)
    )


def _mean_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """Over the labels that have both values among these rows."""
    aucs = list(map(metrics.auc, labels.T > 0, scores.T, strict=True))
    return 0.5 if np.isnan(aucs).all() else float(np.nanmean(aucs))


SCORINGS: dict[str, Scoring] = {"multilabel": _ranking_and_signs, "auc": _mean_auc}


def make_scaler(name: str, n_rows: int) -> StandardScaler | QuantileTransformer:
    if name == "standard":
        return StandardScaler()
    n_quantiles = min(N_QUANTILES, n_rows)
    return QuantileTransformer(
        n_quantiles=n_quantiles, output_distribution="normal", subsample=None
    )


class Family:
    """One scaler and one kernel, with each fold's distances, which all widths share."""

    def __init__(
        self,
        scaler: str,
        kernel: str,
        X: np.ndarray,
        folds: list[Fold],
        n_landmarks: int | str | None,
        seed: int,
    ) -> None:
        self.scaler_name, self.kernel, self.folds = scaler, kernel, folds
        # The scaler sees no labels, so one fit serves all the folds.
        self.scaler = make_scaler(scaler, len(X))
        self.scaled = X = self.scaler.fit_transform(X)
        self._mean_distance = kernels.mean_distance(kernel, X)

        rng = np.random.RandomState(seed)
        bases = [kernels.choose_basis(rows, n_landmarks, AUTO_LANDMARKS, rng) for rows, _ in folds]
        # Folds overlap, so one matrix for all rows costs less than each fold's own exact matrices.
        shared = None
        if len(X) <= MAX_SHARED_ROWS and bases[0] is folds[0][0]:
            shared = kernels.distances(kernel, X, X).astype(np.float32)

        def between(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
            if shared is not None:
                return shared[rows].take(basis, axis=1)
            centres = X[basis]
            points = centres if rows is basis else X[rows]
            return kernels.distances(kernel, points, centres).astype(np.float32)

        self._distances = []
        for (train, held), basis in zip(folds, bases, strict=True):
            within = between(basis, basis)
            across = None if basis is train else between(train, basis)
            self._distances.append((across, within, between(held, basis)))

    def gamma(self, width: float) -> float:
        return 1 / (width * self._mean_distance)

    def held_out_scores(
        self, width: float, signs: np.ndarray, penalties: np.ndarray
    ) -> list[np.ndarray]:
        """For each fold, (n_penalties, n_held_out, n_labels). `penalties` is (n_penalties, 2)."""
        scores, gamma = [], self.gamma(width)
        for (train, _), (across, within, held) in zip(self.folds, self._distances, strict=True):
            within, held = kernels.similarities(within, gamma), kernels.similarities(held, gamma)
            across = within if across is None else kernels.similarities(across, gamma)
            spectrum = kernels.decompose(across, within)
            lambda1, lambda2 = penalties.T
            solution = solvers.admm(spectrum, signs[train], lambda1, lambda2, TOL, MAX_ITER)
            on_basis = np.tensordot(spectrum.to_basis, solution.coefficients, axes=(1, 1))
            scores.append(np.tensordot(held, on_basis, axes=1).swapaxes(0, 1))
        return scores
