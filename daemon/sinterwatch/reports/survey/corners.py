"""Propose the face's corners from key frames, in an upright picture.

The red layer is the uppermost hot band, and its ends are the walls. The grate and the top of the
bed are straight edges below and above it. They move from pallet to pallet, but their slopes and
the distance between them stay the same, so even a faint edge adds up over the frames.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sinterwatch.sinter.settings import WHOLE_PICTURE, Corners, check_corners

MAX_WIDTH = 256  # pixels at which pictures are searched
LUMP_WIDTH = 15  # flames and lumps are narrower
STRETCHES = 6  # along an edge, in each of which it may be a step up or a step down
TILTS = np.arange(-6, 6.1, 0.5)  # rows by which an edge's end may leave the red layer's direction
# As shares of the face's width:
BED_DEPTHS = 0.1, 0.36
USUAL_DEPTH = 0.21
MAX_LAYER_HEIGHT = 0.14  # of its hottest line above the grate
# Of two edges that are as clear, the nearer to the red layer is the face's.
COST_BELOW, COST_ABOVE = 7.0, 2.0
CLEAR_EDGE = 1.5  # as a multiple of the roughness around it
DEPTH_COST = 1.0  # for a bed that is e times deeper or shallower than usual
TILT_COST = 0.02  # for each row by which the two edges are not parallel
MAX_TOP_GLOW, GLOW_COST = 0.12, 5.0  # as a share of the red layer's heat


class _LayerLine(NamedTuple):
    left: float
    right: float
    slope: float
    row: float  # at the picture's left edge


def propose_corners(pictures: Sequence[np.ndarray]) -> Corners | None:
    """Each picture is (height, width), in values that rise with heat. None if they show no face."""
    aspect = pictures[0].shape[1] / pictures[0].shape[0]
    if aspect >= 1 / BED_DEPTHS[1]:  # a strip, already cut to the face
        return WHOLE_PICTURE
    across = min(pictures[0].shape[1], MAX_WIDTH)
    size = across, max(round(across / aspect), 2)
    heats = [_heat(picture, size) for picture in pictures]
    found = [(heat, layer) for heat in heats if (layer := _red_layer(heat))]
    if 2 * len(found) <= len(pictures):
        return None
    left, right, slope, _ = np.median([layer for _, layer in found], axis=0)
    width, middle = right - left, (left + right) / 2
    above, below = round(BED_DEPTHS[1] * width), round(MAX_LAYER_HEIGHT * width)
    offsets = np.arange(-above, below + 1)
    layer_rows = np.array([layer.row + layer.slope * middle for _, layer in found])
    columns = np.arange(left + 0.04 * width, right - 0.04 * width)
    edges = np.array(
        [
            _edge_scores(heat, columns, row + offsets, slope, above)
            for (heat, _), row in zip(found, layer_rows, strict=True)
        ]
    )
    edges -= np.maximum(COST_BELOW * offsets, -COST_ABOVE * offsets) / width
    depths = range(round(BED_DEPTHS[0] * width), above + 1)
    _, depth, top_tilt, grate_tilt, grates = max(
        (_best_pair(edges, above, depth) for depth in depths),
        key=lambda pair: pair[0] - DEPTH_COST * np.log(pair[1] / width / USUAL_DEPTH) ** 2,
    )

    grate = np.median(layer_rows + grates) + 1  # a step lies at the lower edge of its row
    top_rise, grate_rise = slope * width / 2 + TILTS[[top_tilt, grate_tilt]]
    lean = slope * depth  # the walls stand at right angles to the grate
    corners = [
        (left + lean, grate - depth - top_rise),
        (right + lean, grate - depth + top_rise),
        (right, grate + grate_rise),
        (left, grate - grate_rise),
    ]
    a, b, c, d = ((x, y) for x, y in np.divide(corners, size).clip(0, 1).round(3).tolist())
    try:
        return check_corners((a, b, c, d))
    except ValueError:
        return None


def _heat(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """From 0 for the coldest to 1."""
    small = cv2.resize(picture.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray((small - small.min()) / (np.ptp(small) + 1e-9))


def _red_layer(heat: np.ndarray) -> _LayerLine | None:
    smooth = cv2.blur(_without_lumps(heat), (1, 3))
    peaks = smooth.max(axis=0)
    min_width = max(len(peaks) / 5, 2 * LUMP_WIDTH)
    hot = np.flatnonzero(peaks > 0.6 * np.quantile(peaks, 0.75))
    if len(hot) < min_width:
        return None
    # The emptied grate glows too, but lower in the picture.
    crests = (smooth > 0.75 * peaks) & (smooth >= cv2.dilate(smooth, np.ones((7, 1))))
    rows = crests.argmax(axis=0)[hot]
    slope, row = _robust_line(hot[::3], rows[::3])
    if np.median(abs(rows - row - slope * hot)) > 0.02 * len(hot):
        return None
    columns = np.arange(len(peaks))
    along = _sample(heat, columns, row + slope * columns + np.arange(-4, 2)[:, None]).mean(axis=0)
    # The stretch in which the line is hot, whatever cold gaps it has.
    excess = np.cumsum([0, *(along - (np.median(along[hot]) + along.min()) / 2)])
    right = int((excess - np.minimum.accumulate(excess)).argmax())
    left = int(excess[: right + 1].argmin())
    return _LayerLine(left, right, slope, row) if right - left >= min_width else None


# SciPy has both of these, but importing it would double the start-up time of every survey.
def _without_lumps(heat: np.ndarray) -> np.ndarray:
    """A median filter along the rows."""
    half = LUMP_WIDTH // 2
    padded = np.pad(heat, ((0, 0), (half, half)), "symmetric")
    return np.sort(sliding_window_view(padded, LUMP_WIDTH, axis=1))[..., half].copy()


def _robust_line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Slope and intercept by Siegel's repeated medians. No two `x` are equal."""
    others = ~np.eye(len(x), dtype=bool)
    slopes = (y[:, None] - y)[others] / (x[:, None] - x)[others]
    slope = float(np.median(np.median(slopes.reshape(len(x), -1), axis=1)))
    return slope, float(np.median(y - slope * x))


def _edge_scores(
    heat: np.ndarray, columns: np.ndarray, rows: np.ndarray, slope: float, layer: int
) -> np.ndarray:
    """(tilts, rows) how well each line would do as the top, above row `layer`, or as the grate."""
    scores = _straight_edges(heat, columns, rows, slope)
    # Past a point, a clearer edge is no likelier to be the bed's: the hood has clear ones too.
    scores[:, :layer] = CLEAR_EDGE * np.tanh(scores[:, :layer] / CLEAR_EDGE)
    # The top of the bed is cool, where the red layer's own upper edge is not.
    glow = _sample(heat, columns, rows[:, None] + slope * (columns - columns.mean())).mean(axis=1)
    scores[:, :layer] -= GLOW_COST * (glow[:layer] / (glow[layer] + 1e-9) - MAX_TOP_GLOW).clip(0)
    return scores


def _straight_edges(
    heat: np.ndarray, columns: np.ndarray, rows: np.ndarray, slope: float
) -> np.ndarray:
    """(tilts, rows) how clearly a straight edge runs through each row of the middle column."""
    # The logarithm makes a step between two cool surfaces count beside one next to the red layer.
    steps = np.diff(np.log(heat + 0.05), axis=0)
    sharp = steps - cv2.blur(steps, (1, 7))
    # Against the roughness around it, a faint edge on a smooth surface is as good as a strong one.
    sharp /= np.sqrt(cv2.blur(sharp**2, (LUMP_WIDTH, 7))) + 1e-3
    across = columns - columns.mean()
    scores = []
    for tilt in TILTS:
        lines = _sample(sharp, columns, rows[:, None] + (slope + tilt / across[-1]) * across)
        stretches = cv2.resize(lines, (STRETCHES, len(rows)), interpolation=cv2.INTER_AREA)
        # The root favours an edge from wall to wall over a shorter one, such as the hood's.
        scores.append(np.sqrt(abs(stretches)).mean(axis=1) ** 2)
    return np.array(scores)


def _best_pair(edges: np.ndarray, layer: int, depth: int) -> tuple[float, int, int, int, list[int]]:
    """For edges `depth` apart: the score, the depth, both tilts, and each frame's grate.

    `edges` is (frames, tilts, rows), and the red layer is in row `layer`.
    """
    grates = np.arange(layer, min(edges.shape[2], layer + round(0.7 * depth)))
    pairs = edges[:, :, None, grates - depth] + edges[:, None, :, grates]
    scores = pairs.max(axis=3).mean(axis=0) - TILT_COST * abs(TILTS[:, None] - TILTS)
    top, grate = np.unravel_index(scores.argmax(), scores.shape)
    return scores.max(), depth, int(top), int(grate), pairs[:, top, grate].argmax(axis=1).tolist()


def _sample(picture: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Zero outside the picture."""
    x, y = (each.astype(np.float32) for each in np.broadcast_arrays(columns, rows))
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR)
