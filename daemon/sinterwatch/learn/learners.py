"""GDM-EL's base learners: the default five, and how one is fitted and made to give memberships."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from sinterwatch.learn.platt import Sigmoids

Classifier = Any  # scikit-learn ships no types


def default_learners(X: np.ndarray, min_rows: int, n_trees: int) -> dict[str, list[Classifier]]:
    """Candidates for each of the paper's five learners, to be fitted on `min_rows` or more.

    Penalties and widths are relative to the variance of X, so its overall scale does not matter.
    """
    variance = float(X.var(axis=0).sum())
    # Stumps cannot tell many classes apart, so deep trees are boosted. Their leaves hold several
    # rows, since boosting ends at the first tree that makes no mistake.
    tree = DecisionTreeClassifier(
        max_features="sqrt", min_samples_leaf=int(np.clip(min_rows // 20, 1, 5)), max_depth=16
    )
    return {
        "svm": [SVC(C=c, gamma=g / variance) for c, g in ((1, 1), (10, 0.25), (10, 1), (10, 3))],
        "adaboost": [AdaBoostClassifier(tree, n_estimators=(n_trees + 1) // 2, learning_rate=0.3)],
        "logistic": [
            LogisticRegression(alpha=variance / c, solver="newton-cg") for c in (1, 30, 1000)
        ],
        "neighbours": [
            KNeighborsClassifier(k, algorithm="brute")
            for k in sorted({min(k, min_rows) for k in (3, 8, 20)})
        ],
        "forest": [RandomForestClassifier(n_trees)],
    }


def fit_learner(
    learner: Classifier, X: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None, seed: int
) -> Classifier:
    """A fitted copy, seeded wherever the learner has no seed of its own."""
    learner = clone(learner)
    parameters = learner.get_params()
    unseeded = [key for key in parameters if key.endswith("random_state")]
    learner.set_params(**{key: seed for key in unseeded if parameters[key] is None})
    if row_weights is not None and has_fit_parameter(learner, "sample_weight"):
        return learner.fit(X, y, sample_weight=row_weights)
    return learner.fit(X, y)


def needs_calibration(learner: Classifier, weighted: bool) -> bool:
    """Whether it has no probabilities, nearly flat ones, or ones that ignore class weights."""
    return (
        not hasattr(learner, "predict_proba")
        or isinstance(learner, AdaBoostClassifier)
        or (weighted and not has_fit_parameter(learner, "sample_weight"))
    )


def raw_scores(learner: Classifier, X: np.ndarray) -> np.ndarray:
    """What Platt scaling reads from a learner: one column for two classes."""
    if hasattr(learner, "decision_function"):
        return learner.decision_function(X).reshape(len(X), -1)
    probabilities = learner.predict_proba(X)
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


@dataclass(frozen=True)
class CalibratedLearner:
    """A fitted learner whose `raw_scores` become probabilities."""

    learner: Classifier
    sigmoids: Sigmoids

    @property
    def classes_(self) -> np.ndarray:
        return self.learner.classes_

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.sigmoids.probabilities(raw_scores(self.learner, X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
