"""Follows a laboratory's table, and posts the results that are new in it."""

import threading
import time
from collections.abc import Callable

from sinterwatch.messages.inputs import Reading, SignalInput
from sinterwatch.signals.laboratory import read_results
from sinterwatch.signals.settings import Signal
from sinterwatch.signals.values import unknown
from sinterwatch.tables.limits import WORKBOOK_SECONDS

POLL_SECONDS = 5
HUNG_SECONDS = WORKBOOK_SECONDS + 60

Version = tuple[int, ...]


class ResultTable:
    def __init__(self, signal: Signal, post: Callable[[SignalInput], None]) -> None:
        self._signal, self._post = signal, post
        self._seen: Version | None = None
        self._read: Version | None = None
        self._posted: set[Reading] = set()
        self._last: list[Reading] = []
        self._looked = time.monotonic()
        self._reported_hung = False

    def follow(self, stopping: threading.Event) -> None:
        """Not for the supervisor: a network share that hangs is no reason to end the daemon."""
        self.look()
        while not stopping.wait(POLL_SECONDS):
            self.look()

    def check(self) -> None:
        """Call this often from another thread, since one that hangs cannot report it."""
        if not self._reported_hung and time.monotonic() - self._looked > HUNG_SECONDS:
            problem = (
                f"reading {self._signal.settings.table} has not ended after "
                f"{HUNG_SECONDS / 60:g} min: check its network share or disk"
            )
            self._post(SignalInput([unknown(self._signal, problem)]))
            self._reported_hung = True  # only now, so that the good news cannot come first

    def look(self) -> None:
        self._post_changes()
        self._looked = time.monotonic()
        if self._reported_hung:
            self._reported_hung = False
            self._post(SignalInput(self._last))

    def _post_changes(self) -> None:
        """A file that has changed since the last look may be half written, and waits."""
        before, self._seen = self._seen, self._version()
        if self._seen == self._read or before not in (None, self._seen):
            return
        try:
            readings, self._read = read_results(self._signal), self._seen
        except Exception as error:  # if this thread ended, results would stop without a word
            readings, self._read = [unknown(self._signal, str(error))], None
        # The last always goes, since it tells whether the table is sound.
        self._last = readings[-1:] or [Reading(self._signal.camera, self._signal.name, None)]
        news = [each for each in readings[:-1] if each not in self._posted] + self._last
        self._posted = set(readings)
        self._post(SignalInput(news))

    def _version(self) -> Version:
        assert self._signal.settings.table
        try:
            status = self._signal.settings.table.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns
