"""A shift log: a table of time ranges, each with the state that the strand was in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from sinterwatch.errors import InputError
from sinterwatch.labels.store import LabelledSpan, class_name
from sinterwatch.tables.cells import Cell, as_text, fold, is_blank
from sinterwatch.tables.read import read_table
from sinterwatch.tables.times import (
    CLOCK,
    DateOrder,
    at_clock,
    date_order,
    parse_time,
    plain,
    written_date,
)

DAY = timedelta(days=1)
HALF_A_DAY = DAY / 2
FRAME_TIME = "frame_time"  # a table with this in place of ranges labels single frames
ONE_FRAME = timedelta(milliseconds=1)


class LogColumns(NamedTuple):
    start: str = "start"
    end: str = "end"
    label: str = "label"
    date: str = "date"  # only needed for times of day without a date
    camera: str = "camera"  # optional


@dataclass(frozen=True)
class ShiftLog:
    spans: dict[int, LabelledSpan]  # by row number
    notes: list[str]  # what was left out


def read_shift_log(
    path: Path,
    camera: str,
    columns: LogColumns,
    *,
    zone: tzinfo | None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    classes: Sequence[str] = (),
) -> ShiftLog:
    """Every row is checked before any is used. `classes` are matched in any letter case."""
    table = read_table(path, encoding=encoding, wanted=[*columns[:3], FRAME_TIME])
    of_frames = table.find(columns.start) is None and table.find(FRAME_TIME) is not None
    starts = _plain(table.cells(FRAME_TIME if of_frames else columns.start))
    ends = starts if of_frames else _plain(table.cells(columns.end))
    days = _plain(table.cells_or_blanks(columns.date))
    cameras = [as_text(cell) for cell in table.cells_or_blanks(columns.camera)]
    names = table.texts(columns.label)
    table.refuse_doubtful(names)
    dates = dates or date_order([*starts, *ends, *days])
    spans: dict[int, LabelledSpan] = {}
    unlabelled = elsewhere = 0
    for row, name in enumerate(names):
        if cameras[row] and fold(cameras[row]) != fold(camera):
            elsewhere += 1
            continue
        if is_blank(name):
            unlabelled += 1
            continue
        try:
            if of_frames:
                start = parse_time(starts[row], zone, dates)
                end = start + ONE_FRAME
            else:
                start, end = _range(days[row], starts[row], ends[row], zone, dates)
            above = spans.get(table.row_numbers[row - 1]) if days[row] == days[row - 1] else None
            if above and CLOCK.fullmatch(starts[row]) and above.start - start > HALF_A_DAY:
                raise InputError(
                    f"{starts[row]} follows the evening of {days[row]}, and could be on that day "
                    "or the next: give each row the date on which it starts, in order of time"
                )
            spans[table.row_numbers[row]] = LabelledSpan(start, end, class_name(name, classes))
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from None
    _check_overlaps(path, spans)
    left_out = {"with no label": unlabelled, "for other cameras": elsewhere}
    notes = [f"Skipped rows {which}: {count}" for which, count in left_out.items() if count]
    return ShiftLog(spans, [*table.notes, *notes])


def _plain(cells: list[Cell]) -> list[str]:
    return [plain(as_text(cell)) for cell in cells]


def _range(
    day_text: str, start_text: str, end_text: str, zone: tzinfo | None, dates: DateOrder | None
) -> tuple[datetime, datetime]:
    if day_text and CLOCK.fullmatch(start_text):
        day = written_date(day_text, dates)
        start = at_clock(day, start_text, zone)
    else:
        start = parse_time(start_text, zone, dates)
        day = written_date(start_text, dates)
    if not CLOCK.fullmatch(end_text):
        end = parse_time(end_text, zone, dates)
    elif (end := at_clock(day, end_text, zone)) <= start - HALF_A_DAY:
        end = at_clock(day + DAY, end_text, zone)  # a night shift
    if end <= start:
        raise InputError(
            f"the range must end after it starts ({start_text} to {end_text}): correct its times"
        )
    return start, end


def _check_overlaps(path: Path, spans: dict[int, LabelledSpan]) -> None:
    rows = sorted(spans, key=lambda row: spans[row].start)
    last_to_end = None
    for row in rows:
        if last_to_end is not None:
            earlier, span = spans[last_to_end], spans[row]
            if span.start < earlier.end and span.name.casefold() != earlier.name.casefold():
                raise InputError(
                    f"{path}: rows {last_to_end} and {row} overlap, one as {earlier.name!r} and "
                    f"one as {span.name!r}: correct their times"
                )
        if last_to_end is None or spans[row].end > spans[last_to_end].end:
            last_to_end = row
