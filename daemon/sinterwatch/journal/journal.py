"""The journal's one writer. It commits in groups, and outlasts a full disk or a lost file."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from pathlib import Path

from sinterwatch.journal.database import (
    FILE_NAME,
    connect,
    find_damage,
    inodes,
    is_corruption,
    is_disk_error,
    is_out_of_space,
    prepare,
)
from sinterwatch.journal.rebuild import LOSS, rebuild
from sinterwatch.journal.reserve import Reserve
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Verdict

log = logging.getLogger(__name__)

MAX_WAITING_VERDICTS = MAX_WAITING_HISTORY = 10_000
RESUME_AT_FREE_BYTES = 1_000_000  # or a small write would succeed, and the next fail again

Statement = tuple[str, tuple[object, ...]]


class Journal:
    """Writes wait in memory until `commit`, and stay there for as long as the disk refuses them."""

    def __init__(self, state_dir: Path, settings: JournalSettings) -> None:
        self.reserve = Reserve(state_dir, int(settings.reserve_megabytes * 1e6))
        self.writable = True
        self.on_new_file: list[Callable[[], None]] = []  # to save again what a corrupt file held
        self.failures: list[Exception] = []  # of writes that can never succeed, and were dropped
        self._damage: str | None = None
        self._dropped = 0
        self._path = state_dir / FILE_NAME
        self._waiting: dict[Hashable, Statement] = {}
        self._history: dict[Hashable, None] = {}  # the keys of those that may be dropped, in order
        self._verdicts: deque[Statement] = deque(maxlen=MAX_WAITING_VERDICTS)
        try:
            self._open()
        except sqlite3.OperationalError as error:
            if not self._release_reserve(error):
                raise
            self._open()
        self._values = self._stored_values()
        self.reserve.keep()

    def write(self, sql: str, *values: object, key: Hashable = None) -> None:
        """A write replaces a waiting one with the same key, which bounds what can pile up."""
        self._waiting[key or object()] = (sql, values)
        self._history.pop(key, None)

    def write_history(self, sql: str, *values: object, key: Hashable = None) -> None:
        """As `write`, but while the disk refuses writes, only the newest of these are kept."""
        if (key := key or object()) not in self._waiting:
            self._history[key] = None
        self._waiting[key] = (sql, values)
        while not self.writable and len(self._history) > MAX_WAITING_HISTORY:
            del self._history[oldest := next(iter(self._history))]
            self._dropped += self.cancel(oldest)

    def cancel(self, key: Hashable) -> bool:
        return self._waiting.pop(key, None) is not None

    def add_verdict(self, verdict: Verdict, payload: str) -> None:
        layer = verdict.red_layer
        row = (verdict.id, verdict.camera, verdict.time.timestamp(), verdict.state, verdict.quality)
        burn = (layer.thickness, layer.peak_celsius) if layer else (None, None)
        sql = "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._dropped += len(self._verdicts) == MAX_WAITING_VERDICTS
        self._verdicts.append((sql, (*row, *burn, payload)))

    def add_event(self, event: Event, payload: str) -> None:
        row = (event.id, event.alarm, event.time.timestamp(), event.event, payload)
        self.write_history("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", *row)

    def add_action(self, user: str, action: str, detail: str) -> None:
        log.info("action", extra={"user": user, "action": action, "detail": detail})
        row = (utc_now().timestamp(), user, action, detail)
        self.write_history("INSERT INTO actions VALUES (NULL, ?, ?, ?, ?)", *row)

    def add_answer(self, key: str, payload: str) -> None:
        """Remember an answer, so that a message that comes again gets no second, different one."""
        sql = "INSERT OR REPLACE INTO answered VALUES (NULL, ?, ?, ?)"
        self.write_history(sql, key, utc_now().timestamp(), payload, key=("answered", key))

    def get_answer(self, key: str) -> str | None:
        if unwritten := self._waiting.get(("answered", key)):
            return str(unwritten[1][-1])
        # A damaged table must not stop a command. The next commit finds the damage.
        with suppress(sqlite3.DatabaseError):
            for row in self.database.execute("SELECT message FROM answered WHERE key = ?", (key,)):
                return str(row[0])
        return None

    def get_value(self, name: str) -> str | None:
        return self._values.get(name)

    def set_value(self, name: str, value: str) -> None:
        if value != self._values.get(name):
            self._values[name] = value
            self.write("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value, key=name)

    def take_loss(self) -> str | None:
        """What has happened to the journal's file, if anything. It is told once."""
        if loss := self._values.pop(LOSS, None):
            self.write("DELETE FROM facts WHERE name = ?", LOSS, key=LOSS)
        return loss

    def commit(self, work: Callable[[], None] = lambda: None) -> bool:
        """Do `work` on the database and write all that waits, in one transaction.

        On failure, what was waiting before waits on, and what `work` added is forgotten. An error
        that is the fault of `work`, and not of the disk or the file, is raised again.
        """
        if (self._damage or inodes(self._path) != self._inodes) and not self._rebuild():
            return False
        if not self.writable and self.reserve.free_bytes() < RESUME_AT_FREE_BYTES:
            return False
        before = dict(self._waiting), dict(self._values)
        try:
            with self.database:
                work()
                failures = self._write_waiting()
                wrote = self.database.in_transaction
        except Exception as error:
            self._waiting, self._values = before
            if is_corruption(error):
                self._damage = str(error)
            elif is_disk_error(error):
                self._on_refusal(error)
            else:
                raise
            return False
        self.failures += failures
        self._verdicts.clear()
        self._waiting.clear()
        self._history.clear()
        if wrote and not self.writable:
            log.info("journal is writable again", extra={"rows_dropped": self._dropped})
            self.writable, self._dropped = True, 0
        return True

    def close(self) -> None:
        self.database.close()

    def _open(self) -> None:
        with closing(connect(self._path)) as found:
            if damage := find_damage(found, self._path):
                rebuild(found, self._path, damage)
        self.database = connect(self._path)
        prepare(self.database, self._path)
        self._inodes = inodes(self._path)

    def _write_waiting(self) -> list[Exception]:
        """A statement that is itself at fault is dropped, or it would block all others."""
        failures = []
        for sql, values in (*self._verdicts, *self._waiting.values()):
            try:
                self.database.execute(sql, values)
            except Exception as error:
                if is_corruption(error) or is_disk_error(error):
                    raise
                error.add_note(f"This statement was dropped: {sql}")
                failures.append(error)
        return failures

    def _rebuild(self) -> bool:
        try:
            rebuild(self.database, self._path, self._damage)
        except (OSError, sqlite3.OperationalError) as error:
            self._on_refusal(error)
            return False
        self.close()
        self._open()
        values, self._values, self._damage = self._values, self._stored_values(), None
        for name in values.keys() - {LOSS}:
            self.set_value(name, values[name])
        self.cancel(LOSS)
        for save_again in self.on_new_file:
            save_again()
        return True

    def _stored_values(self) -> dict[str, str]:
        return dict(self.database.execute("SELECT name, value FROM facts"))

    def _on_refusal(self, error: Exception) -> None:
        if not self._release_reserve(error) and self.writable:
            log.error("journal cannot be written: heats will wait", extra={"cause": str(error)})
            self.writable = False

    def _release_reserve(self, error: Exception) -> bool:
        if released := is_out_of_space(error, self.reserve.free_bytes()) and self.reserve.release():
            log.warning("disk is full: the journal is using its reserve")
        return released
