"""Reading the journal while the daemon writes it. No query takes longer as the journal grows."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from sinterwatch.journal.database import open_for_reading
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.sinter import SignalValue, Verdict

Row = TypeVar("Row")

# A camera in every-frame mode gives millions of verdicts a day. A slice reads only its first
# ones, which are all of them for a week of pallets.
MAX_IN_SLICE = 200

_TREND = """
WITH RECURSIVE slices(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM slices WHERE n + 1 < :count)
SELECT json_group_array(json((
    SELECT json_array(n, json_group_array(state), avg(thickness), avg(peak_celsius), max(time),
    json((
        SELECT json_extract(message, '$.signals') FROM verdicts
        WHERE camera = :camera
            AND time >= :start + n * :seconds AND time < :start + (n + 1) * :seconds
        ORDER BY time DESC LIMIT 1
    )))
    FROM (
        SELECT time, state, thickness, peak_celsius FROM verdicts
        WHERE camera = :camera
            AND time >= :start + n * :seconds AND time < :start + (n + 1) * :seconds
        LIMIT :limit
    )
))) FROM slices
"""
_NEIGHBOURS = """
SELECT (SELECT id FROM verdicts WHERE camera = ?1 AND time < ?2 ORDER BY time DESC LIMIT 1),
    (SELECT id FROM verdicts WHERE camera = ?1 AND time > ?2 ORDER BY time LIMIT 1)
"""


class Cursor(NamedTuple):
    """Where a page of rows starts: just before this. `seq` orders rows that share a time."""

    time: float
    seq: int = 0


NEWEST = Cursor(float("inf"))


@dataclass(frozen=True)
class RowPage(Generic[Row]):
    rows: list[Row]  # newest first
    older: Cursor | None


@dataclass(frozen=True)
class HeatRow:
    result: HeatResult
    time: datetime
    target: float | None
    end_temp: float | None

    @property
    def error_celsius(self) -> float | None:
        return None if self.target is None or self.end_temp is None else self.end_temp - self.target


@dataclass(frozen=True)
class Action:
    time: datetime
    user: str
    action: str
    detail: str


@dataclass(frozen=True)
class Slice:
    """The verdicts in one of a trend's equal stretches of time."""

    index: int
    states: Counter[str]
    thickness: float | None
    peak_celsius: float | None
    last_time: float
    signals: dict[str, SignalValue | None] | None  # of its last verdict


class History:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def verdict(self, verdict_id: str) -> Verdict | None:
        rows = self._select("SELECT message FROM verdicts WHERE id = ?", [verdict_id])
        return Verdict.model_validate_json(rows[0][0]) if rows else None

    def verdicts(
        self, camera: str, before: Cursor, count: int, state: str | None = None
    ) -> RowPage[Verdict]:
        equal = {"camera": camera} | ({"state": state} if state else {})
        return self._page("message", "verdicts", equal, before, count, Verdict.model_validate_json)

    def neighbours(self, verdict: Verdict) -> tuple[str | None, str | None]:
        """The ids of that camera's verdicts just before and just after it."""
        [ids] = self._select(_NEIGHBOURS, [verdict.camera, verdict.time.timestamp()])
        return ids

    def events(self, before: Cursor, count: int) -> RowPage[Event]:
        return self._page("message", "events", {}, before, count, Event.model_validate_json)

    def heats(self, before: Cursor, count: int) -> RowPage[HeatRow]:
        def read(
            message: str, time: float, target: float | None, end_temp: float | None
        ) -> HeatRow:
            return HeatRow(HeatResult.model_validate_json(message), _utc(time), target, end_temp)

        reading = "(SELECT end_temp FROM outcomes WHERE prediction = heats.seq)"
        scored = "(SELECT * FROM heats WHERE json_extract(message, '$.model') NOTNULL) AS heats"
        return self._page(f"message, time, target, {reading}", scored, {}, before, count, read)

    def actions(self, before: Cursor, count: int) -> RowPage[Action]:
        def read(time: float, *texts: str) -> Action:
            return Action(_utc(time), *texts)

        return self._page("time, user, action, detail", "actions", {}, before, count, read)

    def live_cameras(self) -> list[str | None]:
        """Those whose retained state came from the plant. None stands for the converters."""
        rows = self._select(
            "SELECT json_extract(payload, '$.camera'), json_extract(payload, '$.origin') "
            "FROM retained WHERE json_extract(payload, '$.alarm') IS NULL",
            [],
        )
        followed = []  # their origin is `replay`
        with suppress(sqlite3.OperationalError):  # an earlier format has no such table
            followed = self._select("SELECT DISTINCT camera FROM followed_files", [])
        return [camera for camera, origin in rows if origin == "live" or (camera,) in followed]

    def first_time(self, camera: str) -> float | None:
        return self._select("SELECT min(time) FROM verdicts WHERE camera = ?", [camera])[0][0]

    def trend(self, camera: str, start: float, seconds: float, count: int) -> list[Slice]:
        """Those of `count` slices, each `seconds` long, that hold a verdict."""
        # One row comes back, since each would cost a wait for the pipeline to yield the GIL.
        values = {"camera": camera, "start": start, "seconds": seconds, "count": count}
        [(slices,)] = self._select(_TREND, values | {"limit": MAX_IN_SLICE})
        return [
            Slice(index, Counter(states), *figures)
            for index, states, *figures in json.loads(slices)
            if states
        ]

    def _page(
        self,
        columns: str,
        table: str,
        equal: dict[str, str],
        before: Cursor,
        count: int,
        read: Callable[..., Row],
    ) -> RowPage[Row]:
        tests = "".join(f"{column} = ? AND " for column in equal)
        rows = self._select(
            f"SELECT time, seq, {columns} FROM {table} "
            f"WHERE {tests} time <= ? AND (time < ? OR seq < ?) "
            "ORDER BY time DESC, seq DESC LIMIT ?",
            [*equal.values(), before.time, before.time, before.seq, count + 1],
        )
        older = Cursor(*rows[count - 1][:2]) if len(rows) > count else None
        return RowPage([read(*row[2:]) for row in rows[:count]], older)

    def _select(self, query: str, values: Sequence[object] | dict[str, object]) -> list[Any]:
        # A connection that lasts one query holds back no checkpoint, and follows a replaced file.
        with closing(open_for_reading(self._state_dir)) as database:
            return database.execute(query, values).fetchall()


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
