"""The fitted head as one ONNX graph, with PCA and the mask folded into one matrix."""

import math

import numpy as np

from sinterwatch.bundle.runtime import check_answers, open_session
from sinterwatch.training.graph import Graph
from sinterwatch.training.sinter.familiarity import TINY, Distance
from sinterwatch.training.sinter.head import FLOOR, Head
from sinterwatch.training.sinter.learner_graphs import add_learner
from sinterwatch.training.sinter.resnext import BANDS
from sinterwatch.training.sinter.splits import Rows

CHECKED_ROWS = 200
# The graph works in float32, so now and then a row falls on the other side of a tree's threshold.
AGREEING_SHARE, TOLERANCE = 0.9, 2e-3


def export_head(head: Head, rows: Rows) -> bytes:
    """The graph, once it has been seen to agree with the estimators on these rows."""
    graph = Graph()
    components, vote, ensemble = head.components, head.vote, head.vote.ensemble
    flow = graph.add("Sqrt", "features") if components.square_root else "features"
    flow = graph.add("Sub", flow, components.centre)
    scores = graph.add("MatMul", flow, components.axes[:, head.selector.support_])

    votes = []
    for learner, weight in zip(ensemble.estimators_.values(), ensemble.weights_, strict=True):
        memberships = add_learner(graph, learner, scores, vote.scores, vote.truth)
        votes.append(graph.add("Mul", memberships, np.array(weight)))
    flow = graph.add("Log", graph.add("Sum", *votes, np.array(FLOOR)))
    flow = graph.add("Mul", graph.add("Add", flow, vote.log_prior), np.array(vote.sharpness))
    graph.add("Softmax", flow, output="probabilities")

    bands = graph.add("Reshape", "features", np.array([0, -1, BANDS]))
    means = graph.add("ReduceMean", bands, axes=[2], keepdims=0)
    texture = _distance(graph, head.familiarity.texture, graph.add("Sqrt", means))
    detail = graph.add("Max", graph.add("ReduceL2", "sketch", axes=[1]), np.array(TINY))
    layout = _distance(graph, head.familiarity.layout, graph.add("Div", "sketch", detail))
    flatness = graph.add("Div", np.array(head.familiarity.min_detail), detail)
    graph.add("Max", layout, texture, flatness, output="novelty")

    inputs = {"sketch": [None, rows.sketch.shape[1]], "features": [None, rows.features.shape[1]]}
    exported = graph.model(inputs, ["probabilities", "novelty"]).SerializeToString()
    step = -(-len(rows.truth) // CHECKED_ROWS)
    _check(exported, head, rows.sketch[::step], rows.features[::step])
    return exported


def _distance(graph: Graph, distance: Distance, rows: str) -> str:
    offsets = graph.add("Sub", rows, distance.centre)
    along = graph.add("MatMul", offsets, distance.axes * distance.discounts)
    counted = graph.add("Sub", offsets, graph.add("MatMul", along, distance.axes.T))
    return graph.add("Div", graph.add("ReduceL2", counted, axes=[1]), np.array(distance.limit))


def _check(graph: bytes, head: Head, sketch: np.ndarray, features: np.ndarray) -> None:
    given, novelty = open_session(graph).run(None, {"sketch": sketch, "features": features})
    expected = head.probabilities(features)
    closest = np.argsort(np.abs(given - expected).max(axis=1))
    closest = closest[: math.ceil(len(closest) * AGREEING_SHARE)]
    check_answers("the exported ensemble", given[closest], expected[closest], TOLERANCE)
    expected = head.familiarity.novelty(sketch, features)
    check_answers("the exported familiarity test", novelty[:, 0], expected, TOLERANCE)
