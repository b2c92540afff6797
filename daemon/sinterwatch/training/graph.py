"""A small builder of ONNX graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSETS = {"": 17, "ai.onnx.ml": 3, "com.microsoft": 1}
IR_VERSION = 8


class Graph:
    """Names come from a counter, so the same model always gives the same bytes."""

    def __init__(self, floats: type[np.floating] = np.float32) -> None:
        self._floats = np.dtype(floats)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **fields: Any) -> str:
        """Append a node and return the name of its result. Arrays become constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output or name], name, **fields))
        return output or name

    def top_indices(self, values: str, count: int) -> str:
        """The columns of each row's largest values. `add` cannot, as TopK has two results."""
        name = self.add("TopK", values, np.array([count]))
        self.nodes[-1].output.append(indices := f"{name}_indices")
        return indices

    def model(
        self, inputs: Mapping[str, Sequence[int | None]], outputs: Sequence[str]
    ) -> onnx.ModelProto:
        floats = helper.np_dtype_to_tensor_dtype(self._floats)
        graph = helper.make_graph(
            self.nodes,
            "sinterwatch",
            [helper.make_tensor_value_info(n, floats, inputs[n]) for n in inputs],
            [helper.make_tensor_value_info(n, floats, [None, None]) for n in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self.constants)}"
        if array.dtype.kind == "f":
            array = array.astype(self._floats)
        self.constants.append(numpy_helper.from_array(array, name))
        return name
