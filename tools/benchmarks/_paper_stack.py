"""ResNeXt-50 32x4d, whole as in the sinter paper or cut, in the usual runtimes.

Each function gives a runtime in several forms, since the fastest depends on the processor.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
import torch
from torch.nn import functional

from sinterwatch.bundle.runtime import open_session
from sinterwatch.sinter.manifest import Cut
from sinterwatch.sinter.preprocess import InputSpec
from sinterwatch.training.sinter import resnext
from sinterwatch.training.sinter.quantise import GROUP_WIDTH, quantise
from sinterwatch.training.sinter.weights import Weights

CUT = Cut(stages=[4], size=(224, 224), pooling=["global"])

# From pictures (frames, 3, height, width), between 0 and 1, to the cut's pooled features.
Runtime = Callable[[np.ndarray], np.ndarray]


class TorchResNeXt(torch.nn.Module):
    """The operations of torchvision's model, with each batch norm folded into its convolution."""

    def __init__(self, weights: Weights, cut: Cut, layout: torch.memory_format) -> None:
        super().__init__()
        self._cut, self._layout = cut, layout
        self._convolutions = torch.nn.ModuleDict()
        for name in (key.removesuffix(".weight") for key in weights if weights[key].ndim == 4):
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            kernel, bias = map(torch.tensor, resnext.fold(weights, name, norm))
            parameters = torch.nn.ParameterList([kernel.contiguous(memory_format=layout), bias])
            self._convolutions[name.replace(".", "_")] = parameters
        self._mean, self._deviation = (
            torch.tensor(each[:, None, None], dtype=torch.float32)
            for each in (resnext.IMAGENET_MEAN, resnext.IMAGENET_DEVIATION)
        )

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        flow = ((pictures - self._mean) / self._deviation).contiguous(memory_format=self._layout)
        flow = functional.max_pool2d(self._convolve(flow, "conv1", 2).relu_(), 3, 2, 1)
        features = []
        for stage in range(1, self._cut.stages[-1] + 1):
            for block in range(resnext.BLOCKS[stage]):
                stride = 2 if block == 0 and stage > 1 else 1
                flow = self._bottleneck(flow, f"layer{stage}.{block}", stride)
            if stage in self._cut.stages:
                features += [self._pool(flow, pooling) for pooling in self._cut.pooling]
        return torch.cat(features, dim=1)

    def _bottleneck(self, source: torch.Tensor, name: str, stride: int) -> torch.Tensor:
        flow = self._convolve(source, f"{name}.conv1").relu_()
        flow = self._convolve(flow, f"{name}.conv2", stride, groups=32).relu_()
        flow = self._convolve(flow, f"{name}.conv3")
        if name.endswith(".0"):
            source = self._convolve(source, f"{name}.downsample.0", stride)
        return flow.add_(source).relu_()

    def _convolve(
        self, flow: torch.Tensor, name: str, stride: int = 1, groups: int = 1
    ) -> torch.Tensor:
        kernel, bias = self._convolutions[name.replace(".", "_")]
        return functional.conv2d(flow, kernel, bias, stride, int(kernel.shape[-1]) // 2, 1, groups)

    def _pool(self, flow: torch.Tensor, pooling: str) -> torch.Tensor:
        rows = flow.amax(dim=3) if pooling == "peaks" else flow.mean(dim=3)
        shares = resnext.band_shares(int(rows.shape[2]), pooling, resnext.BANDS)
        return (rows @ torch.as_tensor(shares, dtype=torch.float32)).flatten(1)


def in_pytorch(weights: Weights, cut: Cut) -> list[Runtime]:
    """Eager in both memory layouts, and compiled with frozen weights, during its first call."""
    layouts = (torch.contiguous_format, torch.channels_last)
    modules = [TorchResNeXt(weights, cut, layout).eval() for layout in layouts]
    modules.append(torch.compile(modules[-1], dynamic=False, options={"freezing": True}))

    @torch.inference_mode()
    def run(module: torch.nn.Module, pictures: np.ndarray) -> np.ndarray:
        return module(torch.from_numpy(pictures)).numpy()

    return [partial(run, module) for module in modules]


def onnx_graphs(weights: Weights, cut: Cut, picture: np.ndarray) -> dict[str, list[bytes]]:
    """By precision. Each has the network's groups as they are, and merged."""
    spec = InputSpec(unit="colour", size=cut.size, span=(0, 255))
    models = [
        onnx.utils.Extractor(resnext.build_network(weights, spec, cut, width)).extract_model(
            ["picture"], ["features"]
        )
        for width in (1, GROUP_WIDTH)
    ]
    floats = [model.SerializeToString() for model in models]
    integers = [quantise(model, [{"picture": picture}]).SerializeToString() for model in models]
    return {"fp32": floats, "int8": integers}


def in_onnxruntime(graph: bytes) -> Runtime:
    session = open_session(graph)
    return lambda picture: session.run(None, {"picture": picture})[0]


def in_openvino(graph: bytes, precision: str) -> Runtime:
    # Importing OpenVINO reports usage to its maker, unless this module cannot be imported.
    sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(graph), "CPU", options)
    layers = [node.get_rt_info() for node in compiled.get_runtime_model().get_ops()]
    used = {e["runtimePrecision"].value for e in layers if e["layerType"].value == "Convolution"}
    assert used <= {"fp32": {"f32"}, "int8": {"u8", "i8"}}[precision], used
    return lambda picture: compiled(picture)[0]
