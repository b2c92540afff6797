"""The fitted model as an ONNX graph, from features to answers."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sinterwatch.training.bof.model import HeatModel

_OPSET, _IR_VERSION = 18, 9


def export_graph(model: HeatModel) -> bytes:
    """In double precision: a wide kernel's coefficients are large, and cancel."""
    matrix, offset = model.calibrator.readout()
    constants = {
        "cuts": model.calibrator.cuts,
        "readout": matrix,
        "readout_offset": offset,
        "heat_axis": np.array([1]),
        "feature_axis": np.array([2]),
    }
    steps = [("Unsqueeze", ["features", "heat_axis"], "heats")]
    for name, machine in zip(model.names, model.machines, strict=True):
        constants |= {
            f"{name}_basis": machine.basis_,
            f"{name}_minus_gamma": np.array(-machine.gamma_),
            f"{name}_dual": -model.calibrator.slope
            * machine.dual_coef_.mean(axis=1, keepdims=True),
        }
        distance = {"rbf": "ReduceSumSquare", "laplacian": "ReduceL1"}[machine.kernel]
        steps += [
            ("Sub", ["heats", f"{name}_basis"], f"{name}_gaps"),
            (distance, [f"{name}_gaps", "feature_axis"], f"{name}_distances"),
            ("Mul", [f"{name}_distances", f"{name}_minus_gamma"], f"{name}_exponents"),
            ("Exp", [f"{name}_exponents"], f"{name}_kernel"),
            ("MatMul", [f"{name}_kernel", f"{name}_dual"], f"{name}_shift"),
        ]
    steps += [
        ("Sum", ["cuts", *(f"{name}_shift" for name in model.names)], "logits"),
        ("Sigmoid", ["logits"], "below_thresholds"),
        ("Gemm", ["below_thresholds", "readout", "readout_offset"], "answers"),
    ]
    nodes = [
        helper.make_node(op, inputs, [output], keepdims=0 if op.startswith("Reduce") else None)
        for op, inputs, output in steps
    ]
    width = len(model.encoder.names)
    graph = helper.make_graph(
        nodes,
        "heats",
        [helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["n", width])],
        [helper.make_tensor_value_info("answers", TensorProto.DOUBLE, ["n", len(offset)])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION
    ).SerializeToString()
