"""Finding wrong labels: those that the model, or the labels of similar frames, disagree with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from sinterwatch.archive.store import IDS, IN_USE, id_list
from sinterwatch.labels.order import distances
from sinterwatch.labels.queue import stack_sketches
from sinterwatch.labels.store import Label, Labels

LABELLED = f"""
    SELECT id, likeliest, confidence, sketch FROM frames
    WHERE camera = ?1 AND id IN {IDS.replace("?", "?2")} AND {IN_USE} ORDER BY time DESC
"""
NEIGHBOURS = 5
EXAMPLES_PER_CLASS = 100


class Objection(NamedTuple):
    source: Literal["model", "neighbours"]
    name: str  # the class that it takes the frame for
    strength: float  # the model's confidence, or the share of the neighbours


class Reviewed(NamedTuple):
    id: str
    label: Label
    objection: Objection | None


def review(labels: Labels, camera: str) -> list[Reviewed]:
    """Every labelled frame, the newest first.

    The model's opinion is the one that it gave before it could train on the frame. A frame from
    before the first model has none, so its most similar labelled frames are asked.
    """
    current = labels.current(camera)
    rows = labels.archive.index.run(LABELLED, camera, id_list(current))
    sketched = [row for row in rows if row[3]]
    unjudged = [place for place, row in enumerate(sketched) if row[1] is None]
    names = np.array([current[row[0]].name for row in sketched])
    votes = _neighbours_votes(stack_sketches([row[3] for row in sketched]), names, unjudged)
    opinions = {sketched[place][0]: vote for place, vote in zip(unjudged, votes, strict=True)}
    reviewed = []
    for frame, likeliest, confidence, _ in rows:
        label = current[frame]
        said = Objection("model", likeliest, confidence) if likeliest else opinions.get(frame)
        reviewed.append(Reviewed(frame, label, said if said and said.name != label.name else None))
    return reviewed


def _neighbours_votes(
    sketches: np.ndarray, names: np.ndarray, asked: Sequence[int]
) -> list[Objection | None]:
    """For each frame in `asked`, the class of most of its neighbours, if there is one."""
    if len(names) <= NEIGHBOURS or not asked:
        return [None] * len(asked)
    classes, numbers = np.unique(names, return_inverse=True)
    members = [np.flatnonzero(numbers == number) for number in range(len(classes))]
    examples = np.concatenate([each[:: len(each) // EXAMPLES_PER_CLASS + 1] for each in members])
    sketches = (sketches - sketches.mean(axis=0)).astype(np.float32)  # a full archive is large
    apart = distances(sketches[asked], sketches[examples])
    apart[np.equal.outer(asked, examples)] = np.inf
    nearest = numbers[examples[np.argpartition(apart, NEIGHBOURS - 1)[:, :NEIGHBOURS]]]
    shares = (nearest[..., None] == np.arange(len(classes))).mean(axis=1)
    return [
        Objection("neighbours", str(classes[best]), share) if share > 0.5 else None
        for best, share in zip(shares.argmax(axis=1), shares.max(axis=1).tolist(), strict=True)
    ]
