"""A state folder as a long run leaves it, written faster than a daemon could."""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from sinterwatch.archive.paths import place_of
from sinterwatch.archive.sketch import sketch
from sinterwatch.archive.store import NOTE_SUFFIX, Note
from sinterwatch.frames.files import write_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.labels.store import Labels
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Verdict
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.health import HEALTHY
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder

CAMERA = "strand1"
PERIOD = timedelta(seconds=39)  # 800,000 pallets a year
STATES = ("normal", "under", "over")
SENDER = {"instance": "bench", "origin": "simulated"}
PALLETS_A_HEAT = 40  # and an alarm's event, and a person's action
VALID = timedelta(seconds=180)
ADD = "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
# Filling in a form is several times faster than dumping each verdict.
OWN_FIELDS = (
    '{"id":"%s","time":"%s","frame_time":"%s","valid_until":"%s",'
    '"signals":{"speed":%.4f,"burn_through":%.1f}}'
)


def write_history(state_dir: Path, verdicts: int, frames: int, labels: int) -> list[str]:
    """Verdicts up to now, with frames for the last of them. Gives the ids of those."""
    state_dir.mkdir(parents=True)
    journal = Journal(state_dir, JournalSettings(reserve_megabytes=0))
    # Only to fill it quickly: the daemon opens it with its own settings.
    journal.database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
    archived, start = [], utc_now() - verdicts * PERIOD
    for number, (frame, columns, form) in zip(range(verdicts), itertools.cycle(_pallets())):
        verdict_id, time = os.urandom(16).hex(), start + number * PERIOD
        signals = 2.2 + number % 500 / 2000, 80 + number % 70 / 10
        message = form % (verdict_id, *[time.isoformat()] * 2, (time + VALID).isoformat(), *signals)
        journal.database.execute(ADD, (verdict_id, CAMERA, time.timestamp(), *columns, message))
        if number % PALLETS_A_HEAT == 0:
            _add_other_rows(journal, Verdict.model_validate_json(message), str(number))
        if number % 10_000 == 0:
            journal.commit()
        if number >= verdicts - frames:
            archived.append((frame, Verdict.model_validate_json(message)))
    journal.commit()
    journal.close()
    _write_archive(state_dir, archived)
    store = Labels(state_dir)
    for _, verdict in archived[:: frames // labels]:
        store.add(verdict.id, verdict.state, user="bench")
    return [verdict.id for _, verdict in archived]


def _pallets() -> Iterator[tuple[Frame, tuple[object, ...], str]]:
    """A few real 1024x768 faces, each with its columns in the journal and its message's form."""
    judge = VerdictBuilder(
        "bench", "simulated", WatchSettings(face=DEFAULT_FACE), None, 180, CAMERA
    )
    random = np.random.default_rng(0)
    for frame, state, _ in labelled_faces(40, 0):
        sure = random.uniform(0.4, 1)
        chances = dict.fromkeys(STATES, (1 - sure) / 2) | {state: sure}
        fields = {"state": state, "likeliest": state, "confidence": sure, "probabilities": chances}
        fields |= {"quality": "good", "reason": None, "model": "bench"}
        verdict = judge.verdict(frame, HEALTHY, 39).model_copy(update=fields)
        fixed = verdict.model_dump_json(exclude=set(json.loads(OWN_FIELDS % (0, 0, 0, 0, 0, 0))))
        columns = state, "good", verdict.red_layer.thickness, verdict.red_layer.peak_celsius
        yield frame, columns, f"{OWN_FIELDS[:-1]},{fixed[1:]}"


def _add_other_rows(journal: Journal, verdict: Verdict, heat_id: str) -> None:
    time = verdict.time.timestamp()
    event = Event(
        alarm=f"{CAMERA}/abnormal",
        event="raised",
        previous="normal",
        state="unacknowledged",
        active=True,
        acknowledged=False,
        occurrence=1,
        priority="high",
        message="The strand is under-sintered on 5 of the last 7 pallets.",
        response="Slow the strand.",
        evidence={"verdict": verdict.id},
        since=verdict.time,
        time=verdict.time,
        **SENDER,
    )
    journal.add_event(event, event.model_dump_json())
    chances = {"within_10": 0.4, "within_15": 0.6, "too_cold": 0.3, "too_hot": 0.1}
    result = HeatResult(
        heat_id=heat_id,
        converter="1",
        labels={name: chance > 0.5 for name, chance in chances.items()},
        probabilities=chances,
        expected_error_celsius=-5,
        no_skill=[],
        quality="good",
        missing=[],
        out_of_range=[],
        model="bench",
        **SENDER,
    )
    heat = "INSERT INTO heats VALUES (NULL, '1', ?, 1, ?, 1, '{}', 1650, ?, NULL)"
    journal.write(heat, heat_id, time, result.model_dump_json())
    outcome = "INSERT INTO outcomes VALUES (NULL, '1', ?, ?, 1, 1644, last_insert_rowid())"
    journal.write(outcome, heat_id, time)
    journal.write("INSERT INTO actions VALUES (NULL, ?, 'shift-a', 'acknowledge', '')", time)


def _write_archive(state_dir: Path, archived: list[tuple[Frame, Verdict]]) -> None:
    """Equal frames are links to one file, or this would take 30 GB."""
    random = np.random.default_rng(0)
    written: dict[int, tuple[Path, np.ndarray]] = {}
    for frame, verdict in archived:
        path = state_dir / "archive" / place_of(CAMERA, verdict.time, verdict.id)
        path.parent.mkdir(parents=True, exist_ok=True)
        if id(frame) in written:
            os.link(written[id(frame)][0], path)
        else:
            write_frame(replace(frame, time=verdict.time), path)
            written[id(frame)] = path, sketch(frame, DEFAULT_FACE)
        varied = random.normal(written[id(frame)][1], 20).tolist()
        note = Note(camera=CAMERA, time=verdict.time, pinned=False, verdict=verdict, sketch=varied)
        path.with_suffix(NOTE_SUFFIX).write_text(note.model_dump_json())
