"""Follow a folder that a camera is still writing to, and never take a half-written file."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sinterwatch.frames.files import (
    TEXT_SUFFIXES,
    comes_after,
    is_frame_file,
    natural_order,
    try_frame,
    walk,
)
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Gap, Unreadable

POLL_SECONDS = 0.25
SETTLE_SECONDS = 1.0  # a file that has not changed for this long is worth reading
GIVE_UP_SECONDS = 10.0  # one that still looks unfinished after this long is as whole as it gets


@dataclass(slots=True)
class _WatchedFile:
    version: tuple[int, int]  # size and time of change
    since: float  # on our clock, as a file server's may be wrong
    wait: float
    done: bool = False


class Follower:
    """Polls, since a network share reports no changes. A file written anew is a new frame."""

    def __init__(self, settings: SourceSettings, after: str | None) -> None:
        self._folder = settings.path
        self._files: dict[str, _WatchedFile] = {}
        self._shape: tuple[int, ...] | None = None
        self._scan()
        for name, file in self._files.items():
            file.done = not comes_after(Path(name), after) if after else settings.only_new

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        while True:
            started = time.monotonic()
            self._scan()
            cost = time.monotonic() - started
            settled = [
                Path(name)
                for name, file in self._files.items()
                if not file.done and started - file.since >= file.wait
            ]
            for path in sorted(settled, key=natural_order):
                yield self._take(path, started) or Gap()
            yield Gap()
            time.sleep(min(max(POLL_SECONDS, 20 * cost), 10))  # a huge folder is looked at less

    def _scan(self) -> None:
        files = {}
        for entry in walk(self._folder):
            name = entry.path.removeprefix("./")
            if (version := _version(name)) is None:
                continue
            known = self._files.get(name)
            if known is None or known.version != version:
                known = _WatchedFile(version, time.monotonic(), SETTLE_SECONDS)
            files[name] = known
        self._files = files

    def _take(self, path: Path, now: float) -> Frame | Unreadable | None:
        file = self._files[str(path)]
        item = try_frame(path) if is_frame_file(path) else None
        if _version(path) != file.version:
            return None
        if isinstance(item, Frame) and (cause := self._unfinished(item)):
            item = Unreadable(str(path), cause)
        doubtful = not isinstance(item, Frame) or self._is_first_table(item)
        if doubtful and now - file.since < GIVE_UP_SECONDS:
            file.wait = GIVE_UP_SECONDS
            return None
        file.done = True
        if isinstance(item, Frame):
            self._shape = item.pixels.shape
        return item

    def _unfinished(self, frame: Frame) -> str | None:
        """Two kinds of unfinished file read without error."""
        pixels = frame.pixels
        if _is_table(frame) and self._shape and self._shape[1] == pixels.shape[1]:
            if len(pixels) < self._shape[0]:
                return f"it stops after {len(pixels)} of {self._shape[0]} rows"
        elif frame.unit != "colour" and pixels[0].any() and not pixels[-1].any():
            return "its end is all zeros, as in a file that was never finished"
        return None

    def _is_first_table(self, frame: Frame) -> bool:
        """A fresh table, with no other to show how many rows it should have."""
        fresh = time.time() - self._files[str(frame.path)].version[1] / 1e9 < GIVE_UP_SECONDS
        return self._shape is None and _is_table(frame) and fresh


def _is_table(frame: Frame) -> bool:
    return Path(str(frame.path)).suffix.lower() in TEXT_SUFFIXES


def _version(path: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116  (making a Path for each file costs more than this)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
