"""SVM-RL that chooses its own scaling, kernel, width and penalties by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sinterwatch.learn import checks, targets
from sinterwatch.learn.kernels import KERNELS
from sinterwatch.learn.sampling import make_folds
from sinterwatch.learn.svmrl import SVMRL
from sinterwatch.learn.tuning import SCALERS, SCORINGS, Family, Scoring


@dataclass(frozen=True)
class _Candidate:
    """The best penalties for one kernel matrix."""

    merit: float
    parameters: dict[str, Any]
    held_out_scores: np.ndarray


class SVMRLCV(ClassifierMixin, BaseEstimator):
    """Tune SVM-RL on held-out folds, then refit it on all rows.

    Each scaler and kernel is tried at the middle width. The best pair then moves from width to
    width for as long as that helps. All penalties share each kernel matrix's decomposition.

    Parameters
    ----------
    scalers : of "standard" (z-scores) and "quantile" (normal scores of ranks: tames outliers).
    kernels : of "rbf" and "laplacian".
    widths : 1 / gamma, in mean distances between training rows.
    lambda1s, lambda2s : the penalties. Every pair is tried.
    cv : a number of shuffled folds, a scikit-learn splitter, or (training, validation) indices.
    scoring : "multilabel" (average precision, less ranking and Hamming loss), "auc" (the labels'
        mean), or a function of (labels, scores) for which higher is better.
    n_landmarks : as in `SVMRL`. While tuning, "auto" takes 400 landmarks beyond 2000 rows.

    Attributes
    ----------
    scaler_ : the fitted `StandardScaler` or `QuantileTransformer`.
    estimator_ : the `SVMRL` fitted on its output.
    best_params_, best_score_ : the winning scaler, kernel, width, lambda1 and lambda2, and their
        mean merit over the folds.
    cv_results_ : for each candidate tried, a dictionary of the same five and its "score".
    validation_rows_ : (n_validated,) the rows that were held out, fold after fold.
    validation_scores_ : (n_validated, n_labels) the winner's scores for them, to calibrate on.
    """

    def __init__(
        self,
        *,
        scalers: Sequence[str] = SCALERS,
        kernels: Sequence[str] = KERNELS,
        widths: Sequence[float] = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16),
        lambda1s: Sequence[float] = (0.01, 0.03, 0.1, 0.3, 1),
        lambda2s: Sequence[float] = (0.01, 0.3),
        cv: Any = 3,
        scoring: str | Scoring = "multilabel",
        n_landmarks: int | str | None = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.scalers = scalers
        self.kernels = kernels
        self.widths = widths
        self.lambda1s = lambda1s
        self.lambda2s = lambda2s
        self.cv = cv
        self.scoring = scoring
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`y` is as for `SVMRL`. With `groups`, the folds keep each group on one side."""
        features, target = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, ensure_min_samples=2
        )
        self._check_parameters()
        signs, coding = targets.encode(target)
        self.classes_ = coding.classes
        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)
        if groups is not None and not checks.encode_groups(groups, len(signs)).any():
            raise ValueError("all rows are in one group: cross-validation needs at least two")
        folds = make_folds(self.cv, features, target, groups, rng)

        self.cv_results_: list[dict[str, Any]] = []
        widths = sorted(self.widths)
        middle = len(widths) // 2
        families = (
            Family(scaler, kernel, features, folds, self.n_landmarks, seed)
            for scaler, kernel in product(self.scalers, self.kernels)
        )
        best, family = max(
            ((self._try(family, widths[middle], signs), family) for family in families),
            key=lambda tried: tried[0].merit,
        )
        for side in (widths[:middle][::-1], widths[middle + 1 :]):
            start = best
            for width in side:
                trial = self._try(family, width, signs)
                if trial.merit <= best.merit:
                    break
                best = trial
            if best is not start:
                break

        self.best_params_, self.best_score_ = best.parameters, best.merit
        self.validation_rows_ = np.concatenate([held for _, held in folds])
        self.validation_scores_ = best.held_out_scores
        self.scaler_ = family.scaler
        self.estimator_ = SVMRL(
            family.kernel,
            family.gamma(best.parameters["width"]),
            best.parameters["lambda1"],
            best.parameters["lambda2"],
            n_landmarks=self.n_landmarks,
            random_state=seed,
        ).fit(family.scaled, target)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        scaled = self._scale(X)
        return self.estimator_.decision_function(scaled)

    def predict(self, X: ArrayLike) -> np.ndarray:
        scaled = self._scale(X)
        return self.estimator_.predict(scaled)

    def _scale(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.scaler_.transform(validate_data(self, X, dtype=np.float64, reset=False))

    def _check_parameters(self) -> None:
        for name in ("scalers", "kernels", "widths", "lambda1s", "lambda2s"):
            values = getattr(self, name)
            if np.ndim(values) != 1 or not len(values):
                raise ValueError(f"{name} must be a list of one or more values; got {values!r}")
            for value in values:
                if choices := {"scalers": SCALERS, "kernels": KERNELS}.get(name):
                    checks.check_choice(name, value, choices)
                else:
                    checks.check_positive(name, value, or_zero=name == "lambda2s")
        if not callable(self.scoring):
            checks.check_choice("scoring", self.scoring, SCORINGS)

    def _try(self, family: Family, width: float, signs: np.ndarray) -> _Candidate:
        scoring = SCORINGS[self.scoring] if isinstance(self.scoring, str) else self.scoring
        penalties = list(product(self.lambda1s, self.lambda2s))
        by_fold = family.held_out_scores(width, signs, np.array(penalties))
        labels = [(signs[held] > 0).astype(int) for _, held in family.folds]

        trials = []
        for index, (lambda1, lambda2) in enumerate(penalties):
            scores = [fold[index].astype(np.float64) for fold in by_fold]
            merit = float(np.mean(list(map(scoring, labels, scores, strict=True))))
            if np.isnan(merit):
                raise ValueError("scoring returned NaN: it must return a number for every fold")
            parameters = {
                "scaler": family.scaler_name,
                "kernel": family.kernel,
                "width": width,
                "lambda1": lambda1,
                "lambda2": lambda2,
            }
            self.cv_results_.append({**parameters, "score": merit})
            trials.append(_Candidate(merit, parameters, np.vstack(scores)))
        return max(trials, key=lambda trial: trial.merit)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
