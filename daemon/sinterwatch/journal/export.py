"""History as tables."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from sinterwatch.journal.heats import SAME_HEAT_SECONDS
from sinterwatch.journal.samples import laboratory_results
from sinterwatch.signals.settings import Signal
from sinterwatch.tables.cells import fold

Table = tuple[Sequence[str], Iterator[Sequence[object]]]

# Of each heat, the revision that its reading was joined to, or else the last. Later revisions
# may already show the correction, and a model trained on them would learn the outcome.
_HEATS = """
    SELECT heats.heat_id, heats.converter, heats.time, json_extract(message, '$.origin'),
        {fields}, end_temp
    FROM heats LEFT JOIN outcomes ON prediction = heats.seq
    WHERE heats.time BETWEEN :start AND :end AND (end_temp IS NOT NULL OR NOT EXISTS (
        SELECT 1 FROM heats AS other LEFT JOIN outcomes AS its ON its.prediction = other.seq
        WHERE other.heat_id = heats.heat_id AND other.converter = heats.converter
          AND abs(other.time - heats.time) <= :window
          AND (other.seq > heats.seq OR its.seq IS NOT NULL)))
    ORDER BY heats.time, heats.seq
"""
_VERDICT_FIELDS = (
    *("time", "id", "camera", "origin", "frame", "frame_time", "state", "quality", "reason"),
    *("likeliest", "confidence", "model", "discharge_period_seconds"),
)
_LAYER_FIELDS = ("thickness", "height", "peak_celsius", "mean_celsius", "evenness")
_MILLIMETRE_FIELDS = ("thickness_mm", "height_mm")
_ZONE_FIELDS = ("thickness", "height", "peak_celsius", "mean_celsius", *_MILLIMETRE_FIELDS)
_MOST_ZONES = """
    SELECT coalesce(max(json_array_length(message, '$.red_layer.zones')), 0) FROM verdicts
    WHERE time BETWEEN ? AND ?
"""
_EVENT_FIELDS = (
    *("time", "id", "alarm", "event", "state", "occurrence"),
    *("priority", "user", "message"),
)


def heats(database: sqlite3.Connection, start: float, end: float) -> Table:
    span = {"start": start, "end": end, "window": SAME_HEAT_SECONDS}
    own = ("heat_id", "converter", "time", "origin")
    # A journal that the daemon has not opened since an upgrade has no `fields` yet.
    columns = [name for _, name, *_ in database.execute("PRAGMA table_info(heats)")]
    column = "coalesce(fields, inputs)" if "fields" in columns else "inputs"
    spellings = {fold(name): name for name in _keys(database, "heats", column, "$")}
    for name in (*own, "end_temp", ""):
        spellings.pop(fold(name), None)
    names, sql = spellings.values(), _HEATS.format(fields=column)

    def rows() -> Iterator[Sequence[object]]:
        for heat_id, converter, time, origin, fields, end_temp in database.execute(sql, span):
            when = datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
            values = {fold(name): value for name, value in json.loads(fields).items()}
            yield heat_id, converter, when, origin, *map(values.get, spellings), end_temp

    return [*own, *names, "end_temp"], rows()


def verdicts(
    database: sqlite3.Connection, start: float, end: float, signals: Sequence[Signal] = ()
) -> Table:
    """Each pallet has the results of those `signals` that come from the laboratory."""
    live = _keys(database, "verdicts", "message", "$.signals")
    results = laboratory_results(database, signals, start, end)
    analysed = list(dict.fromkeys(name for _, name in results))

    def joined(verdict: dict) -> Iterator[object]:
        discharged = datetime.fromisoformat(verdict["time"]).timestamp()
        for name in analysed:
            ours = results.get((verdict["camera"], name)) if verdict["frame_time"] else None
            sample = ours.of_pallet(discharged) if ours else None
            yield sample and sample.value
            yield sample and datetime.fromtimestamp(sample.time, UTC)

    (zones,) = database.execute(_MOST_ZONES, (start, end)).fetchone()
    classes = _keys(database, "verdicts", "message", "$.probabilities")
    header = [
        *_VERDICT_FIELDS,
        *(f"red_layer_{name}" for name in _LAYER_FIELDS),
        *(f"probability_{name}" for name in classes),
        "state_code",
        *(f"red_layer_{name}" for name in _MILLIMETRE_FIELDS),
        *(f"signal_{name}" for name in live),
        *(f"lab_{name}{ending}" for name in analysed for ending in ("", "_time")),
        "red_layer_approximate",
        *(f"zone_{number + 1}_{name}" for name in _ZONE_FIELDS for number in range(zones)),
    ]
    return header, (
        [
            *map(verdict.get, _VERDICT_FIELDS),
            *map((verdict["red_layer"] or {}).get, _LAYER_FIELDS),
            *map((verdict["probabilities"] or {}).get, classes),
            verdict.get("state_code"),
            *map((verdict["red_layer"] or {}).get, _MILLIMETRE_FIELDS),
            *map(verdict.get("signals", {}).get, live),
            *joined(verdict),
            (verdict["red_layer"] or {}).get("approximate"),
            *_zone_cells(verdict, zones),
        ]
        for verdict in _messages(database, "verdicts", start, end)
    )


def alarms(database: sqlite3.Connection, start: float, end: float) -> Table:
    return [*_EVENT_FIELDS, "evidence"], (
        [*map(event.get, _EVENT_FIELDS), json.dumps(event["evidence"], ensure_ascii=False)]
        for event in _messages(database, "events", start, end)
    )


EXPORTS: dict[str, Callable[[sqlite3.Connection, float, float], Table]] = {
    "heats": heats,
    "verdicts": verdicts,
    "alarms": alarms,
}


def _zone_cells(verdict: dict, count: int) -> list[object]:
    """Each figure's zones lie side by side, so that a spreadsheet can shade them as a map."""
    zones = verdict["red_layer"]["zones"] if verdict["red_layer"] else []
    zones = (zones + [{}] * count)[:count]
    return [zone.get(name) for name in _ZONE_FIELDS for zone in zones]


def _messages(database: sqlite3.Connection, table: str, start: float, end: float) -> Iterator[dict]:
    sql = f"SELECT message FROM {table} WHERE time BETWEEN ? AND ? ORDER BY seq"
    return (json.loads(message) for (message,) in database.execute(sql, (start, end)))


def _keys(database: sqlite3.Connection, table: str, column: str, path: str) -> list[str]:
    """Every key that a JSON object has had, since inputs and classes change with the model."""
    sql = f"SELECT DISTINCT key FROM {table}, json_each({column}, ?) WHERE key IS NOT NULL"
    return [key for (key,) in database.execute(sql, (path,))]
