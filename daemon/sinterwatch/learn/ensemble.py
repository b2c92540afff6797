"""Ensemble learning by group decision making (GDM-EL)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from sinterwatch.learn import checks, learners, vote
from sinterwatch.learn.learners import Classifier
from sinterwatch.learn.platt import Sigmoids
from sinterwatch.learn.sampling import Fold, make_folds

# Validation takes no further fold once it has this many rows, and this many of every class.
ENOUGH_ROWS, ENOUGH_OF_A_CLASS = 1000, 20


@dataclass(frozen=True)
class _LearnerTrial:
    """A candidate learner, and how it did on the validation rows."""

    learner: Classifier
    calibration: Sigmoids | None
    memberships: np.ndarray
    brier: float


class GDMEnsemble(ClassifierMixin, BaseEstimator):
    """A soft vote in which each learner weighs as much as it merits on held-out rows.

    The learners are tuned, calibrated and weighed on the same folds, then refitted on all rows.
    The input is never scaled: put a scaler in front for raw measurements, and none for PCA scores.

    Parameters
    ----------
    weighting : how precision, recall and accuracy combine: "product", "sum" or "harmonic".
    power : the weights are those merits to this power. 1 is the paper's rule and 0 a plain soft
        vote. "auto" stays at 1 unless the held-out rows clearly call for more.
    estimators : name -> a classifier, or a list of candidates to choose from. None gives the
        paper's five: "svm", "adaboost", "logistic", "neighbours" and "forest".
    class_weight : None, "balanced" or class -> weight.
    cv : a number of shuffled folds, a scikit-learn splitter, or (training, validation) indices.
        Large sets use only as many of the folds as they need.
    n_trees : in the default forest. The default AdaBoost has half as many.

    Attributes
    ----------
    estimators_ : name -> fitted classifier. Its classes are indices into `classes_`.
    weights_ : (n_learners,) in the order of `estimators_`. They sum to 1.
    power_ : the power in use.
    validation_scores_ : (n_learners, 3) macro precision, macro recall and accuracy.
    validation_rows_ : (n_validated,) the rows that were held out, as indices into X.
    validation_proba_ : (n_learners, n_validated, n_classes) the learners' memberships for them.
    unvalidated_classes_ : classes with too few groups to hold any out. Their rows were validated
        by learners that had seen them.
    """

    def __init__(
        self,
        weighting: str = "product",
        *,
        power: float | str = "auto",
        estimators: Mapping[str, Any] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        cv: Any = 4,
        n_trees: int = 100,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.weighting = weighting
        self.power = power
        self.estimators = estimators
        self.class_weight = class_weight
        self.cv = cv
        self.n_trees = n_trees
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """With `groups`, no row is validated by a learner that saw its group."""
        features, target = validate_data(self, X, y, dtype=np.float64)
        checks.check_choice("weighting", self.weighting, vote.WEIGHTINGS)
        if self.power != "auto":
            checks.check_positive("power", self.power, or_zero=True)
        checks.check_counts(n_trees=self.n_trees)
        self.classes_, codes = checks.encode_classes(target)
        if not np.ptp(features, axis=0).any():
            raise ValueError("every row of X is the same: there is nothing to learn from")
        row_weights = None
        if self.class_weight is not None:
            row_weights = compute_sample_weight(self.class_weight, target)
        rng = check_random_state(self.random_state)
        seed = rng.randint(2**31 - 1)

        folds = make_folds(self.cv, features, codes, groups, rng)
        folds = _enough(_with_every_class(folds, codes), codes)
        self.validation_rows_ = np.concatenate([held for _, held in folds])
        on_both_sides = np.concatenate([np.intersect1d(*fold) for fold in folds])
        self.unvalidated_classes_ = np.unique(target[on_both_sides])

        self.estimators_, memberships = {}, []
        for name, candidates in self._candidates(features, folds).items():
            trials = (_validate(c, features, codes, row_weights, folds, seed) for c in candidates)
            best = min(trials, key=lambda trial: trial.brier)
            fitted = learners.fit_learner(best.learner, features, codes, row_weights, seed)
            if best.calibration is not None:
                fitted = learners.CalibratedLearner(fitted, best.calibration)
            self.estimators_[name] = fitted
            memberships.append(best.memberships)
        self.validation_proba_ = np.array(memberships)

        self._weigh(codes, row_weights, checks.encode_groups(groups, len(codes)))
        return self

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """Each learner's probabilities: (n_learners, n_rows, n_classes)."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        return np.array([learner.predict_proba(features) for learner in self.estimators_.values()])

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        memberships = self.memberships(X)
        return np.tensordot(self.weights_, memberships, axes=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _weigh(self, y: np.ndarray, row_weights: np.ndarray | None, groups: np.ndarray) -> None:
        rows, memberships = self.validation_rows_, self.validation_proba_
        self.validation_scores_ = np.array(
            [vote.precision_recall_accuracy(y[rows], m.argmax(axis=1)) for m in memberships]
        )
        merits = vote.WEIGHTINGS[self.weighting](self.validation_scores_, axis=1)
        if isinstance(self.power, str):
            held_weights = None if row_weights is None else row_weights[rows]
            self.power_: float = vote.choose_power(
                merits, memberships, y[rows], held_weights, groups[rows]
            )
        else:
            self.power_ = self.power
        self.weights_ = vote.weights(merits, self.power_)

    def _candidates(self, X: np.ndarray, folds: list[Fold]) -> dict[str, list[Classifier]]:
        if self.estimators is None:
            min_rows = min(len(train) for train, _ in folds)
            return learners.default_learners(X, min_rows, self.n_trees)
        if not isinstance(self.estimators, Mapping) or not self.estimators:
            raise ValueError(f"estimators must map names to classifiers; got {self.estimators!r}")
        return {
            name: list(given) if isinstance(given, list | tuple) else [given]
            for name, given in self.estimators.items()
        }


def _with_every_class(folds: list[Fold], y: np.ndarray) -> list[Fold]:
    """Given folds may miss a rare class, whose rows then go on both sides.

    A learner must have seen a class to score it, and a sigmoid without an example would rule it
    out for good.
    """
    never_held = ~np.isin(y, y[np.concatenate([held for _, held in folds])])
    (train, held), *others = folds
    folds = [(train, np.union1d(held, np.flatnonzero(never_held))), *others]
    return [
        (np.union1d(train, np.flatnonzero(~np.isin(y, y[train]))), held) for train, held in folds
    ]


def _enough(folds: list[Fold], y: np.ndarray) -> list[Fold]:
    """The first folds that together hold out enough rows."""
    counts = np.cumsum([np.bincount(y[held], minlength=y.max() + 1) for _, held in folds], axis=0)
    enough = (counts.sum(axis=1) >= ENOUGH_ROWS) & (counts.min(axis=1) >= ENOUGH_OF_A_CLASS)
    return folds[: np.count_nonzero(~enough) + 1]


def _validate(
    learner: Classifier,
    X: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray | None,
    folds: list[Fold],
    seed: int,
) -> _LearnerTrial:
    def weights_of(rows: np.ndarray) -> np.ndarray | None:
        return None if row_weights is None else row_weights[rows]

    calibrate = learners.needs_calibration(learner, weighted=row_weights is not None)
    outputs = []
    for train, held in folds:
        fitted = learners.fit_learner(learner, X[train], y[train], weights_of(train), seed)
        outputs.append(
            learners.raw_scores(fitted, X[held]) if calibrate else fitted.predict_proba(X[held])
        )
    rows = np.concatenate([held for _, held in folds])
    memberships, calibration = np.vstack(outputs), None
    if calibrate:
        calibration = Sigmoids.fit(memberships, y[rows], weights_of(rows))
        memberships = calibration.probabilities(memberships)
    errors = vote.brier_scores(memberships, y[rows])
    return _LearnerTrial(
        learner, calibration, memberships, np.average(errors, weights=weights_of(rows))
    )
