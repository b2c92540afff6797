import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC

from sinterwatch.learn.learners import raw_scores
from sinterwatch.learn.platt import Sigmoids


@pytest.mark.filterwarnings("ignore:Since FrozenEstimator")
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_probabilities_are_scikit_learns(classes, weighted):
    X, y = make_classification(400, 8, n_informative=6, n_classes=classes, random_state=0)
    svm, X, y = SVC().fit(X[:200], y[:200]), X[200:], y[200:]
    weights = 1.0 + y if weighted else None
    expected = CalibratedClassifierCV(FrozenEstimator(svm)).fit(X, y, weights).predict_proba(X)
    scores = raw_scores(svm, X)
    given = Sigmoids.fit(scores, y, weights).probabilities(scores)
    assert given == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_scores_without_a_mistake_give_platts_targets_at_any_scale(scale):
    y = np.repeat([0, 1], 8)
    scores = scale * (y[:, None] - 0.5)
    given = Sigmoids.fit(scores, y, None).probabilities(scores)
    assert given[np.arange(16), y] == pytest.approx(0.9, abs=1e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("score", [0.0, 2.0])
def test_a_constant_score_gives_the_shares_of_the_classes(score):
    y, scores = np.repeat([0, 1], [300, 100]), np.full((400, 1), score)
    given = Sigmoids.fit(scores, y, None).probabilities(scores)
    assert given[0] == pytest.approx([0.75, 0.25], abs=0.01)
