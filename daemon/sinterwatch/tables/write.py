"""CSV that a spreadsheet opens without running any of it."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TextIO

from sinterwatch.tables.cells import is_number

# Where a formula could begin: at the start of a cell, or after a character at which a spreadsheet
# may split it. One that splits on semicolons or tabs ignores quotes that follow a comma, so quoting
# is no protection. Apostrophes count too, so that `unescaped` can take exactly one off again.
_START = r"(?:^|(?<=[;|\t\r\n]))"
_FORMULA = r"""(?=(?:['"]|[^\S\t\r\n])*+[=+\-@])"""
_UNESCAPED, _ESCAPED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Open `file` with `newline=""`. None is an empty cell."""
    writer = csv.writer(file)
    writer.writerow(map(_escaped, header))
    writer.writerows(map(_escaped, row) for row in rows)


def unescaped(cell: str) -> str:
    """The text as it was before `write_csv`."""
    return _ESCAPED.sub("", cell)


def _escaped(cell: object) -> object:
    if isinstance(cell, datetime):
        return cell.isoformat()
    if cell is None or isinstance(cell, int | float):
        return cell
    escaped, count = _UNESCAPED.subn("'", text := str(cell))
    return escaped if count and not is_number(text) else text
