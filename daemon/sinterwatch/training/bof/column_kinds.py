"""Telling a column of numbers from one of categories."""

import re
from collections import Counter

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.tables.cells import is_blank, is_number
from sinterwatch.tables.table import Table

_SAMPLE = 2000
# Controllers write the largest float, 3.4e38, for a failed sensor.
_MAX_MAGNITUDE = 1e20
_WITH_UNIT = re.compile(r"[<>~≈+-]?\d[\d., ]*?\s*([^\d\s.,:/-][^\d]{0,8}[23]?)")


def holds_numbers(table: Table, name: str) -> bool:
    """True also of numbers with stray text, which must be refused and not become categories."""
    cells = [cell for cell in table.cells(name) if not is_blank(cell)]
    sample = cells[:: len(cells) // _SAMPLE + 1]
    texts = [str(cell) for cell in sample if not is_number(cell)]
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, texts) if match)
    with_unit = max(units.values(), default=0)
    return 2 * (len(texts) - with_unit) <= len(sample)


def numbers_or_refuse(table: Table, name: str) -> np.ndarray:
    values, faults = table.numbers(name)
    for row in np.flatnonzero(np.abs(values) > _MAX_MAGNITUDE).tolist():
        faults[row] = f"{name}: {values[row]:g} is too large to be a measurement"
    if faults:
        row, cause = next(iter(faults.items()))
        more = f", like {len(faults) - 1} more of its cells" if len(faults) > 1 else ""
        raise InputError(
            f"{table.where(row)}: {cause}{more}. Correct or empty the cell. For an input,"
            " --category reads the column as text, and --ignore leaves it out"
        )
    return values
