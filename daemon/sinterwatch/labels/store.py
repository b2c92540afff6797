"""What people say that the archived frames show. Labels have a file of their own."""

import threading
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from sinterwatch.archive.store import FrameArchive
from sinterwatch.disk.jsonl import JsonlLog, Record
from sinterwatch.disk.names import folder_name
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import Part, UtcTime
from sinterwatch.messages.sinter import UNKNOWN

LABELS_FILE = "labels.jsonl"
MAX_FOLDER_BYTES = 255


class LabelledSpan(NamedTuple):
    start: datetime
    end: datetime
    name: str


class Mark(Part):
    name: str | None = None  # none for a skip
    frames: list[str]
    start: UtcTime | None = None
    end: UtcTime | None = None


class Step(Record):
    """One thing that a person did. An undo takes back that person's latest step on the camera."""

    origin: str
    camera: str
    action: Literal["label", "range", "skip", "undo"]
    marks: list[Mark] = []  # noqa: RUF012  (pydantic copies it)

    @property
    def frames(self) -> list[str]:
        return [frame for mark in self.marks for frame in mark.frames]


class Label(NamedTuple):
    name: str
    camera: str
    time: datetime
    user: str
    origin: str
    ranged: bool  # from a time range, rather than from looking at this frame


class Relabelled(NamedTuple):
    changed: list[str]
    conflicts: list[str]  # left alone, because their labels had changed since the user looked


class LabelState:
    """The labels and skips that result from a sequence of steps."""

    def __init__(self) -> None:
        self.steps: list[Step] = []  # those not undone
        self.labels: dict[str, Label] = {}
        self.skipped: dict[str, str] = {}  # frame -> camera, the latest skip last

    def extend(self, steps: Sequence[Step]) -> None:
        unapplied, undone = len(self.steps), False
        for step in steps:
            if step.action != "undo":
                self.steps.append(step)
            elif (place := self.latest(step.camera, step.user)) is not None:
                del self.steps[place]
                undone = True
        if undone:
            unapplied, self.labels, self.skipped = 0, {}, {}
        for step in self.steps[unapplied:]:
            self._apply(step)

    def latest(self, camera: str, user: str) -> int | None:
        for place in reversed(range(len(self.steps))):
            if (self.steps[place].camera, self.steps[place].user) == (camera, user):
                return place
        return None

    def _apply(self, step: Step) -> None:
        ranged = step.action == "range"
        for mark in step.marks:
            if mark.name is None:
                for frame in mark.frames:
                    self.skipped.pop(frame, None)
                    self.skipped[frame] = step.camera
                continue
            label = Label(mark.name, step.camera, step.time, step.user, step.origin, ranged)
            for frame in mark.frames:
                if not ranged or frame not in self.labels or self.labels[frame].ranged:
                    self.labels[frame] = label


class Labels:
    def __init__(self, state_dir: Path) -> None:
        self.archive = FrameArchive(state_dir)
        self._log = JsonlLog(state_dir / LABELS_FILE, Step)
        self._lock = threading.Lock()
        self._applied: list[Step] = []
        self._state = LabelState()

    def add(self, verdict_id: str, name: str, *, user: str) -> None:
        label = self.get(verdict_id)
        seen = {verdict_id: label.name if label else None}
        self.relabel(self._camera_of(verdict_id), seen, name, user=user)

    def relabel(
        self, camera: str, seen: Mapping[str, str | None], name: str, *, user: str
    ) -> Relabelled:
        """Label frames as one step. `seen` gives the class that the user saw on each, or none."""
        with self._log.locked() as append:
            name, done = class_name(name, self.counts(camera)), Relabelled([], [])
            for frame, seen_name in seen.items():
                if self._camera_of(frame) != camera:
                    raise InputError(f"that frame is not from the camera {camera}")
                label = self.get(frame)
                if (label.name if label else None) not in (seen_name, name):
                    done.conflicts.append(frame)
                elif label is None or label.ranged or label.name != name:
                    done.changed.append(frame)
            if done.changed:
                mark = Mark(name=name, frames=done.changed)
                append(Step(user=user, origin="page", camera=camera, action="label", marks=[mark]))
        return done

    def skip(self, verdict_id: str, *, user: str) -> bool:
        """Says whether that changed anything."""
        with self._log.locked() as append:
            camera, mark = self._camera_of(verdict_id), Mark(frames=[verdict_id])
            step = Step(user=user, origin="page", camera=camera, action="skip", marks=[mark])
            if is_new := not self._repeats(step):
                append(step)
        return is_new

    def add_range(
        self, camera: str, start: datetime, end: datetime, name: str, *, user: str
    ) -> int:
        (mark,) = self.add_spans(camera, [LabelledSpan(start, end, name)], user=user, origin="page")
        return len(mark.frames)

    def add_spans(
        self, camera: str, spans: Sequence[LabelledSpan], *, user: str, origin: str
    ) -> list[Mark]:
        """Label the frames now kept in each span, as one step."""
        with self._log.locked() as append:
            marks = self.preview(camera, spans)
            filled = [mark for mark in marks if mark.frames]
            step = Step(user=user, origin=origin, camera=camera, action="range", marks=filled)
            if filled and not self._repeats(step):
                append(step)
        return marks

    def preview(self, camera: str, spans: Sequence[LabelledSpan]) -> list[Mark]:
        """What each span would label: no spoiled frame, and none that was labelled by eye."""
        if any(span.end <= span.start for span in spans):
            raise InputError("the range must end after it starts: check its times")
        if not spans:
            return []
        by_eye = {frame for frame, label in self.current(camera).items() if not label.ranged}
        whole = min(span.start for span in spans), max(span.end for span in spans)
        kept = self.archive.entries(camera, *whole)
        open_ = [entry for entry in kept if not entry.spoiled and entry.id not in by_eye]
        times, known, marks = [entry.time for entry in open_], set(self.counts(camera)), []
        for start, end, text in spans:
            known.add(name := class_name(text, known))
            inside = open_[bisect_left(times, start) : bisect_left(times, end)]
            frames = [entry.id for entry in inside]
            marks.append(Mark(name=name, frames=frames, start=start, end=end))
        return marks

    def undo(
        self, camera: str, *, user: str, origin: str = "page", made: datetime | None = None
    ) -> Step | None:
        """Take back this user's latest step; with `made`, only if that is the step's time."""
        with self._log.locked() as append:
            step = self.latest_step(camera, user)
            if step is None or made not in (None, step.time):
                return None
            append(Step(user=user, origin=origin, camera=camera, action="undo"))
        return step

    def latest_step(self, camera: str, user: str) -> Step | None:
        with self._current_state() as state:
            place = state.latest(camera, user)
            return None if place is None else state.steps[place]

    def get(self, verdict_id: str) -> Label | None:
        with self._current_state() as state:
            return state.labels.get(verdict_id)

    def current(self, camera: str | None = None) -> dict[str, Label]:
        """By verdict id, in the order in which they were first labelled."""
        with self._current_state() as state:
            labels = state.labels.items()
            return {frame: label for frame, label in labels if camera in (None, label.camera)}

    def steps(self) -> list[Step]:
        """All that anyone did, undone or not."""
        return self._log.read()

    def counts(self, camera: str) -> dict[str, int]:
        return dict(Counter(label.name for label in self.current(camera).values()))

    def names_used(self, camera: str) -> list[str]:
        """Every class that was ever given, even if undone since, in order of first use."""
        marks = (m for step in self._log.read() if step.camera == camera for m in step.marks)
        return list(dict.fromkeys(mark.name for mark in marks if mark.name))

    def skipped(self, camera: str) -> list[str]:
        """Frames that were skipped and are still unlabelled, the latest skip last."""
        with self._current_state() as state:
            skips = state.skipped.items()
            return [frame for frame, at in skips if at == camera and frame not in state.labels]

    @contextmanager
    def locked(self) -> Iterator[list[str]]:
        """The labelled frames, to which nobody can add until the block ends."""
        with self._log.locked():
            yield list(self.current())

    @contextmanager
    def _current_state(self) -> Iterator[LabelState]:
        with self._lock:
            steps, applied = self._log.read(), len(self._applied)
            if applied and (len(steps) < applied or steps[applied - 1] is not self._applied[-1]):
                self._state, applied = LabelState(), 0  # the file was replaced
            self._state.extend(steps[applied:])
            self._applied = steps
            yield self._state

    def _repeats(self, step: Step) -> bool:
        """Whether it is the camera's latest step again, which would need a second undo."""
        with self._current_state() as state:
            last = next((s for s in reversed(state.steps) if s.camera == step.camera), None)
        return last is not None and (last.user, last.marks) == (step.user, step.marks)

    def _camera_of(self, verdict_id: str) -> str:
        if (entry := self.archive.entry(verdict_id)) is None:
            raise InputError("that frame is no longer in the archive: continue with the next frame")
        return entry.camera


def usual_classes(normal: str) -> tuple[str, ...]:
    return ("under", normal, "over")


def class_name(text: str, known: Iterable[str]) -> str:
    """Tidy a class name. Another spelling of a known class, as `Normal.`, is that class."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not name:
        raise InputError("the class name is empty: give one, such as normal")
    if not name.isprintable() or len(folder_name(name).encode()) > MAX_FOLDER_BYTES:
        raise InputError(f"class name {name[:40]!r} is too long or not printable: choose another")
    if _spelling(name) == UNKNOWN:
        raise InputError(f"{UNKNOWN!r} is the state when there is no verdict: choose another name")
    return next((other for other in known if _spelling(other) == _spelling(name)), name)


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".。")
