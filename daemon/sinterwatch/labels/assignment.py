"""Gives each person who is labelling a frame of their own, and one that can be read."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from cachetools import TTLCache

from sinterwatch.labels.queue import Suggestion, suggest
from sinterwatch.labels.store import Labels

RESERVED_SECONDS = 120
MAX_VIEWERS = 50
RETRY_SECONDS = 600  # a file may be restored from a backup
MAX_UNREADABLE = 1_000_000
MAX_TRIES = 20  # at one request, which must not read a whole damaged archive


class Assignment(NamedTuple):
    suggestion: Suggestion | None
    with_others: int  # frames that were left to other people
    unreadable: int


class Assignments:
    """Nothing here is stored. `Labels.relabel` still protects a label after a restart."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._lock = threading.Lock()
        self._reserved = TTLCache[tuple[str, str], str](MAX_VIEWERS, RESERVED_SECONDS)
        self._unreadable = TTLCache[str, str](MAX_UNREADABLE, RETRY_SECONDS)  # frame -> camera

    def assign(
        self, camera: str, viewer: str | None, is_readable: Callable[[str], bool], *, live: bool
    ) -> Assignment:
        """The best frame that nobody else is looking at. Without a `viewer`, none is reserved."""
        with self._lock:
            others = [
                frame
                for (at, who), frame in list(self._reserved.items())
                if at == camera and who != viewer and not self._labels.get(frame)
            ]
            found = self._first_readable(camera, others, is_readable, live)
            if found and viewer:
                self._reserved[camera, viewer] = found.id
            return Assignment(found, len(others), len(self._unreadable_of(camera)))

    def _first_readable(
        self, camera: str, others: list[str], is_readable: Callable[[str], bool], live: bool
    ) -> Suggestion | None:
        for attempt in range(MAX_TRIES):
            without = others + self._unreadable_of(camera)
            best = next(iter(suggest(self._labels, camera, live=live, without=without)), None)
            if best is None or is_readable(best.id):
                return best
            self._unreadable[best.id] = camera
            if attempt == 1:  # a whole day's folder may be gone
                entries = self._labels.archive.entries(camera)
                self._unreadable.update({e.id: camera for e in entries if not e.path.exists()})
        return None

    def _unreadable_of(self, camera: str) -> list[str]:
        return [frame for frame, at in list(self._unreadable.items()) if at == camera]
