"""The fitted model as an ONNX graph, from features to answers."""

import numpy as np

from sinterwatch.training.bof.model import HeatModel
from sinterwatch.training.graph import Graph


def export_graph(model: HeatModel) -> bytes:
    """In double precision: a wide kernel's coefficients are large, and cancel."""
    graph, calibrator = Graph(np.float64), model.calibrator
    heats = graph.add("Unsqueeze", "features", np.array([1]))
    shifts = []
    for machine in model.machines:
        reduce = {"rbf": "ReduceSumSquare", "laplacian": "ReduceL1"}[machine.kernel]
        distances = graph.add(reduce, graph.add("Sub", heats, machine.basis_), axes=[2], keepdims=0)
        kernel = graph.add("Exp", graph.add("Mul", distances, np.array(-machine.gamma_)))
        dual = -calibrator.slope * machine.dual_coef_.mean(axis=1, keepdims=True)
        shifts.append(graph.add("MatMul", kernel, dual))
    below_thresholds = graph.add("Sigmoid", graph.add("Sum", calibrator.cuts, *shifts))
    graph.add("Gemm", below_thresholds, *calibrator.readout(), output="answers")
    inputs = {"features": [None, len(model.encoder.names)]}
    return graph.model(inputs, ["answers"]).SerializeToString()
