"""The support vector machine with robust low-rank learning (SVM-RL)."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from sinterwatch.learn import checks, kernels, solvers, targets

MAX_ITER = {"admm": 2000, "apg": 50_000}
AUTO_LANDMARKS = 1000
ROWS_AT_ONCE = 2000


class SVMRL(ClassifierMixin, BaseEstimator):
    """A kernel SVM for several labels at once, which a trace norm makes share what they learn.

    `fit` takes a 0/1 matrix of shape (n_rows, n_labels), or plain classes of shape (n_rows,).
    The input is not scaled: `SVMRLCV` does that, and chooses the parameters too.

    Parameters
    ----------
    kernel : "rbf", exp(-gamma ‖x - z‖²), or "laplacian", exp(-gamma ‖x - z‖₁).
    gamma : None is 1 over the mean of that distance between training rows.
    lambda1 : weight of the margin term, above 0. An SVC's C is about 1 / (2 lambda1).
    lambda2 : weight of the trace norm. 0 leaves the labels independent.
    solver : "admm", or "apg" for the paper's Algorithm 1, which is far slower to the same optimum.
    n_landmarks : rank of the kernel's approximation. None is exact, and "auto" is exact up to
        2000 rows and takes 1000 landmarks beyond. "apg" is always exact.
    tol : the solver's residual, relative to the size of the scores.
    max_iter : None suits the solver.
    random_state : seeds the choice of landmarks.

    Attributes
    ----------
    basis_ : (n_basis, n_features) the training rows, or the landmarks among them.
    dual_coef_ : (n_basis, n_labels), or (n_basis,) for two plain classes.
        `decision_function(X)` is `kernel(X, basis_) @ dual_coef_`.
    gamma_ : the gamma in use.
    objective_ : the value that the solver reached.
    n_iter_ : its iterations.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: float | None = None,
        lambda1: float = 0.3,
        lambda2: float = 0.1,
        *,
        solver: str = "admm",
        n_landmarks: int | str | None = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.solver = solver
        self.n_landmarks = n_landmarks
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, target = validate_data(self, X, y, dtype=np.float64, multi_output=True, copy=True)
        self._check_parameters()
        signs, self.coding_ = targets.encode(target)
        self.classes_ = self.coding_.classes
        self.gamma_ = self.gamma or 1 / kernels.mean_distance(self.kernel, features)

        solution = self._solve(features, signs, self.max_iter or MAX_ITER[self.solver])
        self.n_iter_ = solution.n_iterations
        if not solution.converged:
            warnings.warn(
                f"{self.solver} did not converge in {self.n_iter_} iterations: increase max_iter",
                ConvergenceWarning,
                stacklevel=2,
            )
        if signs.shape[1] == 1 and self.coding_.matrix_dtype is None:
            self.dual_coef_: np.ndarray = self.dual_coef_[:, 0]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """A score for each row and label. Positive speaks for the label."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        batches = gen_batches(len(features), ROWS_AT_ONCE)
        return np.concatenate([self._kernel(features[rows]) @ self.dual_coef_ for rows in batches])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The label set that agrees best with the scores, among those that training makes likely.

        For plain classes, the class.
        """
        scores = self.decision_function(X)
        return self.coding_.predict(scores)

    def _check_parameters(self) -> None:
        checks.check_choice("kernel", self.kernel, kernels.KERNELS)
        checks.check_choice("solver", self.solver, MAX_ITER)
        checks.check_positive("lambda1", self.lambda1)
        checks.check_positive("lambda2", self.lambda2, or_zero=True)
        checks.check_positive("tol", self.tol)
        if self.gamma is not None:
            checks.check_positive("gamma", self.gamma)
        if self.max_iter is not None:
            checks.check_counts(max_iter=self.max_iter)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return kernels.similarities(kernels.distances(self.kernel, X, self.basis_), self.gamma_)

    def _solve(self, X: np.ndarray, signs: np.ndarray, max_iter: int) -> solvers.Solution:
        n_landmarks = self.n_landmarks if self.solver == "admm" else None
        rng = check_random_state(self.random_state)
        self.basis_ = kernels.choose_basis(X, n_landmarks, AUTO_LANDMARKS, rng)
        K = self._kernel(X)
        if self.solver == "admm":
            spectrum = kernels.decompose(K, K if self.basis_ is X else self._kernel(self.basis_))
            solution = solvers.admm(spectrum, signs, self.lambda1, self.lambda2, self.tol, max_iter)
            self.dual_coef_ = spectrum.to_basis @ solution.coefficients[0]
            A = spectrum.vectors @ solution.coefficients[0]
        else:
            solution = solvers.apg(K, signs, self.lambda1, self.lambda2, self.tol, max_iter)
            self.dual_coef_ = A = solution.coefficients
        KA = K @ self.dual_coef_
        self.objective_ = solvers.objective(A, KA, signs, self.lambda1, self.lambda2)
        return solution

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
