"""Follows a laboratory's table, and posts the results that are new in it."""

import threading
from collections.abc import Callable

from sinterwatch.messages.inputs import Reading, SignalInput
from sinterwatch.signals.laboratory import read_results
from sinterwatch.signals.settings import Signal
from sinterwatch.signals.values import unknown

POLL_SECONDS = 5

Version = tuple[int, ...]


class ResultTable:
    def __init__(self, signal: Signal, post: Callable[[SignalInput], None]) -> None:
        self._signal, self._post = signal, post
        self._seen: Version | None = None
        self._read: Version | None = None
        self._posted: set[Reading] = set()

    def follow(self, stopping: threading.Event) -> None:
        """Not for the supervisor: a network share that hangs is no reason to end the daemon."""
        self.look()
        while not stopping.wait(POLL_SECONDS):
            self.look()

    def look(self) -> None:
        """A file that has changed since the last look may be half written, and waits."""
        before, self._seen = self._seen, self._version()
        if self._seen == self._read or before not in (None, self._seen):
            return
        try:
            readings, self._read = read_results(self._signal), self._seen
        except Exception as error:  # if this thread ended, results would stop without a word
            readings, self._read = [unknown(self._signal, str(error))], None
        # The last always goes, since it tells whether the table is sound.
        news = [each for each in readings[:-1] if each not in self._posted] + readings[-1:]
        self._posted = set(readings)
        self._post(SignalInput(news or [Reading(self._signal.camera, self._signal.name, None)]))

    def _version(self) -> Version:
        assert self._signal.settings.table
        try:
            status = self._signal.settings.table.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns
