"""Temperature tables as text: SmartView and IRBIS exports, and plain matrices."""

import re

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import ABSOLUTE_ZERO, RawFrame, from_celsius, from_numbers
from sinterwatch.frames.formats.matrix import Matrix, as_text, read_matrix
from sinterwatch.tables.times import find_time

# A degree sign from a Windows code page arrives as the replacement character.
_DEGREES = r"(?:[°º˚\ufffd]|\bdeg(?:rees?)?)\s?"
_END = r"(?![a-z\d])"  # not \b, as Chinese has no spaces
_UNITS = {
    unit: re.compile(pattern, re.IGNORECASE)
    for unit, pattern in {
        "C": rf"{_DEGREES}[CС]{_END}|℃|celsius|[(\[]C[)\]]|\bin C\.?$",
        "F": rf"{_DEGREES}F{_END}|℉|fahrenheit|[(\[]F[)\]]|\bin F\.?$",
        "K": rf"{_DEGREES}K{_END}|kelvin|[(\[][KК][)\]]|(?<![a-zа-я\d\\/._-])[KК]\s?[.。]?$",
    }.items()
}


def read_export(data: bytes) -> RawFrame:
    matrix = read_matrix(as_text(data))
    if len(matrix.values) < 2:
        raise InputError("it holds one row of numbers; export the whole frame, one row a line")
    lines = [line.strip(' \t,;"') for line in matrix.heading]
    if lines and lines[-1].casefold() == "[data]":
        pairs = (line.partition("=") for line in lines)
        return _read_irbis({key.strip().lower(): value.strip() for key, _, value in pairs}, matrix)
    if lines:
        _refuse_named_columns(lines[-1], matrix.values.shape[1])
    unit = next(filter(None, map(_unit_in, lines)), None)
    if unit is not None:
        return from_celsius(_to_celsius(matrix.values, unit))
    if any(".is2" in line.lower() or "\ufffd" in line for line in lines):
        raise InputError("its title names no unit that can be read; write °C, °F or K in line 1")
    return from_numbers(matrix.values)


def _unit_in(line: str) -> str | None:
    named = [unit for unit, pattern in _UNITS.items() if pattern.search(line)]
    if len(named) > 1:
        raise InputError(f"its title names both {named[0]} and {named[1]}; leave one unit there")
    return named[0] if named else None


def _to_celsius(values: np.ndarray, unit: str) -> np.ndarray:
    if unit == "F":
        return (values - 32) / 1.8
    return values + ABSOLUTE_ZERO if unit == "K" else values


def _refuse_named_columns(line: str, width: int) -> None:
    """A line as wide as the rows is no title: such a file is a log or a table of heats."""
    cells = re.split(r"[\t;]" if re.search(r"[\t;]", line) else ",", line)
    stems = {re.sub(r"\d+", "", cell).strip(' "') for cell in cells[1:]}
    if len(cells) >= width and len(stems) > 1:
        raise InputError(
            f"it has named columns ({line[:30]!r}), so it is no frame;"
            " export a table of temperatures alone"
        )


def _read_irbis(settings: dict[str, str], matrix: Matrix) -> RawFrame:
    content = settings.get("content", "temperature")
    if not content.lower().startswith("temp"):
        raise InputError(f"it holds {content[:30]!r}, not temperatures; export the thermogram")
    stated = settings.get("tempunit", "")
    unit = _unit_in(stated) or _unit_in(f"({stated})")
    if unit is None:
        raise InputError(f"its TempUnit is {stated[:30]!r}; export it in °C, °F or K")
    height, width = matrix.values.shape
    size = f"{settings.get('imagewidth', width)}x{settings.get('imageheight', height)}"
    if size != f"{width}x{height}":
        raise InputError(
            f"it should hold {size[:30]} values and holds {width}x{height}; export it again"
        )
    time = find_time(f"{settings.get('params.rec.date')} {settings.get('params.rec.time')}")
    return from_celsius(_to_celsius(matrix.values, unit), time)
