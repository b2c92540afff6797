"""The ensemble's five learners as ONNX nodes."""

from itertools import combinations

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from sinterwatch.learn.learners import CalibratedLearner, Classifier
from sinterwatch.training.graph import Graph


def add_learner(graph: Graph, learner: Classifier, rows: str, X: np.ndarray, y: np.ndarray) -> str:
    """The probabilities for `rows`, of a learner that was fitted on X and y."""
    if not isinstance(learner, CalibratedLearner):
        return _output(graph, learner, rows, X, y)
    scores, sigmoids = _output(graph, learner.learner, rows, X, y), learner.sigmoids
    slopes, intercepts = sigmoids.slopes, sigmoids.intercepts
    if len(slopes) == 1:
        scores = graph.add("Gather", scores, np.array([-1]), axis=1)
        slopes, intercepts = np.r_[-slopes, slopes], np.r_[-intercepts, intercepts]
    against = graph.add("Sub", graph.add("Mul", scores, -slopes), intercepts)
    return graph.add("Softmax", graph.add("Neg", graph.add("Softplus", against)))


def _output(graph: Graph, learner: Classifier, rows: str, X: np.ndarray, y: np.ndarray) -> str:
    """The decision function of the SVM and AdaBoost, and the probabilities of the others."""
    match learner:
        case SVC():
            return _svm(graph, learner, rows)
        case AdaBoostClassifier():
            return _adaboost(graph, learner, rows)
        case LogisticRegression():
            return _logistic(graph, learner, rows)
        case KNeighborsClassifier():
            distances = _squared_distances(graph, rows, X)
            nearest = graph.top_indices(graph.add("Neg", distances), learner.n_neighbors)
            votes = graph.add("Gather", np.eye(len(learner.classes_))[y], nearest)
            return graph.add("ReduceMean", votes, axes=[1], keepdims=0)
        case RandomForestClassifier():
            trees = learner.estimators_
            return _trees(graph, rows, trees, [t.tree_.value[:, 0] / len(trees) for t in trees])
    raise TypeError(f"{type(learner).__name__} cannot be exported")


def _squared_distances(graph: Graph, rows: str, points: np.ndarray) -> str:
    across = graph.add("Gemm", rows, -2 * points.T, np.square(points).sum(axis=1))
    return graph.add("Add", across, graph.add("ReduceSumSquare", rows, axes=[1]))


def _logistic(graph: Graph, learner: LogisticRegression, rows: str) -> str:
    slopes, intercepts = learner.coef_, learner.intercept_
    if len(slopes) == 1:  # of two classes, scikit-learn scores only the second
        slopes, intercepts = np.vstack([0 * slopes, slopes]), np.r_[0, intercepts]
    return graph.add("Softmax", graph.add("Gemm", rows, slopes.T, intercepts))


def _svm(graph: Graph, svm: SVC, rows: str) -> str:
    """One machine for each pair of classes. A class scores its wins, and margins break ties."""
    count = len(svm.classes_)
    pairs = list(combinations(range(count), 2))
    owners = np.repeat(np.arange(count), svm.n_support_)
    dual, sides = np.zeros((len(owners), len(pairs))), np.zeros((len(pairs), count))
    for pair, (first, second) in enumerate(pairs):
        # A support vector has one row of `dual_coef_` for each of the other classes.
        dual[owners == first, pair] = svm.dual_coef_[second - 1, owners == first]
        dual[owners == second, pair] = svm.dual_coef_[first, owners == second]
        sides[pair, [first, second]] = 1, -1

    distances = _squared_distances(graph, rows, svm.support_vectors_)
    kernel = graph.add("Exp", graph.add("Mul", distances, np.array(-svm.gamma)))
    margins = graph.add("Gemm", kernel, dual, svm.intercept_)
    if count == 2:
        return margins
    wins = graph.add("Gemm", graph.add("Sign", margins), sides / 2, np.array([(count - 1) / 2]))
    lead = graph.add("Softsign", graph.add("MatMul", margins, sides))
    return graph.add("Add", wins, graph.add("Div", lead, np.array(3.0)))


def _adaboost(graph: Graph, boosted: AdaBoostClassifier, rows: str) -> str:
    """A tree gives its weight to the class that it predicts, and takes it from the others."""
    count, trees = len(boosted.classes_), boosted.estimators_
    votes = (count * np.eye(count) - 1) / (count - 1) if count > 2 else np.array([[-2.0], [2.0]])
    shares = boosted.estimator_weights_[: len(trees)] / boosted.estimator_weights_.sum()
    values = [
        share * votes[tree.tree_.value[:, 0].argmax(axis=1)]
        for tree, share in zip(trees, shares, strict=True)
    ]
    return _trees(graph, rows, trees, values)


def _trees(graph: Graph, rows: str, trees: list[Classifier], values: list[np.ndarray]) -> str:
    """The sum of the leaves that a row reaches. `values` has (nodes, outputs) for each tree."""
    left, right, features, thresholds = (
        np.concatenate([getattr(tree.tree_, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold")
    )
    tree_ids = np.repeat(np.arange(len(trees)), [len(each) for each in values])
    node_ids = np.concatenate([np.arange(len(each)) for each in values])
    is_leaf = left < 0
    weights = np.vstack(values) * is_leaf[:, None]
    leaves, outputs = np.nonzero(weights)
    return graph.add(
        "TreeEnsembleRegressor",
        rows,
        domain="ai.onnx.ml",
        n_targets=weights.shape[1],
        nodes_treeids=tree_ids.tolist(),
        nodes_nodeids=node_ids.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=features.clip(0).tolist(),
        nodes_values=thresholds.tolist(),
        nodes_truenodeids=left.clip(0).tolist(),
        nodes_falsenodeids=right.clip(0).tolist(),
        target_treeids=tree_ids[leaves].tolist(),
        target_nodeids=node_ids[leaves].tolist(),
        target_ids=outputs.tolist(),
        target_weights=weights[leaves, outputs].tolist(),
    )
