"""Finding the table among the titles, units and totals that surround it in a file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sinterwatch.tables.cells import Cell, as_text, fold, is_blank, is_number
from sinterwatch.tables.table import Table

HEADER_WITHIN_ROWS = 50

_TOTALS = frozenset(
    {"total", "totals", "subtotal", "grand total", "sum", "average", "avg", "mean", "min", "max"}
    | {"итого", "итог", "всего", "сумма", "среднее", "合计", "总计", "小计", "平均", "平均值"}
    | {"summe", "gesamt", "mittelwert", "totale", "somme", "moyenne"}
)

NumberedRow = tuple[int, list[Cell]]


def find_header(
    top: Sequence[Sequence[Cell]], wanted: Sequence[str]
) -> tuple[tuple[int, int], int]:
    """How well the best row fits, as (wanted names, names), and its index."""
    keys = {fold(name) for name in wanted}
    best, header = (0, 0), 0
    for index, row in enumerate(top[:HEADER_WITHIN_ROWS]):
        names = {fold(cell) for cell in row if isinstance(cell, str) and _is_word(cell)}
        fit = (len(names & keys), len(names))
        if fit > best:
            best, header = fit, index
    return best, header


def lay_out(
    path: Path, header: Sequence[Cell], below: Iterable[NumberedRow], separator: str = ","
) -> Table:
    named = [column for column, name in enumerate(header) if name != ""]
    width = named[-1] + 1
    table = Table(path, [as_text(header[column]) for column in named], [], [], separator)
    rows = [(number, row) for number, row in below if not all(map(is_blank, row))]
    skipped: dict[int, str] = {}
    for number, row in rows[:3]:
        if not _holds_units(row, rows[min(3, len(rows) - 1)][1]):
            break
        skipped[number] = "units"
    for number, row in reversed(rows[1:]):
        if len(named) <= 3 or sum(cell != "" for cell in row) > 1 or is_number(_first(row)):
            break
        skipped[number] = "a footer"
    for number, row in rows:
        if str(_first(row)).lower().rstrip(":： ") in _TOTALS:
            skipped[number] = "totals"
        elif row == header:
            skipped[number] = "a repeated header"
        if number in skipped:
            continue
        if len(row) < width or any(cell != "" for cell in row[width:]):
            table.misshapen[len(table.rows)] = (
                f"the row has {len(row)} cells, but the header has {width}"
            )
            row = row + [""] * (width - len(row))
        table.rows.append(row if len(row) == len(named) else [row[column] for column in named])
        table.row_numbers.append(number)
    for what in dict.fromkeys(skipped.values()):
        numbers = sorted(number for number, kind in skipped.items() if kind == what)
        more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
        table.notes.append(f"Skipped row {numbers[0]}{more} of {path.name}: {what}.")
    return table


def _first(row: Sequence[Cell]) -> Cell:
    return next(cell for cell in row if cell != "")


def _is_word(cell: Cell) -> bool:
    return not is_blank(cell) and not is_number(cell)


def _holds_units(row: Sequence[Cell], data: Sequence[Cell]) -> bool:
    """Words, and no number, above what are numbers further down."""
    over_numbers = sum(_is_word(a) and is_number(b) for a, b in zip(row, data, strict=False))
    return not any(map(is_number, row)) and over_numbers >= (1 if is_blank(row[0]) else 2)
