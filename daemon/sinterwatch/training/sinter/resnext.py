"""ResNeXt-50 32x4d as an ONNX graph, written straight from its weights."""

import numpy as np
import onnx

from sinterwatch.sinter.manifest import Cut, Pooling
from sinterwatch.sinter.preprocess import InputSpec
from sinterwatch.training.graph import Graph
from sinterwatch.training.sinter.weights import Weights

BLOCKS = {1: 3, 2: 4, 3: 6, 4: 3}
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])
BATCH_NORM_EPSILON = 1e-5

BANDS, PROFILE_ROWS = 4, 16
PROFILES: tuple[Pooling, ...] = ("bands", "peaks")
SKETCH_CELLS = 16  # along each side
SKETCH_WIDTH = 2 * SKETCH_CELLS**2
MIN_SLOPE = 0.001  # of the span, a pixel; fainter ones are mostly noise


def build_network(
    weights: Weights, spec: InputSpec, cut: Cut, group_width: int = 1
) -> onnx.ModelProto:
    """Map `network_inputs` to `sketch`, and to `features`, whose parts `feature_blocks` gives.

    Groups of fewer than `group_width` channels are merged, with zeros between them. The result is
    the same, and int8 kernels run faster on wide groups.
    """
    width, height = spec.size
    graph = Graph()
    inputs = ["picture", "surroundings"] if spec.follow_face else ["picture"]
    sketch = _sketch(graph, inputs[-1], width, height)
    blocks = [_pool(graph, "picture", height, p, PROFILE_ROWS) for p in PROFILES if cut.profile]
    flow = _stem(graph, weights, spec.channels)
    for stage in range(1, cut.stages[-1] + 1):
        for block in range(BLOCKS[stage]):
            stride = 2 if block == 0 and stage > 1 else 1
            flow = _bottleneck(graph, weights, f"layer{stage}.{block}", flow, stride, group_width)
        if stage in cut.stages:
            rows = -(-height // 2 ** (stage + 1))
            blocks += [_pool(graph, flow, rows, pooling, BANDS) for pooling in cut.pooling]
    features = graph.add("Concat", *blocks, axis=1, output="features")
    return graph.model(dict.fromkeys(inputs, (1, spec.channels, height, width)), [sketch, features])


def feature_blocks(cut: Cut) -> list[int]:
    """The widths of the features' parts: the profiles, then each stage in each pooling."""
    stages = [128 * 2**stage * BANDS for stage in cut.stages for _ in cut.pooling]
    return [PROFILE_ROWS for _ in PROFILES if cut.profile] + stages


def _pool(graph: Graph, flow: str, height: int, pooling: Pooling, bands: int) -> str:
    """(1, channels * bands)."""
    rows = graph.add(
        "ReduceMax" if pooling == "peaks" else "ReduceMean", flow, axes=[3], keepdims=0
    )
    return graph.add("Flatten", graph.add("MatMul", rows, band_shares(height, pooling, bands)))


def band_shares(height: int, pooling: Pooling, bands: int) -> np.ndarray:
    """(height, bands). In global pooling, every band is the mean of the whole map."""
    if pooling == "global":
        return _averages(height, 1).repeat(bands, 1)
    return _averages(height, bands)


def _sketch(graph: Graph, picture: str, width: int, height: int) -> str:
    """Which way the picture slopes in each cell: where its edges are, however hot they are."""
    grey = graph.add("ReduceMean", picture, axes=[1])
    across = graph.add("MatMul", grey, _slopes(width).T)
    down = graph.add("MatMul", _slopes(height), grey)
    slopes = graph.add("Concat", across, down, axis=1)
    steepness = graph.add("ReduceSumSquare", slopes, axes=[1])
    steepness = graph.add("Sqrt", graph.add("Sum", steepness, np.array(MIN_SLOPE**2)))
    cells = graph.add("MatMul", graph.add("Div", slopes, steepness), _averages(width, SKETCH_CELLS))
    cells = graph.add("MatMul", _averages(height, SKETCH_CELLS).T, cells)
    return graph.add("Flatten", cells, output="sketch")


def _stem(graph: Graph, weights: Weights, channels: int) -> str:
    kernel, bias = fold(weights, "conv1", "bn1")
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
        fold(weights, f"{name}.conv{n}", f"{name}.bn{n}") for n in (1, 2, 3)
    )
    kernel = _merge_groups(kernel, group_width)
    groups = len(kernel) // kernel.shape[1]
    flow = graph.add("Relu", _convolve(graph, source, *narrow))
    flow = graph.add("Relu", _convolve(graph, flow, kernel, bias, stride, groups))
    flow = _convolve(graph, flow, *widen)
    if f"{name}.downsample.0.weight" in weights:
        shortcut = fold(weights, f"{name}.downsample.0", f"{name}.downsample.1")
        source = _convolve(graph, source, *shortcut, stride)
    return graph.add("Relu", graph.add("Add", flow, source))


def _convolve(
    graph: Graph, flow: str, kernel: np.ndarray, bias: np.ndarray, stride: int = 1, groups: int = 1
) -> str:
    pads = [kernel.shape[-1] // 2] * 4
    return graph.add("Conv", flow, kernel, bias, strides=[stride] * 2, pads=pads, group=groups)


def fold(weights: Weights, convolution: str, norm: str) -> tuple[np.ndarray, np.ndarray]:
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
