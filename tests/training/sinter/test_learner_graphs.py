import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from sinterwatch.bundle.runtime import open_session
from sinterwatch.learn import GDMEnsemble
from sinterwatch.training.graph import Graph
from sinterwatch.training.sinter.learner_graphs import add_learner


def exported(learner, X, y):
    graph = Graph()
    graph.add("Identity", add_learner(graph, learner, "rows", X, y), output="probabilities")
    model = graph.model({"rows": [None, X.shape[1]]}, ["probabilities"])
    session = open_session(model.SerializeToString())
    return lambda rows: session.run(None, {"rows": rows})[0]


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize(("class_weight", "separation"), [(None, 1), ("balanced", 1), (None, 20)])
def test_each_learner_answers_new_rows_as_it_does_in_scikit_learn(
    classes, class_weight, separation
):
    X, y = make_classification(
        400, 8, n_informative=6, n_classes=classes, class_sep=separation, flip_y=0, random_state=0
    )
    new, X, y = X[150:].astype(np.float32), X[:150], y[:150]
    ensemble = GDMEnsemble(class_weight=class_weight, n_trees=6, random_state=0).fit(X, y)
    for name, learner in ensemble.estimators_.items():
        answer, expected = exported(learner, X, y), learner.predict_proba(new)
        assert answer(new) == pytest.approx(expected, abs=2e-4), name
        assert answer(new[:1]) == pytest.approx(expected[:1], abs=2e-4), name


def test_another_learner_is_refused_by_name():
    X, y = make_classification(random_state=0)
    with pytest.raises(TypeError, match="GaussianNB cannot be exported"):
        exported(GaussianNB().fit(X, y), X, y)
