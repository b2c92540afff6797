"""The charts that reports share, as SVG whose text the browser draws, in any script."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sinterwatch.reports.page import TEMPLATES, Figure


class Series(NamedTuple):
    name: str  # for the legend; may be empty
    x: ArrayLike
    y: ArrayLike
    style: Literal["line", "markers", "dots", "guide"] = "line"  # a guide does not widen the axes


def plot(
    series: Sequence[Series], x_label: str, y_label: str, caption: str, extent: Sequence[float] = ()
) -> Figure:
    """Both axes include `extent`."""
    arrays = [np.column_stack([each.x, each.y]).astype(float) for each in series]
    arrays = [points[np.isfinite(points).all(axis=1)] for points in arrays]
    data = np.vstack([xy for xy, each in zip(arrays, series, strict=True) if each.style != "guide"])
    x_ticks, y_ticks = (_ticks(np.append(values, extent)) for values in data.T)
    low, high = np.transpose([x_ticks[[0, -1]], y_ticks[[0, -1]]])
    shares = [(points - low) / (high - low) for points in arrays]
    curves = list(zip(series, shares, strict=True))
    return _figure("plot", caption, curves, x_ticks, y_ticks, x_label, y_label)


def confusion(
    counts: ArrayLike,
    classes: Sequence[str],
    caption: str = "A darker cell has a larger share of its true class.",
) -> Figure:
    """`counts` is (true, predicted)."""
    return _figure("confusion", caption, np.asarray(counts).tolist(), classes)


def calibration(curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Figure:
    """Each curve is (what came true as 0 or 1, its stated probability), in bins of equal count."""
    series = [Series("", [0, 1], [0, 1], "guide")]
    for name, (came_true, probability) in curves.items():
        truth, stated = np.asarray(came_true, float), np.asarray(probability, float)
        bins = np.array_split(np.argsort(stated), int(np.clip(len(stated) // 50, 1, 8)))
        x, y = ([values[rows].mean() for rows in bins] for values in (stated, truth))
        series.append(Series(name, x, y, "markers"))
    caption = "Points near the diagonal show that the probabilities are reliable."
    return plot(series, "predicted probability", "observed frequency", caption, extent=(0, 1))


def lines(series: Mapping[str, ArrayLike], x_label: str, y_label: str, caption: str) -> Figure:
    numbered = [Series(name, np.arange(np.size(y)) + 1, y) for name, y in series.items()]
    return plot(numbered, x_label, y_label, caption)


def bars(values: Mapping[str, float], label: str, caption: str) -> Figure:
    """No value may be negative."""
    return _figure("bars", caption, values, label)


def heat_map(
    values: ArrayLike,
    row_names: Sequence[str],
    column_names: Mapping[int, str],
    scale_label: str,
    caption: str,
) -> Figure:
    """`values` is (rows, columns), with NaN where nothing is known. Name only a few columns."""
    cells = np.asarray(values, float)
    ticks = _ticks(np.append(cells[np.isfinite(cells)], 0))
    shares = (cells - ticks[0]) / (ticks[-1] - ticks[0])
    return _figure("heat_map", caption, shares, row_names, column_names, ticks, scale_label)


def _ticks(values: np.ndarray) -> np.ndarray:
    """Round numbers that span the values in about five steps."""
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    if high - low < 1e-9:
        low, high = low - 0.5, high + 0.5
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= (high - low) / 6][0]
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)


def _figure(macro: str, caption: str, *arguments: object) -> Figure:
    svg = getattr(TEMPLATES.get_template("charts.svg").module, macro)(*arguments)
    return Figure(svg.encode(errors="replace"), caption, "image/svg+xml")
