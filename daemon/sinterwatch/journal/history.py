"""Reading the journal while the daemon writes it. No query takes longer as the journal grows."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from sinterwatch.journal.database import open_for_reading
from sinterwatch.journal.heats import SAME_HEAT_SECONDS
from sinterwatch.messages.alarms import Event
from sinterwatch.messages.bof import HeatResult, HeatRevision
from sinterwatch.messages.envelope import Origin
from sinterwatch.messages.sinter import SignalValue, Verdict

# A camera in every-frame mode gives millions of verdicts a day. A slice reads only its first
# ones, which are all of them for a week of pallets.
MAX_IN_SLICE = 200
MAX_JUDGING_SECONDS = 30  # from a key frame to its verdict

# Each of these gives one row, since every row costs a wait for the pipeline to yield the GIL.
_SLICES = (
    "WITH RECURSIVE slices(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM slices WHERE n + 1 < :count)"
)
_IN_SLICE = (
    "camera = :camera AND time >= :start + n * :seconds AND time < :start + (n + 1) * :seconds"
)
_TREND = f"""{_SLICES}
SELECT json_group_array(json((
    SELECT json_array(
        n, json_group_array(CAST(time - :start AS INTEGER)), json_group_array(state),
        json_group_array(quality = 'starting'), json_group_array(thickness NOTNULL),
        avg(thickness), avg(peak_celsius)
    )
    FROM (
        SELECT time, state, quality, thickness, peak_celsius FROM verdicts WHERE {_IN_SLICE}
        ORDER BY time LIMIT {MAX_IN_SLICE}
    )
))) FROM slices
"""
_SAMPLES = f"""{_SLICES}
SELECT json_group_array(json((
    SELECT json_extract(message, '$.origin', '$.red_layer.zones', '$.signals') FROM verdicts
    WHERE {_IN_SLICE} ORDER BY time LIMIT 1
))) FROM slices
"""
_NEIGHBOURS = """
SELECT (SELECT id FROM verdicts WHERE camera = ?1 AND time < ?2 ORDER BY time DESC LIMIT 1),
    (SELECT id FROM verdicts WHERE camera = ?1 AND time > ?2 ORDER BY time LIMIT 1)
"""
_LAST_TAKEN_BEFORE = f"""
SELECT time, seq FROM verdicts WHERE camera = ?1 AND time BETWEEN ?2 AND ?2 + {MAX_JUDGING_SECONDS}
    AND ?2 - strftime('%s', json_extract(message, '$.frame_time'))
        BETWEEN 0.001 AND {MAX_JUDGING_SECONDS}
ORDER BY time DESC LIMIT 1
"""
# Steps from each value of an indexed column to the next, and so reads no more rows than values.
DISTINCT = """
WITH RECURSIVE found(name) AS (
    SELECT min({column}) FROM {table} UNION ALL
    SELECT (SELECT min({column}) FROM {table} WHERE {column} > name) FROM found WHERE name NOTNULL
) SELECT name FROM found WHERE name NOTNULL
"""
_MODEL = "json_extract(message, '$.model')"
# A reading is joined to one revision at most, but it is that of the later revisions too.
_OWN_READING = "(SELECT end_temp FROM outcomes WHERE prediction = heats.seq)"
_HEATS_READING = f"""(
    SELECT end_temp FROM outcomes LEFT JOIN heats AS joined ON joined.seq = prediction
    WHERE outcomes.heat_id = heats.heat_id AND iif(
        prediction NOTNULL,
        joined.converter = heats.converter AND abs(joined.time - heats.time) <= {SAME_HEAT_SECONDS}
            AND (heats.seq > joined.seq OR heats.time > joined.time),
        (outcomes.converter = heats.converter OR '' IN (outcomes.converter, heats.converter))
            AND abs(outcomes.time - heats.listed) <= {SAME_HEAT_SECONDS}
    )
)"""
_ALL_ACTIONS = """(
    SELECT time, seq, user, action, detail FROM actions UNION ALL
    SELECT time, 0, user, action, detail FROM (
        SELECT json_extract(value, '$[0]') AS time, json_extract(value, '$[1]') AS user,
            json_extract(value, '$[2]') AS action, json_extract(value, '$[3]') AS detail
        FROM json_each(:others)
    ) AS other WHERE NOT EXISTS (
        SELECT 1 FROM actions WHERE time BETWEEN other.time AND other.time + 10
            AND user = other.user AND action = other.action
    )
)"""


class Cursor(NamedTuple):
    """Where a page of rows starts: just before this. `seq` orders rows that share a time."""

    time: float
    seq: int = 0


NEWEST = Cursor(float("inf"))


@dataclass(frozen=True)
class RowPage[Row]:
    rows: list[Row]  # newest first
    older: Cursor | None
    newer: Cursor | None


@dataclass(frozen=True)
class HeatRow:
    result: HeatResult | HeatRevision  # the latter for a heat that was collected without a model
    time: datetime
    target: float | None
    end_temp: float | None
    last_before_reading: bool  # so this revision is the one that accuracy is measured on

    @property
    def error_celsius(self) -> float | None:
        return None if self.target is None or self.end_temp is None else self.end_temp - self.target


@dataclass(frozen=True)
class Action:
    time: datetime
    user: str
    action: str
    detail: str


class Slice(NamedTuple):
    """The verdicts in one of a trend's equal stretches of time. Each list has one item for each."""

    number: int
    times: list[int]  # seconds from the trend's start
    states: list[str]
    starting: list[int]
    measured: list[int]
    thickness: float | None
    peak_celsius: float | None


class Sample(NamedTuple):
    """What only a verdict's message holds, which is too slow to read for every one."""

    origin: Origin
    zones: list[dict[str, float]] | None
    signals: dict[str, SignalValue | None] | None


class History:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def verdict(self, verdict_id: str) -> Verdict | None:
        rows = self._select("SELECT message FROM verdicts WHERE id = ?", [verdict_id])
        return Verdict.model_validate_json(rows[0][0]) if rows else None

    def verdicts(
        self, camera: str, before: Cursor, count: int, state: str | None = None
    ) -> RowPage[Verdict]:
        equal = {"camera": camera, "state": state}
        return self._page("message", "verdicts", equal, before, count, Verdict.model_validate_json)

    def neighbours(self, verdict: Verdict) -> tuple[str | None, str | None]:
        """The ids of that camera's verdicts just before and just after it."""
        [ids] = self._select(_NEIGHBOURS, [verdict.camera, verdict.time.timestamp()])
        return ids

    def nearest(
        self, camera: str, time: float, reach: float, state: str | None
    ) -> tuple[str, float] | None:
        """The id and time of the verdict nearest to `time`, if one is within `reach` seconds."""
        ours = "SELECT id, time FROM verdicts WHERE camera = :camera"
        ours += " AND state = :state" if state else ""
        rows = self._select(
            f"SELECT * FROM ({ours} AND time < :time ORDER BY time DESC LIMIT 1) UNION ALL "
            f"SELECT * FROM ({ours} AND time >= :time ORDER BY time LIMIT 1)",
            {"camera": camera, "time": time, "state": state},
        )
        near = [row for row in rows if abs(row[1] - time) <= reach]
        return min(near, key=lambda row: abs(row[1] - time), default=None)

    def taken_before(self, camera: str, time: float) -> Cursor:
        """Where the pallets start whose frames were taken before that time."""
        rows = self._select(_LAST_TAKEN_BEFORE, [camera, time])
        return Cursor(rows[0][0], rows[0][1] + 1) if rows else Cursor(time)

    def cameras(self) -> list[str]:
        return [row[0] for row in self._select(DISTINCT.format(column="camera", table="verdicts"))]

    def alarm_sources(self) -> list[str]:
        return [row[0] for row in self._select(DISTINCT.format(column="source", table="events"))]

    def events(
        self, before: Cursor, count: int, source: str | None = None, priority: str | None = None
    ) -> RowPage[Event]:
        equal = {"source": source, "priority": priority}
        return self._page("message", "events", equal, before, count, Event.model_validate_json)

    def heats(
        self, before: Cursor, count: int, heat_id: str | None = None, converter: str | None = None
    ) -> RowPage[HeatRow]:
        def read(message: str, model: str | None, time: float, *celsius: float | None) -> HeatRow:
            target, own, shared = celsius
            result = (HeatResult if model else HeatRevision).model_validate_json(message)
            return HeatRow(result, _utc(time), target, own or shared, own is not None)

        columns = f"message, {_MODEL}, time, target, {_OWN_READING}, {_HEATS_READING}"
        equal = {"heat_id": heat_id, "converter": converter}
        return self._page(columns, "heats", equal, before, count, read, time="listed")

    def actions(self, before: Cursor, count: int, others: Sequence[Action] = ()) -> RowPage[Action]:
        """`others` are from other records. Those that the journal has too are listed once."""

        def read(time: float, *texts: str) -> Action:
            return Action(_utc(time), *texts)

        rows = [(each.time.timestamp(), each.user, each.action, each.detail) for each in others]
        columns = "time, user, action, detail"
        return self._page(columns, _ALL_ACTIONS, {}, before, count, read, others=json.dumps(rows))

    def live_cameras(self) -> list[str | None]:
        """Those whose retained state came from the plant. None stands for the converters."""
        rows = self._select(
            "SELECT json_extract(payload, '$.camera'), json_extract(payload, '$.origin') "
            "FROM retained WHERE json_extract(payload, '$.alarm') IS NULL",
            [],
        )
        return [camera for camera, origin in rows if origin == "live"]

    def first_time(self, camera: str) -> float | None:
        return self._select("SELECT min(time) FROM verdicts WHERE camera = ?", [camera])[0][0]

    def trend(self, camera: str, start: float, seconds: float, count: int) -> list[Slice]:
        """Those of `count` slices, each `seconds` long, that hold a verdict."""
        slices = (Slice(*each) for each in self._sliced(_TREND, camera, start, seconds, count))
        return [each for each in slices if each.times]

    def samples(self, camera: str, start: float, seconds: float, count: int) -> list[Sample | None]:
        """Of the first verdict in each of `count` slices."""
        found = self._sliced(_SAMPLES, camera, start, seconds, count)
        return [Sample(*each) if each else None for each in found]

    def _sliced(self, query: str, camera: str, start: float, seconds: float, count: int) -> Any:
        values = {"camera": camera, "start": start, "seconds": seconds, "count": count}
        return json.loads(self._select(query, values)[0][0])

    def _page[Row](
        self,
        columns: str,
        table: str,
        equal: Mapping[str, str | None],
        before: Cursor,
        count: int,
        read: Callable[..., Row],
        time: str = "time",
        **values: object,
    ) -> RowPage[Row]:
        tests = "".join(f"{column} = :{column} AND " for column, value in equal.items() if value)
        values |= {**equal, **before._asdict(), "limit": count + 1}
        rows = self._select(
            f"SELECT {time}, seq, {columns} FROM {table} "
            f"WHERE {tests} {time} <= :time AND ({time} < :time OR seq < :seq) "
            f"ORDER BY {time} DESC, seq DESC LIMIT :limit",
            values,
        )
        later = self._select(
            f"SELECT {time}, seq FROM {table} "
            f"WHERE {tests} {time} >= :time AND ({time} > :time OR seq >= :seq) "
            f"ORDER BY {time}, seq LIMIT :limit",
            values,
        )
        return RowPage(
            [read(*row[2:]) for row in rows[:count]],
            older=Cursor(*rows[count - 1][:2]) if len(rows) > count else None,
            newer=Cursor(*later[count]) if len(later) > count else NEWEST if later else None,
        )

    def _select(self, query: str, values: Sequence[object] | dict[str, object] = ()) -> list[Any]:
        # A connection that lasts one query holds back no checkpoint, and follows a replaced file.
        with closing(open_for_reading(self._state_dir)) as database:
            return database.execute(query, values).fetchall()


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
