"""Which frames are worth a person's time, judged from small sketches of their faces.

The most doubtful frames alone would all be alike, and the most distant alone would all be freaks.
So each pick is the frame that stands best for others that are still far from any label, and the
picks take turns at standing for the doubtful frames, the unfamiliar ones, and all of them.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Reason = Literal["doubtful", "unfamiliar", "varied"]

TURNS: tuple[Reason, ...] = ("doubtful", "unfamiliar", "doubtful", "varied")
VARIED_FIRST = 12  # labels, before their own doubt means anything
DOUBTFUL_SHARE = 0.2
MAX_CANDIDATES = 300  # the cost of a pick is the square of this
RIDGE = 0.3


@dataclass(frozen=True)
class Candidates:
    """Unlabelled frames, in random order."""

    sketches: np.ndarray  # (frames, SKETCH_LENGTH)
    doubt: np.ndarray  # (frames,) 1 less the model's margin; NaN where there was no model
    unfamiliar: np.ndarray  # (frames,) bool


def order(
    candidates: Candidates, labelled: np.ndarray, classes: np.ndarray, turn: int, count: int
) -> list[tuple[int, Reason]]:
    """The first `count` frames, given the sketches and classes of the labelled ones."""
    sketches = candidates.sketches
    if not len(sketches):
        return []
    to_labelled = distances(sketches, labelled)
    # No frame is further than this from any other, so it serves where there is no label yet.
    gap = to_labelled.min(axis=1, initial=np.linalg.norm(np.ptp(sketches, axis=0)))
    among: dict[Reason, np.ndarray] = {
        "doubtful": _doubtful(candidates, labelled, classes, to_labelled),
        "unfamiliar": candidates.unfamiliar,
        "varied": np.ones(len(sketches), bool),
    }
    unchosen = np.ones(len(sketches), bool)
    chosen: list[tuple[int, Reason]] = []
    for place in range(min(count, len(sketches))):
        preferences: tuple[Reason, ...] = (TURNS[(turn + place) % len(TURNS)], "doubtful", "varied")
        reason = next(reason for reason in preferences if (among[reason] & unchosen).any())
        rows = np.flatnonzero(among[reason] & unchosen)[:MAX_CANDIDATES]
        closed = np.maximum(gap[rows] - distances(sketches[rows], sketches[rows]), 0)
        pick = int(rows[closed.sum(axis=1).argmax()])
        chosen.append((pick, reason))
        unchosen[pick] = False
        gap = np.minimum(gap, distances(sketches, sketches[[pick]])[:, 0])
    return chosen


def _doubtful(
    candidates: Candidates, labelled: np.ndarray, classes: np.ndarray, to_labelled: np.ndarray
) -> np.ndarray:
    """The frames that the model doubted most, and those that the labels so far leave most open."""
    doubtful = _highest(candidates.doubt, candidates.doubt > 0)
    if len(labelled) >= VARIED_FIRST and len(set(classes)) > 1:
        # Kernel ridge regression on the sketches: unlike the model, it learns from each new label.
        between = distances(labelled, labelled)
        width = max(float(between.mean()), 1e-9)
        kernel = np.exp(-((between / width) ** 2)) + RIDGE * np.eye(len(labelled))
        weights = np.linalg.solve(kernel, classes[:, None] == np.unique(classes))
        scores = np.sort(np.exp(-((to_labelled / width) ** 2)) @ weights, axis=1)
        doubtful |= _highest(scores[:, -2] - scores[:, -1], np.ones(len(scores), bool))
    return doubtful


def _highest(values: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    if not eligible.any():
        return eligible
    return eligible & (values >= np.quantile(values[eligible], 1 - DOUBTFUL_SHARE))


def distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    squared = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    return np.sqrt(np.maximum(squared, 0))
