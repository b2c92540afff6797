"""Laboratory results in the journal. They are joined to pallets when read, by the lag set then."""

import json
import logging
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from sinterwatch.errors import InputError
from sinterwatch.journal.journal import Journal
from sinterwatch.messages.inputs import Reading
from sinterwatch.signals.laboratory import Results, read_results
from sinterwatch.signals.settings import Signal

log = logging.getLogger(__name__)

_ADD = """
    INSERT INTO samples VALUES (NULL, ?, ?, ?, ?)
    ON CONFLICT (camera, name, time) DO UPDATE SET value = excluded.value
    WHERE value != excluded.value
"""
_SELECT = "SELECT time, value FROM samples WHERE camera = ? AND name = ? AND time BETWEEN ? AND ?"


def add_sample(journal: Journal, reading: Reading, *, durable: bool = False) -> None:
    """A later result for the same sample time is a correction. A durable one is never dropped."""
    if reading.time and reading.value is not None:
        sample = (reading.camera, reading.name, reading.time.timestamp())
        write = journal.write if durable else journal.write_history
        write(_ADD, *sample, json.dumps(reading.value), key=sample)


def laboratory_results(
    database: sqlite3.Connection, signals: Iterable[Signal], start: float, end: float
) -> dict[tuple[str, str], Results]:
    """By camera and name, those that may describe a pallet discharged from `start` to `end`."""
    return {
        (signal.camera, signal.name): _results(database, signal, start, end)
        for signal in signals
        if signal.settings.is_laboratory
    }


def _results(database: sqlite3.Connection, signal: Signal, start: float, end: float) -> Results:
    settings, values = signal.settings, {}
    lag, reach = settings.lag_seconds or 0, settings.span_seconds / 2
    first, last = start + lag - reach, end + lag + reach
    with suppress(sqlite3.OperationalError):  # an earlier format has no such table
        rows = database.execute(_SELECT, (signal.camera, signal.name, first, last))
        values = {time: json.loads(value) for time, value in rows}
    try:  # the file may be newer than what a daemon has stored of it
        for each in read_results(signal) if settings.table else ():
            if each.problem:
                log.warning("laboratory result skipped: %s", each.problem)
            elif each.time and first <= each.time.timestamp() <= last:
                values[each.time.timestamp()] = each.value
    except InputError as error:
        log.warning("only stored laboratory results are used: %s", error)
    return Results(settings, values)
