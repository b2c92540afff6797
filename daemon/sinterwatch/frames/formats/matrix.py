"""A block of numbers in a text file, as camera software and spreadsheets write it."""

import csv
import json
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from sinterwatch.errors import InputError
from sinterwatch.frames.limits import MAX_SIDE, check_size
from sinterwatch.tables.cells import decimal_marks, is_blank

MAX_HEADING = 2**16
_MAX_LINES = 3 * MAX_SIDE  # some writers leave an empty line after each row
_MAX_LINE_LENGTH = 16 * MAX_SIDE  # also the most that the csv module takes in one cell
_NUMBERS_ONLY = re.compile(r"""(?:[-+−\d\s.,;|"']|(?<=\d)[eE]|(?i:nan|inf))*+""")
_NUMBER = re.compile(r"[-+]?[\d.,．]+(?:[eE][-+]?\d+)?")
_UNMARKED = re.compile(r"(?<![^\t])-?\d+(?![^\t])")
_FLOATS = TypeAdapter(list[float])


class Matrix(NamedTuple):
    heading: list[str]  # the lines above the numbers, but for empty ones
    values: np.ndarray


def as_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def read_matrix(text: str) -> Matrix:
    """Read the rows of numbers, without the row and column numbers that may frame them."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if text.count("\n") > _MAX_LINES:
        raise InputError(
            f"the file is over the limit of {MAX_SIDE} rows; export one frame per file"
        )
    lines = {
        number: line
        for number, line in enumerate(text.split("\n"), start=1)
        if line.strip(' \t,;"\x1a')
    }
    if any(len(line) > _MAX_LINE_LENGTH for line in lines.values()):
        raise InputError(
            f"the file is over the limit of {MAX_SIDE} columns; export one row per line"
        )
    first = _first_row(lines)
    delimiter = _delimiter(next(reversed(lines.values())), lines[first])
    width = _with_tabs(lines[first], delimiter).count("\t") + 1
    above = [number for number in lines if number < first]
    if above and _is_labelled_row(_with_tabs(lines[above[-1]], delimiter), width):
        first = above.pop()
        lines[first] = lines[first].split(delimiter, 1)[-1]
    while above and _is_damaged_row(_with_tabs(lines[above[-1]], delimiter).split("\t"), width):
        first = above.pop()
    heading = [lines.pop(number) for number in above]
    for number, line in lines.items():
        lines[number] = _with_tabs(line, delimiter)
    check_size(lines[first].count("\t") + 1, max(len(lines), 2))
    return Matrix(heading, _numbers(_without_numbering(lines)))


def _without_numbering(lines: dict[int, str]) -> dict[int, str]:
    first, top = next(iter(lines.items()))
    if len(lines) > 2 and _counts_up(top.split("\t")):
        del lines[first]
    starts = [line.partition("\t")[0] for line in lines.values()]
    if _counts_up(starts) and all(line.count("\t") > 1 for line in lines.values()):
        for number, line in lines.items():
            lines[number] = line.partition("\t")[2]
    return lines


def is_row(line: str) -> bool:
    return bool(_NUMBERS_ONLY.fullmatch(line) and re.search(r'\d\.?"?[\s,;|]+"?[-+−.]*\d', line))


def _is_damaged_row(cells: list[str], width: int) -> bool:
    """A row with a bad cell must not pass for a title, or the picture would lose it unnoticed."""
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return len(cells) >= width and 2 * numbers >= len(cells) and not _counts_up(cells[1:])


def _is_labelled_row(line: str, width: int) -> bool:
    """FLIR Tools writes "Frame 1" before the first row, and an empty cell before the others."""
    label, *cells = line.split("\t")
    is_label = len(cells) == width and not _NUMBER.fullmatch(label)
    return is_label and _is_damaged_row(cells, width) and not _counts_up(cells)


def _first_row(lines: dict[int, str]) -> int:
    passed = 0
    for number, line in lines.items():
        if is_row(line):
            return number
        if (passed := passed + len(line)) > MAX_HEADING:
            break
    raise InputError(
        "the file contains no rows of numbers; export the frame as a temperature table"
    )


def _delimiter(*rows: str) -> str | None:
    """The mark between cells, or None for runs of spaces."""
    sample = " ".join(rows)
    for mark in "\t;|":
        if mark in sample:
            return mark
    spaced = any(re.search(r'[\d"] +["\d-]', row) for row in rows)
    return None if spaced and '",' not in sample else ","


def _with_tabs(line: str, delimiter: str | None) -> str:
    if '"' in line:
        line = "\t".join(next(csv.reader([line], delimiter=delimiter or " ")))
    else:
        line = line.replace(delimiter, "\t") if delimiter else "\t".join(line.split())
    for grouping in " '\xa0\u202f\x1a":
        line = line.replace(grouping, "")
    return line.replace("−", "-").strip("\t")


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))


def _numbers(lines: dict[int, str]) -> np.ndarray:
    first_number, first_line = next(iter(lines.items()))
    width = first_line.count("\t") + 1
    for number, line in lines.items():
        if (cells := line.count("\t") + 1) != width:
            if _is_labelled_row(line, width):
                raise InputError(f"line {number} starts another frame; export one frame per file")
            raise InputError(
                f"line {number} has {cells} values and line {first_number} has {width}; the file "
                "is incomplete or was edited, so export it again"
            )
    decimal, grouping = _marks(lines)
    for number, line in lines.items():
        lines[number] = line.replace(grouping, "").replace(decimal, ".")
    return np.array([_row(number, line) for number, line in lines.items()])


def _marks(lines: dict[int, str]) -> tuple[str, str]:
    """The decimal mark and the thousands separator."""
    used = [mark for mark in ".," if any(mark in line for line in lines.values())]
    rows = (line.split("\t") for line in lines.values())
    if len(used) == 2:
        used = list(decimal_marks({cell for row in rows for cell in row}))
        if len(used) != 1:
            raise InputError("the file mixes decimal points and commas; export it again")
    elif used:
        # Only beside whole numbers can the one mark be a thousands separator.
        whole = (n for n, line in lines.items() if line.count(used[0]) <= line.count("\t"))
        number = next((n for n in whole if _UNMARKED.search(lines[n])), None)
        if number and not any(used[0] in decimal_marks(row) for row in rows):
            raise InputError(
                f"line {number} has whole numbers, so 1{used[0]}050 elsewhere may mean 1050; save "
                "the file without thousands separators"
            )
    return (",", ".") if used == [","] else (".", ",")


def _row(number: int, line: str) -> np.ndarray:
    """A blank cell is a dead pixel, and becomes NaN."""
    with suppress(ValueError):
        # Most rows are also valid JSON, which pydantic parses three times faster than np.loadtxt.
        cells = line.replace("\t", ",")
        return np.array(_FLOATS.validate_json(f"[{cells}]", strict=True))
    values = []
    for cell in line.split("\t"):
        try:
            values.append(np.nan if is_blank(cell) else float(cell))
        except ValueError:
            cause = f"{cell[:20]!r} in line {number} is not a number; export the file again"
            raise InputError(cause) from None
    return np.array(values)
