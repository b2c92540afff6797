"""CSV that a spreadsheet opens without running any of it."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from sinterwatch.tables.cells import is_number

# Apostrophes count too, so that the reader can take exactly one off again.
FORMULA = re.compile(r"['\s]*[=+\-@]")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Open `file` with `newline=""`. None is an empty cell."""
    writer = csv.writer(file)
    writer.writerow(map(_escaped, header))
    writer.writerows(map(_escaped, row) for row in rows)


def _escaped(cell: object) -> object:
    if isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, str) and FORMULA.match(cell) and not is_number(cell):
        return f"'{cell}"
    return cell
