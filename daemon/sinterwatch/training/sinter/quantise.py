"""The network in 8-bit integers."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

GROUP_WIDTH = 16  # the narrowest that int8 kernels run well


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[dict[str, np.ndarray]]) -> None:
        self._feeds = iter(inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(network: onnx.ModelProto, inputs: Iterable[dict[str, np.ndarray]]) -> onnx.ModelProto:
    """`inputs` show what range each layer must cover."""
    # The quantiser advises, through the root logger, a step that this graph does not need.
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "network.onnx"
            quantization.quantize_static(
                network,
                path,
                _Inputs(inputs),
                op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # or sums saturate on processors without VNNI
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
