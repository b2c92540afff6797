"""Learning where the face is, and where its burn front lies in each class."""

from collections import defaultdict

import numpy as np

from sinterwatch.sinter.layer_limits import (
    MARGIN,
    SHIFTS,
    Glow,
    LayerLimits,
    face_with_margins,
    find_face,
    front_height,
    glow_of,
    match_edges,
    straight_edges,
)
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.dataset import Dataset

MAX_FRAMES = 150
MIN_MEASURED_SHARE = 0.6
DIM = 0.8  # of the dimmest class's usual contrast
MIN_SHIFT = 6  # rows, an eighth of the bed
MIN_SPREAD = 0.025  # of the bed. A few frames of one afternoon vary less than a strand does.


def learn_layer_limits(dataset: Dataset, face: FaceSettings) -> LayerLimits | None:
    """None without corners, or where the frames show no face at a steady place."""
    if face.corners is None:
        return None
    classes, sample = np.unique(dataset.labels), []
    for name in classes:
        rows = np.flatnonzero(dataset.labels == name)
        count = min(len(rows), max(MAX_FRAMES // len(classes), 10))
        sample += [dataset.examples[row] for row in rows[np.arange(count) * len(rows) // count]]
    views = [face_with_margins(example.read(), face) for example in sample]
    edges, max_shift = _usual_place(views)

    heights, contrasts, glows = defaultdict(list), defaultdict(list), []
    for example, view in zip(sample, views, strict=True):
        strip = find_face(view, match_edges(view, edges), max_shift)
        if strip is not None and (height := front_height(strip, glow := glow_of(strip))):
            heights[example.label].append(height)
            contrasts[example.label].append(glow.peak - glow.floor)
            glows.append(glow)
    if len(glows) < MIN_MEASURED_SHARE * len(sample):
        return None
    fronts = {name: round(float(np.median(each)), 4) for name, each in heights.items()}
    offsets = np.concatenate([np.subtract(each, fronts[name]) for name, each in heights.items()])
    spread = float(np.quantile(abs(offsets), 0.9)) / 1.645  # a few wrong labels do not widen it
    return LayerLimits(
        edges=[round(value, 4) for value in edges.tolist()],
        max_shift=max_shift,
        glow=Glow(*np.median(glows, axis=0).round(1).tolist()),
        dim_contrast=round(DIM * min(float(np.median(each)) for each in contrasts.values()), 1),
        fronts=fronts,
        spread=max(round(spread, 4), MIN_SPREAD),
    )


def _usual_place(views: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """The face's straight edges, and how far a pallet's face may lie from them."""
    shifts = np.zeros(len(views), int)
    for _ in range(3):  # each pallet breaks at another place, which blurs a plain mean
        aligned = zip(map(straight_edges, views), shifts, strict=True)
        edges = np.mean([np.roll(each, -shift) for each, shift in aligned], axis=0)
        edges /= np.linalg.norm(edges) or 1
        shifts = SHIFTS[[match_edges(view, edges).argmax() for view in views]]
    return edges, int(np.clip(5 * np.median(abs(shifts)), MIN_SHIFT, MARGIN))
