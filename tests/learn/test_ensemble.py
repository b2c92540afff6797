import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from sinterwatch.learn import GDMEnsemble

X, CODES = make_classification(
    1300, 6, n_informative=4, n_classes=3, weights=[0.7, 0.22], class_sep=1.3, random_state=1
)
Y = np.array(["normal", "over", "under"])[CODES]
TRAIN, TEST = slice(300), slice(300, None)
QUICK = {"logistic": LogisticRegression(), "neighbours": KNeighborsClassifier(), "svm": SVC()}


def fit(**parameters):
    parameters = {"estimators": QUICK, "random_state": 0} | parameters
    return GDMEnsemble(**parameters).fit(X[TRAIN], Y[TRAIN])


def test_the_papers_five_learners_vote_at_least_as_well_as_their_average():
    ensemble = fit(estimators=None, n_trees=20)
    assert list(ensemble.estimators_) == ["svm", "adaboost", "logistic", "neighbours", "forest"]
    memberships = ensemble.memberships(X[TEST])
    assert memberships.sum(axis=2) == pytest.approx(1)
    # Nearly flat memberships, as AdaBoost's own are, would have no say in the vote.
    assert (memberships.max(axis=2).mean(axis=1) > 0.7).all()
    assert ensemble.score(X[TEST], Y[TEST]) > np.mean(memberships.argmax(axis=2) == CODES[TEST])


@pytest.mark.parametrize(
    ("weighting", "equation"),
    [
        ("sum", lambda p, r, a: p + r + a),
        ("product", lambda p, r, a: p * r * a),
        ("harmonic", lambda p, r, a: 3 / (1 / p + 1 / r + 1 / a)),
    ],
)
def test_weights_and_vote_follow_equations_16_to_19(weighting, equation):
    ensemble = fit(weighting=weighting, power=1)
    truth = CODES[ensemble.validation_rows_]
    merits = [
        equation(
            precision_score(truth, said, average="macro", zero_division=0),
            recall_score(truth, said, average="macro"),
            accuracy_score(truth, said),
        )
        for said in ensemble.validation_proba_.argmax(axis=2)
    ]
    assert ensemble.weights_ == pytest.approx(merits / np.sum(merits))
    vote = np.average(ensemble.memberships(X[TEST]), axis=0, weights=merits)
    assert ensemble.predict(X[TEST]).tolist() == ensemble.classes_[vote.argmax(axis=1)].tolist()


def test_power_0_is_the_plain_soft_vote():
    assert fit(power=0).weights_ == pytest.approx(1 / 3)


def test_the_power_rises_only_when_a_poor_learner_measurably_spoils_the_vote():
    assert fit(estimators={"a": SVC(), "b": SVC()}).power_ == 1
    guesses = {str(seed): DummyClassifier(strategy="stratified") for seed in range(8)}
    assert fit(estimators={"svm": SVC()} | guesses).power_ > 1


def test_the_best_of_a_learners_candidates_is_kept():
    ensemble = fit(estimators={"logistic": [LogisticRegression(alpha=a) for a in (1e6, 1, 1e4)]})
    assert ensemble.estimators_["logistic"].alpha == 1


def test_balancing_finds_more_of_the_rare_class():
    rare = X[TEST][Y[TEST] == "under"]
    plain, balanced = (
        np.mean(fit(class_weight=w).predict(rare) == "under") for w in (None, "balanced")
    )
    assert balanced > plain + 0.05


def test_the_scale_of_the_input_does_not_matter_to_the_default_learners():
    small, large = (
        GDMEnsemble(n_trees=4, random_state=0).fit(k * X[:90], Y[:90]).predict(k * X[TEST])
        for k in (1 / 64, 64)
    )
    assert np.mean(small == large) > 0.97


def test_with_groups_a_learner_earns_nothing_by_remembering_its_group():
    groups = np.arange(300) // 3
    rows, y = np.random.default_rng(0).normal(size=(100, 4))[groups], groups % 2
    ensemble = GDMEnsemble(estimators={"memory": KNeighborsClassifier(1)}, random_state=0)
    assert ensemble.fit(rows, y).validation_scores_.min() > 0.9
    assert ensemble.fit(rows, y, groups).validation_scores_.max() < 0.65


def test_a_class_with_one_episode_is_learnt_and_reported_as_not_validated():
    y = np.repeat([0, 1, 2], [40, 40, 8])
    rows = np.random.default_rng(0).normal(size=(len(y), 2)) + 6 * y[:, None]
    ensemble = GDMEnsemble(estimators=QUICK).fit(rows, y, np.arange(len(y)) // 8)
    assert ensemble.unvalidated_classes_.tolist() == [2]
    assert ensemble.predict([[12, 12]]).tolist() == [2]


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), SVC()])
def test_a_calibrated_learner_answers_as_it_did_when_it_was_weighed(learner):
    every = np.arange(300)
    ensemble = fit(estimators={"one": learner}, class_weight="balanced", cv=[(every, every)])
    assert ensemble.memberships(X[TRAIN]) == pytest.approx(ensemble.validation_proba_)
    assert ensemble.classes_[ensemble.estimators_["one"].predict(X[TEST])].tolist() == list(
        ensemble.predict(X[TEST])
    )
