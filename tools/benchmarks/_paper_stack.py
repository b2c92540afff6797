"""The sinter paper's network, a whole ResNeXt-50 32x4d at 224x224, in the usual runtimes."""

import sys
from collections.abc import Callable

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

Runtime = Callable[[np.ndarray], np.ndarray]


class TorchResNeXt:
    """PyTorch in eager mode, with the operations that torchvision's model runs."""

    def __init__(self, weights: Weights, layout: torch.memory_format) -> None:
        self._layout = layout
        self._weights = {name: torch.tensor(array) for name, array in weights.items()}
        for name, tensor in self._weights.items():
            if tensor.ndim == 4:
                self._weights[name] = tensor.contiguous(memory_format=layout)

    @torch.inference_mode()
    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """From (frames, 1 or 3, height, width), between 0 and 1, to (frames, 2048)."""
        centred = pictures - resnext.IMAGENET_MEAN[:, None, None]
        scaled = (centred / resnext.IMAGENET_DEVIATION[:, None, None]).astype(np.float32)
        flow = torch.from_numpy(scaled).contiguous(memory_format=self._layout)
        flow = functional.max_pool2d(self._layer(flow, "conv1", "bn1", 2).relu_(), 3, 2, 1)
        for stage, blocks in resnext.BLOCKS.items():
            for block in range(blocks):
                stride = 2 if block == 0 and stage > 1 else 1
                flow = self._bottleneck(flow, f"layer{stage}.{block}", stride)
        return flow.mean(dim=(2, 3)).numpy()

    def _bottleneck(self, source: torch.Tensor, name: str, stride: int) -> torch.Tensor:
        flow = self._layer(source, f"{name}.conv1", f"{name}.bn1").relu_()
        flow = self._layer(flow, f"{name}.conv2", f"{name}.bn2", stride).relu_()
        flow = self._layer(flow, f"{name}.conv3", f"{name}.bn3")
        if name.endswith(".0"):
            source = self._layer(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return flow.add_(source).relu_()

    def _layer(self, flow: torch.Tensor, conv: str, norm: str, stride: int = 1) -> torch.Tensor:
        kernel = self._weights[f"{conv}.weight"]
        groups = flow.shape[1] // kernel.shape[1]
        flow = functional.conv2d(flow, kernel, None, stride, kernel.shape[-1] // 2, 1, groups)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(flow, *(self._weights[f"{norm}.{part}"] for part in parts))


def in_pytorch(weights: Weights) -> list[Runtime]:
    """In both memory layouts: which is faster depends on the processor."""
    layouts = (torch.contiguous_format, torch.channels_last)
    return [TorchResNeXt(weights, layout) for layout in layouts]


def in_onnxruntime(weights: Weights, spec: InputSpec) -> Runtime:
    session = open_session(_network_alone(weights, spec, 1).SerializeToString())
    return lambda picture: session.run(None, {"picture": picture})[0]


def in_openvino(weights: Weights, spec: InputSpec, picture: np.ndarray) -> list[Runtime]:
    """In the processor's own float type, and in int8 with groups as they are and merged."""
    # Importing OpenVINO reports usage to its maker, unless this module cannot be imported.
    sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    plain = core.read_model(_network_alone(weights, spec, 1).SerializeToString())
    floats = core.compile_model(plain, "CPU", {"INFERENCE_NUM_THREADS": 1})
    runtimes = [lambda picture: floats(picture)[0]]
    for group_width in (1, GROUP_WIDTH):
        graph = quantise(_network_alone(weights, spec, group_width), [{"picture": picture}])
        model = core.read_model(graph.SerializeToString())
        compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
        layers = [node.get_rt_info() for node in compiled.get_runtime_model().get_ops()]
        convolutions = [each for each in layers if each["layerType"].value == "Convolution"]
        assert all(each["runtimePrecision"].value in ("u8", "i8") for each in convolutions)
        runtimes.append(lambda picture, compiled=compiled: compiled(picture)[0])
    return runtimes


def _network_alone(weights: Weights, spec: InputSpec, group_width: int) -> onnx.ModelProto:
    model = resnext.build_network(weights, spec, CUT, group_width)
    return onnx.utils.Extractor(model).extract_model(["picture"], ["features"])
