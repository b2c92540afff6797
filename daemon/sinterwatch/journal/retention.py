"""Keeping history within its age and size."""

import json
import time

from sinterwatch.journal.journal import Journal
from sinterwatch.journal.migrations import HISTORY_TABLES
from sinterwatch.journal.settings import JournalSettings

DAY = 86_400
BATCH_ROWS = 1000  # so that no commit holds up a heat for long
# The newest rows of one table outlast the oldest of the next.
MIN_ROWS = 1000
ANSWERS_KEPT_DAYS = 7
DATED_ON_ARRIVAL = ("actions", "events", "outcomes", "heats")


class Retention:
    def __init__(self, journal: Journal, settings: JournalSettings) -> None:
        self.behind = False  # whether the last call left more to delete
        self._journal = journal
        self._settings = settings
        self._last_run = time.monotonic()
        self._newest: dict[str, int] = {}  # of each table, after the last call

    def prune(self, now: float) -> None:
        """Delete a slice of what is past the limits. Call it within a commit."""
        today = self._trusted_time(now)
        database, self.behind = self._journal.database, False
        for table in HISTORY_TABLES:
            days = ANSWERS_KEPT_DAYS if table == "answered" else self._settings.keep_days
            # A heat that is dated years ago must still be known when it is sent again.
            age = "arrived" if table == "heats" else "time"
            oldest = f"(SELECT seq, {age} FROM {table} ORDER BY seq LIMIT :rows)"
            expired = f"SELECT seq FROM {oldest} WHERE {age} < :cutoff"
            if table == "verdicts":
                # Those of a recording are dated in the past. They stay as long as the rows before.
                recent = f"SELECT min(seq) FROM {oldest} WHERE time BETWEEN :cutoff AND :now"
                expired += f" AND seq <= coalesce(({recent}), seq)"
            if table in DATED_ON_ARRIVAL:
                first, last = self._misdated(table, age, today)
                expired += f" AND seq NOT BETWEEN {first} AND {last}"
            deleted = database.execute(
                f"DELETE FROM {table} WHERE seq IN ({expired})",
                {"rows": BATCH_ROWS, "cutoff": today - days * DAY, "now": now},
            )
            self.behind |= deleted.rowcount > BATCH_ROWS / 2
            (newest,) = database.execute(f"SELECT max(seq) FROM {table}").fetchone()
            self._newest[table] = newest or 0
        for table in HISTORY_TABLES:
            if self._used_bytes() <= self._settings.max_megabytes * 1e6:
                return
            deleted = database.execute(
                f"DELETE FROM {table} WHERE seq IN (SELECT seq FROM {table} ORDER BY seq LIMIT ?) "
                f"AND seq <= (SELECT max(seq) FROM {table}) - ?",
                (BATCH_ROWS, MIN_ROWS),
            )
            if deleted.rowcount:
                self.behind = True
                return

    def _misdated(self, table: str, age: str, today: float) -> tuple[int, int]:
        """The first and last `seq` of rows that look old only because the clock was behind."""
        name, kept = f"misdated_{table}", self._settings.keep_days * DAY
        first, last, found_at = json.loads(self._journal.get_value(name) or "[0, 0, 0]")
        if found_at < today - kept:
            first = last = 0
        if table in self._newest:
            # While the clock is behind, `today` is too.
            believed = float(self._journal.get_value("believed_time") or today)
            start, end = self._journal.database.execute(
                f"SELECT min(seq), max(seq) FROM {table} WHERE seq > ? AND +{age} < ?",
                (self._newest[table], believed - kept),
            ).fetchone()
            if start:
                first, last = first or start, end
                self._journal.set_value(name, json.dumps([first, last, believed]))
        return first, last

    def _trusted_time(self, now: float) -> float:
        """The date. It runs at most twice as fast as real time, so a jump to 2099 wipes nothing."""
        elapsed, self._last_run = time.monotonic() - self._last_run, time.monotonic()
        before = float(self._journal.get_value("believed_time") or now)
        trusted = min(now, before + 2 * elapsed)
        # Never back: after one start in 1970 it would take decades to catch up.
        self._journal.set_value("believed_time", str(max(before, trusted)))
        return trusted

    def _used_bytes(self) -> int:
        (used,) = self._journal.database.execute(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        return int(used)
