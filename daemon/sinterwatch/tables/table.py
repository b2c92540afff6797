"""A table as read: named columns, and each row's number in its file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.tables.cells import (
    AmbiguousNumber,
    Cell,
    as_number,
    as_text,
    decimal_marks,
    fold,
    is_blank,
    shown,
)
from sinterwatch.tables.times import AmbiguousDate, DateOrder, column_reader


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    rows: list[list[Cell]]
    row_numbers: list[int]
    separator: str = ","
    notes: list[str] = field(default_factory=list)  # what was skipped, for the user
    misshapen: dict[int, str] = field(default_factory=dict)  # the cause, by index into `rows`
    doubtful_encoding: str | None = None  # the code page, if it was a guess of low confidence

    def find(self, name: str) -> int | None:
        """The column's index, whatever the case and spacing of its name."""
        found = self._columns_by_name.get(fold(name), [])
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named {name!r}: rename one")
        return found[0] if found else None

    def index(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise self.lacks([name])
        return found

    def first_of(self, *names: str) -> str:
        """The first of these names that is a column's."""
        for name in names:
            if self.find(name) is not None:
                return name
        raise self.lacks(names[:1])

    def lacks(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"{self.path} has no column {_listed(names, 8)}. Its columns were read as "
            f"{_listed(self.names, 60)}: correct the name. If these names are unreadable, give "
            "--encoding"
        )

    def cells(self, name: str) -> list[Cell]:
        column = self.index(name)
        return [row[column] for row in self.rows]

    def cells_or_blanks(self, name: str) -> list[Cell]:
        return [""] * len(self.rows) if self.find(name) is None else self.cells(name)

    def texts(self, name: str) -> list[str]:
        return [as_text(cell) for cell in self.cells(name)]

    def numbers(self, name: str) -> tuple[np.ndarray, dict[int, str]]:
        """The column with NaN for blanks, and the cause for each row that is not a number."""
        cells = self.cells(name)
        distinct = set(cells)
        marks = decimal_marks(distinct) or self._decimal_marks
        mark = next(iter(marks)) if len(marks) == 1 else None
        values: dict[Cell, float] = {}
        causes: dict[Cell, str] = {}
        for cell in distinct:
            try:
                values[cell] = np.nan if is_blank(cell) else as_number(cell, mark)
            except AmbiguousNumber as error:
                if marks or "," in str(cell) or self.separator == ";":
                    causes[cell] = f"{name}: {error} (save the table without thousands separators)"
                else:  # nothing here suggests a country that writes thousands with a point
                    values[cell] = as_number(cell, ".")
            except ValueError as error:
                causes[cell] = f"{name}: {error}"
        faults = {row: causes[cell] for row, cell in enumerate(cells) if cell in causes}
        return np.array([values.get(cell, np.nan) for cell in cells], float), faults

    def times(
        self, name: str, dates: DateOrder | None = None
    ) -> tuple[list[datetime | None], str | None]:
        """The column with None for what is not a time, and why the first such cell is not.

        Raises AmbiguousDate if neither the column nor `dates` tells the day from the month.
        """
        cells = self.cells_or_blanks(name)
        read = column_reader((cell for cell in cells if not is_blank(cell)), dates)
        times: list[datetime | None] = []
        fault = None
        for row, cell in enumerate(cells):
            try:
                times.append(None if is_blank(cell) else read(cell))
            except AmbiguousDate as error:
                raise AmbiguousDate(f"{self.where(row)}: {name}: {error}") from None
            except ValueError as error:
                times.append(None)
                fault = fault or f"{self.where(row)}: {name}: {error}"
        return times, fault

    def refuse_doubtful(self, texts: Iterable[object]) -> None:
        """Call this for text that will be stored: a wrong code page would garble it for good."""
        foreign = (text for text in texts if isinstance(text, str) and not text.isascii())
        if self.doubtful_encoding and (text := next(foreign, None)):
            raise InputError(
                f"{self.path} does not state its text encoding. Read as {self.doubtful_encoding}, "
                f"it contains {shown(text)}: give --encoding, such as gbk, cp1251 or cp1252, or "
                "save it as UTF-8"
            )

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.row_numbers[row]}"

    @cached_property
    def _columns_by_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            columns.setdefault(fold(name), []).append(column)
        return columns

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The mark that most columns show, for a column that does not show its own."""
        sample = self.rows[:: len(self.rows) // 300 + 1]
        used = [decimal_marks(set(column)) for column in zip(*sample, strict=True)]
        points, commas = (sum(mark in marks for marks in used) for mark in ".,")
        # A grade such as 1.4301 does not outweigh a table of decimal commas.
        return {m for m, votes in ((".", points), (",", commas)) if 4 * votes > points + commas}


def _listed(names: Sequence[str], limit: int) -> str:
    text = ", ".join(repr(name[:60]) for name in names[:limit])
    return text if len(names) <= limit else f"{text} and {len(names) - limit} more"
