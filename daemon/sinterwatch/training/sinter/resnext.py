"""ResNeXt-50 32x4d as an ONNX graph, written straight from its weights."""

from collections.abc import Sequence

import numpy as np
import onnx

from sinterwatch.sinter.manifest import Cut
from sinterwatch.sinter.preprocess import Intake
from sinterwatch.training.graph import Graph
from sinterwatch.training.sinter.weights import Weights

BLOCKS = {1: 3, 2: 4, 3: 6, 4: 3}
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])
BATCH_NORM_EPSILON = 1e-5

BANDS = 4
SKETCH_CELLS = 16  # along each side
FAINTEST_SLOPE = 0.001  # of the span, a pixel; fainter ones are mostly noise


def build_network(
    weights: Weights, intake: Intake, cuts: Sequence[Cut], group_width: int = 1
) -> onnx.ModelProto:
    """Map `picture` to `sketch`, and to each cut's features: (1, channels * BANDS).

    Groups of fewer than `group_width` channels are merged, with zeros between them. The result is
    the same, and int8 kernels run faster on wide groups.
    """
    width, height = intake.size
    graph = Graph()
    outputs = [_sketch(graph, width, height)]
    flow = _stem(graph, weights, intake.channels)
    for stage in range(1, max(cut.stage for cut in cuts) + 1):
        for block in range(BLOCKS[stage]):
            stride = 2 if block == 0 and stage > 1 else 1
            flow = _bottleneck(graph, weights, f"layer{stage}.{block}", flow, stride, group_width)
        for name, reduce in {output_name(c): _across(c) for c in cuts if c.stage == stage}.items():
            rows = graph.add(reduce, flow, axes=[3], keepdims=0)
            bands = graph.add("MatMul", rows, _averages(-(-height // 2 ** (stage + 1)), BANDS))
            outputs.append(graph.add("Flatten", bands, output=name))
    return graph.model({"picture": [1, intake.channels, height, width]}, outputs)


def output_name(cut: Cut) -> str:
    """Global pooling shares the output of the bands, which the head then averages."""
    return f"stage{cut.stage}_{_across(cut)}"


def _across(cut: Cut) -> str:
    return "ReduceMax" if cut.pooling == "peaks" else "ReduceMean"


def _sketch(graph: Graph, width: int, height: int) -> str:
    """Which way the picture slopes in each cell: where its edges are, however hot they are."""
    grey = graph.add("ReduceMean", "picture", axes=[1])
    across = graph.add("MatMul", grey, _slopes(width).T)
    down = graph.add("MatMul", _slopes(height), grey)
    slopes = graph.add("Concat", across, down, axis=1)
    steepness = graph.add("ReduceSumSquare", slopes, axes=[1])
    steepness = graph.add("Sqrt", graph.add("Sum", steepness, np.array(FAINTEST_SLOPE**2)))
    cells = graph.add("MatMul", graph.add("Div", slopes, steepness), _averages(width, SKETCH_CELLS))
    cells = graph.add("MatMul", _averages(height, SKETCH_CELLS).T, cells)
    return graph.add("Flatten", cells, output="sketch")


def _stem(graph: Graph, weights: Weights, channels: int) -> str:
    kernel, bias = _fold(weights, "conv1", "bn1")
    kernel = kernel / IMAGENET_DEVIATION[:, None, None]
    mean = IMAGENET_MEAN
    if channels == 1:
        # Three equal planes need only one convolution, with the sum of their kernels. Only
        # the padding differs: it is grey, where the three means give it a faint tint.
        mean = IMAGENET_MEAN.mean(keepdims=True)
        bias = bias + kernel.sum(axis=(2, 3)) @ (mean - IMAGENET_MEAN)
        kernel = kernel.sum(axis=1, keepdims=True)
    centred = graph.add("Sub", "picture", mean[:, None, None])
    flow = graph.add("Relu", _convolve(graph, centred, kernel, bias, stride=2))
    return graph.add("MaxPool", flow, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def _bottleneck(
    graph: Graph, weights: Weights, name: str, source: str, stride: int, group_width: int
) -> str:
    narrow, (kernel, bias), widen = (
        _fold(weights, f"{name}.conv{n}", f"{name}.bn{n}") for n in (1, 2, 3)
    )
    kernel = _merge_groups(kernel, group_width)
    groups = len(kernel) // kernel.shape[1]
    flow = graph.add("Relu", _convolve(graph, source, *narrow))
    flow = graph.add("Relu", _convolve(graph, flow, kernel, bias, stride, groups))
    flow = _convolve(graph, flow, *widen)
    if f"{name}.downsample.0.weight" in weights:
        shortcut = _fold(weights, f"{name}.downsample.0", f"{name}.downsample.1")
        source = _convolve(graph, source, *shortcut, stride)
    return graph.add("Relu", graph.add("Add", flow, source))


def _convolve(
    graph: Graph, flow: str, kernel: np.ndarray, bias: np.ndarray, stride: int = 1, groups: int = 1
) -> str:
    pads = [kernel.shape[-1] // 2] * 4
    return graph.add("Conv", flow, kernel, bias, strides=[stride] * 2, pads=pads, group=groups)


def _fold(weights: Weights, convolution: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias of a convolution with its batch norm folded in."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
    kernel = weights[f"{convolution}.weight"] * gain[:, None, None, None]
    return kernel, weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]


def _merge_groups(kernel: np.ndarray, group_width: int) -> np.ndarray:
    channels, width = kernel.shape[:2]
    if width >= group_width:
        return kernel
    merged = np.zeros((channels, group_width // width, *kernel.shape[1:]), kernel.dtype)
    channel = np.arange(channels)
    merged[channel, channel % group_width // width] = kernel
    return merged.reshape(channels, group_width, *kernel.shape[2:])


def _slopes(length: int) -> np.ndarray:
    """The matrix that takes central differences down a column."""
    return np.asarray(np.gradient(np.eye(length), axis=0))


def _averages(length: int, parts: int) -> np.ndarray:
    """A (length, parts) matrix that averages equal stretches, which need not end on a cell."""
    return np.eye(parts).repeat(length, axis=0).reshape(length, parts, parts).sum(axis=1) / length
