import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_distances, pairwise_kernels
from sklearn.model_selection import KFold

from sinterwatch.learn import SVMRL, SVMRLCV, kernels, metrics, solvers, targets


def labelled_rows(n_rows, seed=0, n_labels=4):
    """Labels that share two hidden causes."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    causes = np.column_stack([X[:, 0] + X[:, 1], X[:, 2] ** 2 - 1])
    scores = causes @ random.normal(size=(2, n_labels)) + random.normal(0, 0.3, (n_rows, n_labels))
    return X, (scores > 0).astype(int)


def papers_objective(A, K, Y, lambda1, lambda2, delta=0.5):
    """Equation 4, with the loss of equation 5 applied to the margin."""
    margin = (2 * Y - 1) * (K @ A)
    loss = np.select(
        [margin >= 1 + delta, margin > 1 - delta],
        [0, (margin - 1 - delta) ** 2 / (4 * delta)],
        1 - margin,
    )
    return loss.sum() / 2 + lambda1 / 2 * np.trace(A.T @ K @ A) + lambda2 * np.linalg.norm(A, "nuc")


@settings(max_examples=15)
@given(
    seed=st.integers(0, 1000),
    kernel=st.sampled_from(kernels.KERNELS),
    lambda1=st.sampled_from([0.03, 0.3, 3]),
    lambda2=st.sampled_from([0, 0.1, 2]),
    repeats=st.sampled_from([0, 8]),
)
def test_admm_and_algorithm_1_reach_the_same_optimum(seed, kernel, lambda1, lambda2, repeats):
    # Repeated rows make the kernel matrix singular.
    X, Y = (np.vstack([part, part[:repeats]]) for part in labelled_rows(30, seed))
    admm, apg = (
        SVMRL(kernel, 0.3, lambda1, lambda2, solver=solver, tol=1e-5).fit(X, Y)
        for solver in ("admm", "apg")
    )
    K = pairwise_kernels(X, metric=kernel, gamma=0.3)
    optimum = papers_objective(admm.dual_coef_, K, Y, lambda1, lambda2)
    assert [admm.objective_, apg.objective_] == pytest.approx([optimum] * 2, rel=1e-4)
    assert admm.decision_function(X) == pytest.approx(apg.decision_function(X), abs=0.01)
    for nudge in np.random.default_rng(seed).normal(0, 0.01, (10, *Y.shape)):
        assert papers_objective(admm.dual_coef_ + nudge, K, Y, lambda1, lambda2) > optimum


def test_the_trace_norm_finds_the_few_causes_that_the_labels_share():
    X, Y = labelled_rows(150, n_labels=8)

    def rank(lambda2):
        singular = np.linalg.svd(SVMRL(lambda2=lambda2).fit(X, Y).dual_coef_, compute_uv=False)
        return np.count_nonzero(singular > 0.01 * singular[0])

    assert rank(0) == 8 and 2 <= rank(10) <= 3


@given(st.integers(0, 1000), st.floats(0, 4))
def test_shrinking_agrees_with_a_singular_value_decomposition(seed, by):
    matrix = np.random.default_rng(seed).normal(size=(4, 9)) * [[1], [1], [0.01], [0]]
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    shrunk = (left * np.maximum(singular - by, 0)) @ right
    assert solvers.shrink_singular_values(matrix, by) == pytest.approx(shrunk, abs=1e-6)


def test_penalties_solved_together_give_what_each_gives_alone():
    X, Y = labelled_rows(60)
    K = pairwise_kernels(X, metric="rbf")
    problem = (kernels.decompose(K, K), 2.0 * Y - 1)
    pairs = [(0.01, 0), (0.3, 0.1), (3, 1)]
    together = solvers.admm(*problem, *np.transpose(pairs), 1e-6, 5000).coefficients
    for pair, coefficients in zip(pairs, together, strict=True):
        assert solvers.admm(*problem, *pair, 1e-6, 5000).coefficients[0] == pytest.approx(
            coefficients
        )


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_distances_and_their_mean_survive_a_large_offset(kernel, metric):
    X, _ = labelled_rows(30)
    exact, far = pairwise_distances(X, metric=metric), X + 1e6
    assert kernels.distances(kernel, far, far) == pytest.approx(exact, abs=1e-6)
    assert kernels.mean_distance(kernel, far) == pytest.approx(exact.mean())


def test_landmarks_score_nearly_as_the_exact_kernel_does():
    X, Y = labelled_rows(800)
    exact, sparse = (
        SVMRL(n_landmarks=n, random_state=0).fit(X[:500], Y[:500]) for n in (None, 150)
    )
    assert len(sparse.basis_) == 150
    assert np.mean(exact.predict(X[500:]) == sparse.predict(X[500:])) > 0.98


@pytest.mark.parametrize("solver", ["admm", "apg"])
def test_stopping_short_warns(solver):
    with pytest.warns(ConvergenceWarning, match="increase max_iter"):
        SVMRL(solver=solver, max_iter=2).fit(*labelled_rows(40))


def test_predictions_keep_to_the_label_sets_that_training_makes_likely():
    scores = np.array([[-0.2, -0.9, -0.5, -1], [0.9, 0.1, -1, -1]])

    def predicted(labels):
        return targets.encode(np.array(labels))[1].predict(scores).tolist()

    one_each = np.eye(4, dtype=int).tolist()
    assert predicted(one_each * 5) == [[1, 0, 0, 0], [1, 0, 0, 0]]
    assert predicted(one_each) == [[1, 0, 0, 0], [1, 1, 0, 0]]
    assert predicted([*one_each, [0, 0, 0, 0]]) == [[0, 0, 0, 0], [1, 1, 0, 0]]


def test_a_label_matrix_of_signs_is_refused():
    X, Y = labelled_rows(20)
    with pytest.raises(ValueError, match="only 0 and 1; got -1"):
        SVMRL().fit(X, 2 * Y - 1)


def test_tuning_scales_its_input_and_so_beats_the_untuned_machine():
    X, Y = labelled_rows(600)
    X *= [1, 1, 1, 1, 1000]
    tuned, untuned = (kind(random_state=0).fit(X[:200], Y[:200]) for kind in (SVMRLCV, SVMRL))
    assert metrics.hamming_loss(Y[200:], tuned.predict(X[200:])) < 0.15
    assert metrics.hamming_loss(Y[200:], untuned.predict(X[200:])) > 0.3
    assert tuned.best_score_ == max(trial["score"] for trial in tuned.cv_results_)


def test_validation_scores_are_those_of_machines_that_never_saw_the_rows():
    X, Y = labelled_rows(90)
    model = SVMRLCV(cv=KFold(3), scoring="auc").fit(X, Y)
    X, machine = model.scaler_.transform(X), model.estimator_
    unseen = [machine.fit(X[a], Y[a]).decision_function(X[b]) for a, b in KFold(3).split(X)]
    assert model.validation_scores_ == pytest.approx(np.vstack(unseen), abs=0.1)
