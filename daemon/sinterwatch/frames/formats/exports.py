"""Temperature tables as text: the exports of SmartView, IRBIS and FLIR, and plain matrices."""

import re

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import HOTTEST_CELSIUS, RawFrame, from_numbers, is_whole
from sinterwatch.frames.formats.headings import ASK, heading_unit, units_in
from sinterwatch.frames.formats.matrix import Matrix, as_text, is_row, read_matrix
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.tables.times import find_time


def read_export(data: bytes, unit: StatedUnit | None = None) -> RawFrame:
    matrix = read_matrix(as_text(data))
    values = matrix.values
    if len(values) < 2:
        raise InputError(
            "the file contains only one row of numbers; export the whole frame, one row per line"
        )
    lines = [line.strip(' \t,;"') for line in matrix.heading]
    if lines and lines[-1].casefold() == "[data]":
        pairs = (line.partition("=") for line in lines)
        settings = {key.strip().lower(): value.strip() for key, _, value in pairs}
        return _read_irbis(settings, matrix, unit)
    if lines and _names_columns(lines[-1], values.shape[1]):
        raise InputError(
            f"the file has named columns ({lines[-1][:30]!r}), so it is not a frame; export a "
            "table that contains only temperatures"
        )
    whole = bool(lines) and is_whole(values) and not np.any(values > HOTTEST_CELSIUS)
    return from_numbers(values, heading_unit(lines, unit, whole_numbers=whole))


def starts_an_export(text: str) -> bool:
    """Whether the first part of a file may be a frame's, and is not that of a note or a log."""
    above = ""
    for line in filter(str.strip, text.splitlines()):
        if is_row(line):
            width = len(_cells(line.strip(' \t,;"')))
            return not (width > 1 and _names_columns(above.strip(' \t,;"'), width))
        above = line
    return not text or "[Settings]" in text


def _cells(line: str) -> list[str]:
    return re.split(r"[\t;]" if re.search(r"[\t;]", line) else ",", line)


def _names_columns(line: str, width: int) -> bool:
    """A line as wide as the rows is no title: such a file is a log or a table of heats."""
    cells = _cells(line)
    stems = {re.sub(r"[-+−.,\d]", "", cell).strip(' "') for cell in cells[1:]} - {""}
    return len(cells) >= width and len(stems) > 1


def _read_irbis(settings: dict[str, str], matrix: Matrix, stated: StatedUnit | None) -> RawFrame:
    content = settings.get("content", "temperature")
    if not content.lower().startswith("temp"):
        raise InputError(
            f"the file contains {content[:30]!r}, not temperatures; export the thermogram"
        )
    written = settings.get("tempunit", "")
    heading = [written, f"({written})"]
    if not (stated or units_in(heading)):
        raise InputError(f"the file has the unknown TempUnit {written[:30]!r}; {ASK}")
    height, width = matrix.values.shape
    size = f"{settings.get('imagewidth', width)}x{settings.get('imageheight', height)}"
    if size != f"{width}x{height}":
        raise InputError(
            f"the file should contain {size[:30]} values but contains {width}x{height}; export it "
            "again"
        )
    time = find_time(f"{settings.get('params.rec.date')} {settings.get('params.rec.time')}")
    return from_numbers(matrix.values, heading_unit(heading, stated, whole_numbers=False), time)
