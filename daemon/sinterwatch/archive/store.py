"""Key frames kept whole, each beside a note that holds its verdict. It needs no journal."""

import json
import logging
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatch
from glob import glob
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from sinterwatch.archive.index import INSERT, Index, Row
from sinterwatch.archive.paths import parse_place, place_of
from sinterwatch.disk.atomic import PARTIAL_SUFFIX, write_atomically
from sinterwatch.disk.versions import check_json_version
from sinterwatch.errors import InputError
from sinterwatch.frames.files import FRAME_SUFFIX, read_frame, write_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import UtcTime
from sinterwatch.messages.sinter import Verdict
from sinterwatch.settings import Settings
from sinterwatch.sinter.settings import Corners

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
NOTE_SUFFIX = ".json"
# Of the frames of the camera ?1, simulated ones count only for as long as the newest is one too.
IN_USE = """(NOT simulated OR
    (SELECT simulated FROM frames WHERE camera = ?1 ORDER BY seq DESC LIMIT 1))"""


class ArchiveSettings(Settings):
    max_gigabytes: float = Field(
        default=20, gt=0, description="The size limit, for all cameras together."
    )
    max_frames: int = Field(
        default=20_000,
        ge=0,
        description="The frame limit, for all cameras together. With 0, no new frames are saved.",
    )
    min_free_gigabytes: float = Field(
        default=2, ge=0, description="The archive stops growing when less disk space is free."
    )
    sample_seconds: float = Field(
        default=30,
        ge=0,
        description="With `every-frame`, the time between saved frames. 0 saves every frame.",
    )


class Note(BaseModel):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    camera: str
    time: UtcTime
    pinned: bool
    verdict: Verdict
    sketch: list[float]
    corners: Corners | None = None  # the face's, as the config had them then


@dataclass(frozen=True, slots=True)
class Entry:
    id: str  # its verdict's
    camera: str
    time: datetime  # the frame's own
    pinned: bool  # it is behind an alarm
    spoiled: bool
    path: Path


class Usage(NamedTuple):
    frames: int
    bytes: int


class FrameArchive:
    """Any process may read. Only the daemon's ArchiveWriter writes."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "archive"
        self.index = Index(self.folder / "index.sqlite3", self._scan)

    def entry(self, verdict_id: str) -> Entry | None:
        return next(iter(self._entries(f"id IN {IDS}", id_list([verdict_id]))), None)

    def entries(
        self, camera: str, start: datetime | None = None, end: datetime | None = None
    ) -> list[Entry]:
        """Those in use, in order of their own times, from `start` up to but excluding `end`."""
        return self._entries(
            f"camera = ?1 AND time >= ?2 AND time < ?3 AND {IN_USE} ORDER BY time, seq",
            camera,
            start.timestamp() if start else -inf,
            end.timestamp() if end else inf,
        )

    def kept(self, verdict_ids: Iterable[str]) -> set[str]:
        rows = self.index.run(f"SELECT id FROM frames WHERE id IN {IDS}", id_list(verdict_ids))
        return {verdict_id for (verdict_id,) in rows}

    def usage(self, camera: str | None = None) -> Usage:
        rows = self.index.run(
            "SELECT count(*), total(size) FROM frames WHERE camera = coalesce(?, camera)", camera
        )
        return Usage(*map(int, rows[0])) if rows else Usage(0, 0)

    def frame(self, verdict_id: str) -> Frame | None:
        if (entry := self.entry(verdict_id)) is None:
            return None
        try:
            return read_frame(entry.path)
        except InputError:
            if entry.path.exists():
                raise
            return None

    def verdict(self, verdict_id: str) -> Verdict | None:
        entry = self.entry(verdict_id)
        note = read_note(entry.path) if entry else None
        return note.verdict if note else None

    def store(self, frame: Frame, note: Note) -> None:
        path = self.folder / place_of(note.camera, note.time, note.verdict.id)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _write_note(path, note)
            write_frame(frame, path)
            self.index.run(INSERT, *self._row(path, note))
        except OSError, InputError:
            _delete(path)
            raise

    def pin(self, verdict_id: str) -> None:
        entry = self.entry(verdict_id)
        if entry is None or entry.pinned:
            return
        self.index.run("UPDATE frames SET pinned = 1 WHERE id = ?", verdict_id)
        if note := read_note(entry.path):
            _write_note(entry.path, note.model_copy(update={"pinned": True}))

    def remove(self, files: Sequence[str]) -> None:
        """Files go before their rows, because a full disk has no room for the index to change."""
        for file in files:
            _delete(self.folder / file)
        self.index.run(f"DELETE FROM frames WHERE file IN {IDS}", id_list(files))

    def reconcile(self, labelled: Callable[[], Collection[str]]) -> None:
        """Repair what a crash, or someone deleting or restoring files, has left."""
        listed = {file for (file,) in self.index.run("SELECT file FROM frames")}
        self._remove_empty(labelled)
        files = self._files()
        present = {file for file in files if file.endswith(FRAME_SUFFIX)}
        self.index.run(f"DELETE FROM frames WHERE file IN {IDS}", id_list(listed - present))
        for row in self._rows(present - listed):
            self.index.run(INSERT, *row)
        notes = {file.removesuffix(FRAME_SUFFIX) + NOTE_SUFFIX for file in present}
        for file in files - present - notes:
            if file.endswith((NOTE_SUFFIX, PARTIAL_SUFFIX)) or fnmatch(
                file, f"*/.*{FRAME_SUFFIX}.*"
            ):
                (self.folder / file).unlink()  # a note without its frame, or an unfinished file

    def _remove_empty(self, labelled: Callable[[], Collection[str]]) -> None:
        """A power cut can leave an empty file. A frame outlasts its note only if it is labelled."""
        for file in self._files():
            if not file.endswith((FRAME_SUFFIX, NOTE_SUFFIX)) or self._size(file):
                continue
            frame = file.rpartition(".")[0] + FRAME_SUFFIX
            place = parse_place(frame)
            if file != frame and place and place[2] in labelled():
                (self.folder / file).unlink(missing_ok=True)
            elif place:
                _delete(self.folder / frame)
            log.warning("removed an empty archive file", extra={"file": file})

    def _size(self, file: str) -> int:
        try:
            return os.path.getsize(f"{self.folder}/{file}")  # noqa: PTH202  (see `_files`)
        except FileNotFoundError:
            return 0

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self.index.run(
            f"SELECT id, camera, time, pinned, spoiled, file FROM frames WHERE {condition}", *values
        )
        return [
            Entry(id_, camera, _utc(time), bool(pinned), bool(spoiled), self.folder / file)
            for id_, camera, time, pinned, spoiled, file in rows
        ]

    def _files(self) -> set[str]:
        """As text: making 40,000 Paths would hold up the other threads for a second."""
        return set(glob("*/*/*", root_dir=self.folder, include_hidden=True))  # noqa: PTH207

    def _scan(self) -> list[Row]:
        return self._rows(file for file in self._files() if file.endswith(FRAME_SUFFIX))

    def _rows(self, files: Iterable[str]) -> list[Row]:
        rows = []
        for file in files:
            path = self.folder / file
            if note := read_note(path):
                rows.append((note.verdict.time, self._row(path, note)))
            elif place := parse_place(file):
                # Without its note it is never suggested, but it can be exported and pruned.
                camera, time, verdict_id = place
                size = path.stat().st_size
                rows.append((time, Row(verdict_id, camera, time.timestamp(), file, size)))
        return [row for _, row in sorted(rows, key=lambda pair: pair[0])]

    def _row(self, path: Path, note: Note) -> Row:
        chances = note.verdict.probabilities or {}
        likeliest = sorted(chances, key=chances.__getitem__, reverse=True)
        return Row(
            id=note.verdict.id,
            camera=note.camera,
            time=note.time.timestamp(),
            pinned=note.pinned,
            file=str(path.relative_to(self.folder)),
            size=path.stat().st_size + path.with_suffix(NOTE_SUFFIX).stat().st_size,
            likeliest=likeliest[0] if chances else None,
            confidence=max(chances.values(), default=None),
            doubt=1 - (chances[likeliest[0]] - chances[likeliest[1]]) if len(chances) > 1 else None,
            unfamiliar=note.verdict.quality == "unfamiliar",
            spoiled=not note.verdict.shows_the_burn,
            live=note.verdict.origin == "live",
            simulated=note.verdict.origin == "simulated",
            sketch=np.array(note.sketch, np.float32).tobytes(),
        )


IDS = "(SELECT value FROM json_each(?))"


def id_list(ids: Iterable[str]) -> str:
    """The one value that `IDS` takes, however many there are."""
    return json.dumps(list(ids))


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def read_note(frame_path: Path) -> Note | None:
    path = frame_path.with_suffix(NOTE_SUFFIX)
    try:
        text = path.read_bytes()
        return Note.model_validate_json(text)
    except FileNotFoundError:
        return None
    except ValidationError:
        check_json_version(path, text, FORMAT_VERSION)
        log.warning("archive note damaged", extra={"file": str(path)})
        return None


def _write_note(frame_path: Path, note: Note) -> None:
    write_atomically(frame_path.with_suffix(NOTE_SUFFIX), note.model_dump_json().encode())


def _delete(frame_path: Path) -> None:
    for suffix in (FRAME_SUFFIX, NOTE_SUFFIX):
        frame_path.with_suffix(suffix).unlink(missing_ok=True)
    if frame_path.parent.is_dir() and not any(frame_path.parent.iterdir()):
        frame_path.parent.rmdir()
