"""Follow a folder that a camera is still writing to. Take each file once, and only when whole."""

import hashlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from sinterwatch.frames.files import TEXT_SUFFIXES, is_frame_file, natural_order, try_frame, walk
from sinterwatch.frames.frame import FollowedFile, Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import FilesPassed, Gap, Unreadable
from sinterwatch.frames.sources.file_age import MAX_AGE_SECONDS, FileAge

POLL_SECONDS = 0.25
SETTLE_SECONDS = 1.0  # a file that has not changed for this long is worth reading
GIVE_UP_SECONDS = 10.0  # one that still looks unfinished after this long is as whole as it gets
MAX_ABSENT_FILES = 100_000  # remembered in case they return: a month of pallets


@dataclass(slots=True)
class FolderProgress:
    """Where a follower starts. Times are Unix seconds."""

    done: dict[int, None] = field(default_factory=dict)  # ids of files, the oldest first
    # When the folder was first followed. None once it has been seen to hold files.
    first_followed: float | None = field(default_factory=time.time)
    started: float = field(default_factory=time.time)
    in_order: bool = False  # as the frames of a film must be, even while old ones wait


@dataclass(slots=True)
class _WatchedFile:
    id: int
    version: tuple[int, int]  # size and time of change
    since: float  # on our clock, as a file server's may be wrong
    wait: float = SETTLE_SECONDS
    is_frame: bool = True

    @property
    def modified(self) -> float:
        return self.version[1] / 1e9


class Follower:
    """Polls, since a network share reports no changes. A file written anew is a new frame."""

    def __init__(self, settings: SourceSettings, progress: FolderProgress) -> None:
        self._settings, self._progress = settings, progress
        self._files: dict[str, _WatchedFile] = {}
        self._shape: tuple[int, ...] | None = None
        self._age = FileAge()

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        while True:
            started = time.monotonic()
            self._scan()
            if self._files and self._progress.first_followed is not None:
                yield self._leave_out(self._progress.first_followed)
            settled, done_before = self._settled(started), len(self._progress.done)
            # A huge folder is looked at less.
            pause = min(max(POLL_SECONDS, 20 * (time.monotonic() - started)), 10)
            next_scan = time.monotonic() + pause
            for name in settled:
                yield self._take(name, started) or Gap()
                if time.monotonic() > next_scan + SETTLE_SECONDS:
                    break
            yield self._forget(len(self._progress.done) - done_before)
            time.sleep(max(next_scan - time.monotonic(), 0))

    def _scan(self) -> None:
        files = {}
        for entry in walk(self._settings.path):
            name = entry.path.removeprefix("./")
            if (version := _version(name)) is None:
                continue
            known = self._files.get(name)
            if known is None or known.version != version:
                known = _WatchedFile(self._id(name, version), version, time.monotonic())
            files[name] = known
        self._files = files

    def _id(self, name: str, version: tuple[int, int]) -> int:
        """The same wherever the share is mounted. Journals hold these, so it must never change."""
        inside = os.fsencode(name.removeprefix(f"{self._settings.path}/"))
        digest = hashlib.blake2b(b"%d %d %b" % (*version, inside), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)

    def _leave_out(self, before: float) -> FilesPassed:
        """Apply `only_new`, once: to the first files that are seen, however late a share mounts."""
        files = self._files.values() if self._settings.only_new else ()
        earlier = tuple(file.id for file in files if file.modified < before)
        self._progress.done |= dict.fromkeys(earlier)
        self._progress.first_followed = None
        return FilesPassed(done=earlier)

    def _settled(self, now: float) -> list[str]:
        """New files go ahead of a backlog, so that the state does not wait for history."""
        recent = 0 if self._progress.in_order else time.time() - MAX_AGE_SECONDS
        order = {
            name: (file.modified < recent, natural_order(Path(name)))
            for name, file in self._files.items()
            if file.id not in self._progress.done
            and file.is_frame
            and now - file.since >= file.wait
        }
        return sorted(order, key=order.__getitem__)

    def _forget(self, at_most: int) -> Gap:
        """Forget no more files than were just taken, so that an empty share loses nothing."""
        done = self._progress.done
        excess = min(len(done) - len(self._files) - MAX_ABSENT_FILES, at_most)
        if excess <= 0:
            return Gap()
        present = {file.id for file in self._files.values()}
        forgotten = tuple(islice((each for each in done if each not in present), excess))
        for each in forgotten:
            del done[each]
        return FilesPassed(forgotten=forgotten)

    def _take(self, name: str, now: float) -> Frame | Unreadable | None:
        file, path = self._files[name], Path(name)
        item = try_frame(path, self._settings.unit) if is_frame_file(path) else None
        if _version(path) != file.version:
            return None
        if isinstance(item, Frame) and (cause := self._unfinished(item)):
            item = Unreadable(name, cause)
        doubtful = not isinstance(item, Frame) or self._is_first_table(item, file)
        if doubtful and now - file.since < GIVE_UP_SECONDS:
            file.wait = GIVE_UP_SECONDS
            return None
        if item is None:
            file.is_frame = False
            return None
        self._progress.done[file.id] = None
        if isinstance(item, Frame):
            self._shape = item.pixels.shape
        return replace(item, followed=self._date(item, file))

    def _date(self, item: Frame | Unreadable, file: _WatchedFile) -> FollowedFile:
        now, own = time.time(), file.modified
        if isinstance(item, Frame):
            # The simulator makes its dates up. What it writes while we watch is new.
            if not (item.simulated and file.modified >= self._progress.started):
                own = item.time.timestamp()
            self._age.learn(min(own, file.modified), now - (time.monotonic() - file.since))
        is_old = self._age.is_old(min(own, file.modified), now)
        return FollowedFile(file.id, datetime.fromtimestamp(min(max(own, 0), now), UTC), is_old)

    def _unfinished(self, frame: Frame) -> str | None:
        """Two kinds of unfinished file read without error."""
        pixels = frame.pixels
        if _is_table(frame) and self._shape and self._shape[1] == pixels.shape[1]:
            if len(pixels) < self._shape[0]:
                return f"the file ends after {len(pixels)} of {self._shape[0]} rows"
        elif frame.unit != "colour" and pixels[0].any() and not pixels[-1].any():
            return "the last row is all zeros, so the file is probably incomplete"
        return None

    def _is_first_table(self, frame: Frame, file: _WatchedFile) -> bool:
        """A fresh table, with no other to show how many rows it should have."""
        fresh = time.time() - file.modified < GIVE_UP_SECONDS
        return self._shape is None and _is_table(frame) and fresh


def _is_table(frame: Frame) -> bool:
    return Path(str(frame.path)).suffix.lower() in TEXT_SUFFIXES


def _version(path: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116  (making a Path for each file costs more than this)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
