"""The peer of `SVMRLCV`: one SVC per label, with the same search and every saving that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from sinterwatch.learn import SVMRLCV, kernels
from sinterwatch.learn.tuning import SCORINGS, make_scaler

# While candidates are compared, scores are off by about 1%. Those of `SVMRLCV` are off by more.
TUNING_TOL, FINAL_TOL = 0.1, 1e-3
# As many values as `SVMRLCV` has pairs of penalties. Its lambda1s match a C of 0.5 to 50.
CS = np.geomspace(0.25, 128, 10)


@dataclass(frozen=True)
class _Trial:
    merit: float
    width: float
    c: float


class _Space:
    """One scaler and one kernel. All widths, folds, labels and values of C share the distances."""

    def __init__(self, scaler: str, kernel: str, X: np.ndarray) -> None:
        self.kernel, self.scaler = kernel, make_scaler(scaler, len(X))
        self.rows = self.scaler.fit_transform(X)
        self.distances = kernels.distances(kernel, self.rows, self.rows)
        self.mean_distance = kernels.mean_distance(kernel, self.rows)

    def similarities(self, distances: np.ndarray, width: float) -> np.ndarray:
        return kernels.similarities(distances, 1 / (width * self.mean_distance))


class TunedSVC:
    """Takes the scalers, kernels, widths, folds and criterion from `like`. `cs` must increase.

    It tries every scaler and kernel at the middle width, as `SVMRLCV` does. Then it tries the best
    pair at all other widths, where `SVMRLCV` stops at the first width that is worse.
    """

    def __init__(self, like: SVMRLCV, cs: Sequence[float]) -> None:
        self.like, self.cs = like, cs

    def fit(self, X: np.ndarray, Y: np.ndarray) -> TunedSVC:
        self.n_candidates = 0
        widths = sorted(self.like.widths)
        middle = widths.pop(len(widths) // 2)
        spaces = (_Space(*pair, X) for pair in product(self.like.scalers, self.like.kernels))
        first, self.space = max(
            ((self._try(space, middle, Y), space) for space in spaces),
            key=lambda tried: tried[0].merit,
        )
        others = (self._try(self.space, width, Y) for width in widths)
        self.best = max([first, *others], key=lambda trial: trial.merit)
        K = self.space.similarities(self.space.distances, self.best.width)
        (self.coefficients,), (self.intercepts,) = fit_svcs(K, Y, [self.best.c], FINAL_TOL)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        space = self.space
        distances = kernels.distances(space.kernel, space.scaler.transform(X), space.rows)
        return space.similarities(distances, self.best.width) @ self.coefficients + self.intercepts

    def _try(self, space: _Space, width: float, Y: np.ndarray) -> _Trial:
        K = space.similarities(space.distances, width)
        merits = np.zeros(len(self.cs))
        for rest, held in self.like.cv.split(Y):
            columns = K.take(rest, axis=1)
            coefficients, intercepts = fit_svcs(columns[rest], Y[rest], self.cs, TUNING_TOL)
            by_c = columns[held] @ coefficients + intercepts[:, None]
            merits += [SCORINGS[self.like.scoring](Y[held], scores) for scores in by_c]
        self.n_candidates += len(self.cs)
        return _Trial(merits.max(), width, self.cs[merits.argmax()])


def fit_svcs(
    K: np.ndarray, Y: np.ndarray, cs: Sequence[float], tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Dual coefficients (n_cs, n_rows, n_labels), and intercepts (n_cs, n_labels)."""
    coefficients, intercepts = np.zeros((len(cs), *Y.shape)), np.zeros((len(cs), Y.shape[1]))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for label, truth in enumerate(Y.T):
            svc = None
            for index, c in enumerate(cs):
                # If no coefficient reached the last C, a larger C has the same solution.
                if svc is None or np.abs(svc.dual_coef_).max() >= svc.C:
                    svc = SVC(C=c, kernel="precomputed", shrinking=False, tol=tol).fit(K, truth)
                coefficients[index, svc.support_, label] = svc.dual_coef_[0]
                intercepts[index, label] = svc.intercept_[0]
    return coefficients, intercepts
