"""The frames to label next. Only a bounded sample is ranked, so a full archive is no slower."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from sinterwatch.archive.sketch import SKETCH_LENGTH
from sinterwatch.archive.store import IDS, IN_USE, id_list
from sinterwatch.labels.order import Candidates, Reason, order
from sinterwatch.labels.store import Labels

# Each query takes the camera, a list of ids, and whether the camera is live.
LISTED = IDS.replace("?", "?2")
USABLE = f"sketch NOTNULL AND {IN_USE} AND NOT (simulated AND ?3)"
AMONG = f"SELECT id, sketch FROM frames WHERE id IN {LISTED} AND {USABLE}"
OPEN = f"""
    SELECT seq FROM frames WHERE camera = ?1 AND {USABLE} AND NOT spoiled AND id NOT IN {LISTED}
"""
# Ids are random, so the first in their order are a fair sample, and the same one each time.
CANDIDATES = f"""
    SELECT id, doubt, unfamiliar, sketch FROM frames WHERE seq IN (
        SELECT * FROM ({OPEN} ORDER BY id LIMIT 1000)
        UNION SELECT * FROM ({OPEN} AND doubt > 0 ORDER BY doubt DESC LIMIT 200)
        UNION SELECT * FROM ({OPEN} AND unfamiliar ORDER BY id LIMIT 100)
    )
    ORDER BY id
"""
LATEST_LABELS = 200
OLDER_LABELS = 200


class Suggestion(NamedTuple):
    id: str
    reason: Reason


def suggest(
    labels: Labels,
    camera: str,
    count: int = 1,
    *,
    live: bool = False,
    without: Collection[str] = (),
) -> list[Suggestion]:
    """Skipped frames come last, and none comes once it is labelled, or if it is in `without`.

    Simulated frames are left out if the camera is `live`, even before its first real frame.
    """
    current, skipped = labels.current(camera), labels.skipped(camera)
    labelled = list(current)

    def select(query: str, ids: list[str]) -> list[Any]:
        return labels.archive.index.run(query, camera, id_list(ids), live)

    rows = select(CANDIDATES, [*labelled, *skipped, *without])
    candidates = Candidates(
        sketches=stack_sketches([row[3] for row in rows]),
        doubt=np.array([row[1] for row in rows], float),
        unfamiliar=np.array([row[2] for row in rows], bool),
    )
    older = labelled[:-LATEST_LABELS]
    weighed = older[:: len(older) // OLDER_LABELS + 1] + labelled[-LATEST_LABELS:]
    known = select(AMONG, weighed)
    chosen = order(
        candidates,
        labelled=stack_sketches([sketch for _, sketch in known]),
        classes=np.array([current[frame].name for frame, _ in known]),
        turn=len(labelled) + len(skipped),
        count=count,
    )
    suggestions = [Suggestion(rows[place][0], reason) for place, reason in chosen]
    if len(suggestions) < count:
        kept = {frame for frame, _ in select(AMONG, skipped)} - set(without)
        suggestions += [Suggestion(frame, "varied") for frame in skipped if frame in kept]
    return suggestions[:count]


def stack_sketches(sketches: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(sketches), np.float32).reshape(-1, SKETCH_LENGTH).astype(float)
