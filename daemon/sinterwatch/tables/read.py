"""The one reader of users' tables: CSV, TSV and workbooks, as plants save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import chardet

from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.tables import limits, workbook
from sinterwatch.tables.cells import Cell
from sinterwatch.tables.layout import HEADER_WITHIN_ROWS, NumberedRow, find_header, lay_out
from sinterwatch.tables.table import Table
from sinterwatch.tables.write import unescaped

SUFFIXES = {".csv", ".tsv", ".tab", ".txt"} | workbook.SUFFIXES

_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "cp1251",
    "cp1252",
]
_FOREIGN_WORD = re.compile(r"[^\0-\x7f]\w{0,20}")
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# A spreadsheet may pad each row to its own full width.
_MAX_SEPARATORS = 16_384
_PADDING = " \t\r\n\0\xa0\u3000\ufeff"


def read_table(
    path: Path,
    *,
    encoding: str | None = None,
    wanted: Sequence[str] = (),
    keep_misshapen: bool = False,
) -> Table:
    """`wanted` names help to find the header; asking the table for one that it lacks is the error.

    A row with too few or too many cells is refused, or else listed in `Table.misshapen`.
    """
    with (
        explain_os_error(f"cannot read {path}", "give a CSV file or a workbook"),
        path.open("rb") as file,
    ):
        too_large = path.stat().st_size > limits.MAX_BYTES
        content = b"" if too_large else file.read(path.stat().st_size or limits.MAX_BYTES + 1)
    if too_large or len(content) > limits.MAX_BYTES:
        raise _over_limit(path, f"{limits.MAX_BYTES >> 20} MB")
    # Exports are often misnamed, so the zip or OLE signature decides.
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        table = _from_workbook(path, wanted)
    else:
        text, read_as, confidence = _decode(path, content, encoding)
        table = _from_text(path, text, wanted)
        is_guess = not (encoding or read_as.lower().startswith("utf"))
        if is_guess and (word := _FOREIGN_WORD.search(text)):
            table.notes.append(
                f"Read {path.name} as {read_as}: if {word[0]!r} looks wrong, give --encoding."
            )
            if confidence <= chardet.MINIMUM_THRESHOLD:
                table = replace(table, doubtful_encoding=read_as)
    if table.misshapen and not keep_misshapen:
        row, cause = next(iter(table.misshapen.items()))
        raise InputError(
            f"{table.where(row)}: {cause}. Complete the row, or put quotes around cells that "
            f"contain {table.separator!r}"
        )
    return table


def _decode(path: Path, content: bytes, encoding: str | None) -> tuple[str, str, float]:
    """The text, the name of its encoding, and the detector's confidence in that."""
    confidence = 1.0
    if not encoding:
        found = chardet.detect(
            content,
            include_encodings=_ENCODINGS,
            no_match_encoding="utf-8",
            max_bytes=limits.MAX_BYTES,
        )
        encoding, confidence = found["encoding"], found["confidence"]
    if encoding is None:
        raise InputError(f"{path} is not text in a known encoding: give a table, or --encoding")
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding, confidence
    except (LookupError, ValueError) as error:
        raise InputError(f"cannot read {path} ({error}): give another --encoding") from None


def _from_workbook(path: Path, wanted: Sequence[str]) -> Table:
    sheets = workbook.read_sheets(path)
    headers = {name: find_header(rows, wanted) for name, rows in sheets.items()}
    best = max((fit for fit, _ in headers.values()), default=(0, 0))
    names = [name for name, (fit, _) in headers.items() if fit == best]
    if best == (0, 0):
        raise _no_header(path)
    if len(names) > 1:
        raise InputError(
            f"{path} has the table on several sheets ({', '.join(map(repr, names))}): join them "
            "into one, or save only the sheet that you need"
        )
    rows, (_, header) = sheets[names[0]], headers[names[0]]
    _check_size(path, len(rows), len(rows[header]))
    return lay_out(path, rows[header], enumerate(rows[header + 1 :], start=header + 2))


def _from_text(path: Path, text: str, wanted: Sequence[str]) -> Table:
    tops = {separator: _top(text[: 1 << 20], separator) for separator in _SEPARATORS}
    headers = {separator: find_header(top, wanted) for separator, top in tops.items()}
    separator = max(headers, key=lambda each: headers[each][0])
    fit, header = headers[separator]
    if fit == (0, 0):
        raise _no_header(path)
    names = tops[separator][header]
    while names[-1] == "":
        names.pop()
    _check_size(path, max(text.count("\n"), text.count("\r")), len(names))
    if text.count(separator) > limits.MAX_CELLS:
        raise _over_limit(path, f"{limits.MAX_CELLS:,} cells")
    return lay_out(path, names, _rows_below(path, text, separator, header), separator)


def _top(text: str, separator: str) -> list[list[Cell]]:
    rows = []
    with suppress(csv.Error):  # the wrong separator; with the right one, the full read reports it
        for row in islice(_reader(io.StringIO(text, ""), separator), HEADER_WITHIN_ROWS):
            rows.append(_cleaned(row[: limits.MAX_COLUMNS + 1]))
    return rows


def _rows_below(path: Path, text: str, separator: str, header: int) -> Iterator[NumberedRow]:
    lines = _lines(path, text, separator)
    number = len(list(islice(_reader(lines, separator), header + 1)))
    try:
        # Strict, or a quote that is never closed swallows the rest of the file.
        for row in _reader(lines, separator, strict=True):
            number += 1
            yield number, _cleaned(row)
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}. Check its quotes") from None


def _lines(path: Path, text: str, separator: str) -> Iterator[str]:
    """Not StringIO, which would hold the text again at four bytes a character."""
    for line in _LINE.finditer(text):
        if text.count(separator, *line.span()) > _MAX_SEPARATORS:
            raise _over_limit(path, f"{limits.MAX_COLUMNS:,} columns")
        yield line[0]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cleaned(row: list[str]) -> list[Cell]:
    cells = [cell.strip(_PADDING) for cell in row]
    return [unescaped(cell) if "'" in cell else cell for cell in cells]


def _check_size(path: Path, rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, limits.MAX_COLUMNS, "columns"),
        (rows, limits.MAX_ROWS, "rows"),
        (rows * columns, limits.MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise _over_limit(path, f"{limit:,} {unit}")


def _over_limit(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is over the limit of {limit}: export a part of it")


def _no_header(path: Path) -> InputError:
    return InputError(
        f"{path} is empty, or has no row of column names in its first {HEADER_WITHIN_ROWS} rows: "
        "export it again, with a header"
    )
