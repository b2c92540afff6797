"""All that the journal holds of one span of time. The daemon may write meanwhile."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from sinterwatch.errors import InputError
from sinterwatch.journal.database import open_for_reading
from sinterwatch.journal.history import DISTINCT
from sinterwatch.journal.lock import is_locked
from sinterwatch.messages.alarms import Event

START_SECONDS = 30  # a starting daemon may write events this long before its first verdict

_VERDICTS = """
    SELECT message FROM verdicts WHERE seq IN (
        SELECT seq FROM verdicts WHERE camera = :camera AND time >= :start AND time < :end
        UNION ALL SELECT * FROM (SELECT seq FROM verdicts
            WHERE camera = :camera AND time < :start ORDER BY time DESC LIMIT :before)
        UNION ALL SELECT * FROM (SELECT seq FROM verdicts
            WHERE camera = :camera AND time >= :end ORDER BY time LIMIT 1)
    ) ORDER BY seq
"""
_VERDICTS_BY_TIME = """
    SELECT message FROM verdicts WHERE camera = :camera
        AND time >= (SELECT coalesce(min(time), :start) FROM (SELECT time FROM verdicts
            WHERE camera = :camera AND time < :start ORDER BY time DESC LIMIT :before))
        AND time <= (SELECT coalesce(min(time), :end) FROM verdicts
            WHERE camera = :camera AND time >= :end)
    ORDER BY time, seq
"""
_EVENTS = f"""
    SELECT message FROM events WHERE time >= :start AND time < :end
        OR seq IN (
            SELECT (SELECT seq FROM events WHERE alarm = name AND time < :start ORDER BY seq DESC)
            FROM ({DISTINCT.format(column="alarm", table="events")})
        )
    ORDER BY seq
"""
_HEATS = """
    SELECT heats.converter, revision, message, target, end_temp
    FROM heats LEFT JOIN outcomes ON prediction = heats.seq
    WHERE heats.{0} >= :start AND heats.{0} < :end ORDER BY heats.seq
"""


class StoredHeat(NamedTuple):
    """One revision. Only the one that was made last before the reading has `end_temp`."""

    converter: str
    revision: int
    message: str
    target: float | None
    end_temp: float | None


@dataclass(frozen=True)
class Span:
    """From `start` up to but excluding `end`, in Unix seconds."""

    database: sqlite3.Connection
    state_dir: Path
    start: float
    end: float

    def verdict_counts(self) -> dict[str, int]:
        """By camera, also for one that has left the config."""
        cameras = self._select(DISTINCT.format(column="camera", table="verdicts")).fetchall()
        sql = (
            "SELECT count(*) FROM verdicts WHERE camera = :name AND time >= :start AND time < :end"
        )
        counts = {name: self._select(sql, name=name).fetchone()[0] for (name,) in cameras}
        return {name: count for name, count in counts.items() if count}

    def verdicts(
        self, camera: str, order: Literal["time", "arrival"], before: int
    ) -> Iterator[str]:
        """As JSON, with so many from before the span and one from after it."""
        sql = _VERDICTS_BY_TIME if order == "time" else _VERDICTS
        return (message for (message,) in self._select(sql, camera=camera, before=before))

    def events(self) -> Iterator[Event]:
        """Led by each alarm's last event before the span."""
        return (Event.model_validate_json(message) for (message,) in self._select(_EVENTS))

    def heats(self, by: Literal["time", "arrived"]) -> Iterator[StoredHeat]:
        return map(StoredHeat._make, self._select(_HEATS.format(by)))

    def last_sign_of_life(self, restart: float | None) -> float:
        """When the daemon is last known to have run before this restart, or else at all."""
        if restart is not None:
            sql = "SELECT max(time) FROM events WHERE time < :limit"
            return self._select(sql, limit=restart - START_SECONDS).fetchone()[0] or 0.0
        if is_locked(self.state_dir):
            return time.time()
        sql = "SELECT max(value) FROM facts WHERE name = 'believed_time'"
        return float(self._select(sql).fetchone()[0] or 0)

    def _select(self, sql: str, **values: object) -> sqlite3.Cursor:
        return self.database.execute(sql, {"start": self.start, "end": self.end, **values})


@contextmanager
def read_span(state_dir: Path, start: float, end: float) -> Iterator[Span]:
    if start >= end:
        raise InputError("the period is empty: `since` must be before `until`")
    try:
        with closing(open_for_reading(state_dir)) as database:
            database.execute("BEGIN")  # every query sees the same rows
            yield Span(database, state_dir, start, end)
    except sqlite3.DatabaseError as error:
        raise InputError(f"cannot read the journal in {state_dir}: {error}") from None
