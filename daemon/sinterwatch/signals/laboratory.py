"""Laboratory results: reading them from a table, and finding the pallets that each describes."""

import math
from bisect import bisect
from collections.abc import Mapping
from typing import NamedTuple

from sinterwatch.messages.inputs import Reading
from sinterwatch.messages.sinter import SignalValue
from sinterwatch.signals.settings import Signal, SignalSettings
from sinterwatch.signals.values import reading_of, unknown
from sinterwatch.tables.cells import is_blank
from sinterwatch.tables.read import read_table
from sinterwatch.tables.times import parse_timestamp


class LabSample(NamedTuple):
    time: float  # when it was taken, in Unix seconds
    value: SignalValue


class Results:
    """One signal's samples."""

    def __init__(self, settings: SignalSettings, values: Mapping[float, SignalValue]) -> None:
        self.samples = [LabSample(time, values[time]) for time in sorted(values)]
        self.lag_seconds, self.span_seconds = settings.lag_seconds or 0, settings.span_seconds

    def of_pallet(self, discharged: float) -> LabSample | None:
        """Where the periods of two samples overlap, the nearer one."""
        due = discharged + self.lag_seconds
        index = bisect(self.samples, due, key=lambda sample: sample.time)
        near = self.samples[max(index - 1, 0) : index + 1]
        best = min(near, key=lambda sample: abs(sample.time - due), default=None)
        return best if best and abs(best.time - due) <= self.span_seconds / 2 else None


def read_results(signal: Signal) -> list[Reading]:
    """Its table's results, and last, why a row is none, if one is. Raises InputError."""
    settings, column = signal.settings, signal.settings.column or signal.name
    assert settings.table
    table = read_table(settings.table, wanted=[settings.time_column, column])
    numbers, _ = table.numbers(column)  # the whole column settles its decimal mark
    readings, faults = [], []
    cells = zip(table.cells(settings.time_column), table.cells(column), numbers, strict=True)
    for row, (stamp, cell, number) in enumerate(cells):
        if is_blank(cell):  # not analysed yet
            continue
        try:
            time = parse_timestamp(stamp, settings.time_zone, settings.time_format)
            as_written = settings.decimal_mark or math.isnan(number)
            reading = reading_of(signal, cell if as_written else float(number), time)
        except ValueError as error:
            reading = unknown(signal, f"{error}: correct the cell, or set time_format")
        if reading.problem:
            faults.append(unknown(signal, f"{table.where(row)}: {reading.problem}"))
        else:
            readings.append(reading)
    return readings + faults[:1]
