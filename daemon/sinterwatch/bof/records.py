"""Heat records and outcomes, as plant systems send them."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from sinterwatch.bof.labels import COLDEST_CELSIUS, HOTTEST_CELSIUS, is_steel_temperature
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.tables.cells import (
    as_number,
    as_text,
    decimal_marks,
    fold,
    is_blank,
    shown,
)
from sinterwatch.tables.times import parse_timestamp

MAX_MESSAGE_BYTES = 1 << 20
MAX_BATCH = 2000
MAX_DEPTH = 8
MAX_NAME_LENGTH = 128

HEAT_ID, CONVERTER, TIME, END_TEMP = "heat_id", "converter", "time", "end_temp"

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")

Parsed = TypeVar("Parsed")


@dataclass(frozen=True, slots=True)
class HeatRecord:
    """`inputs` holds every field as sent: only a model knows which of them matter."""

    heat_id: str
    converter: str | None
    time: datetime | None
    inputs: dict[str, Any]
    decimal_mark: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    heat_id: str
    converter: str | None
    time: datetime | None
    end_temp: float


@dataclass(frozen=True, slots=True)
class BadRecord:
    reason: str
    heat_id: str | None = None
    converter: str | None = None


class _Fields(tuple[tuple[str, Any], ...]):
    """A JSON object with all its pairs: a dict would hide a name that comes twice."""


def parse_heats(payload: bytes, settings: RecordSettings) -> list[HeatRecord | BadRecord]:
    """One entry for each record of the message. It never raises."""
    return _parse(payload, settings, lambda record: record)


def parse_outcomes(payload: bytes, settings: RecordSettings) -> list[Outcome | BadRecord]:
    return _parse(payload, settings, _outcome)


def refuse_oversize(payload: bytes) -> BadRecord | None:
    if len(payload) > MAX_MESSAGE_BYTES:
        return BadRecord(f"the message is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    return None


def field_number(name: str, value: object, decimal_mark: str | None) -> float | None:
    """None for a blank. With no mark known, "1.234" is read as JSON would, and "1,234" never."""
    if isinstance(value, str):
        # In a table NaN is how programs write a blank. In a message it is a failed calculation.
        if is_blank(value) and value.strip().lower() != "nan":
            return None
        decimal_mark = decimal_mark or (None if "," in value else ".")
    try:
        return None if value is None else as_number(value, decimal_mark)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def identifier(name: str, value: object) -> str | None:
    """A heat's or converter's name as text, or None where it is blank."""
    if is_blank(value):
        return None
    text = as_text(value).strip("\0")
    plain = type(value) in (str, int) or (isinstance(value, float) and abs(value) < 2**53)
    if not plain or not text or len(text) > MAX_NAME_LENGTH or _UNPRINTABLE.search(text):
        raise ValueError(
            f"{name}: {shown(value)} is not printable text of at most {MAX_NAME_LENGTH} characters"
        )
    return text


def _parse(
    payload: bytes, settings: RecordSettings, finish: Callable[[HeatRecord], Parsed]
) -> list[Parsed | BadRecord]:
    if refusal := refuse_oversize(payload):
        return [refusal]
    try:
        message = json.loads(payload, object_pairs_hook=_Fields)
    except RecursionError:
        return [BadRecord(f"the message is nested more than {MAX_DEPTH} deep")]
    except ValueError as error:
        return [BadRecord(f"the message is not JSON in UTF-8: {error}")]
    batch = message if isinstance(message, list) else [message]
    if not 0 < len(batch) <= MAX_BATCH:
        return [BadRecord(f"a batch holds 1 to {MAX_BATCH} records, not {len(batch)}")]
    return [_parse_one(element, settings, finish) for element in batch]


def _parse_one(
    element: object, settings: RecordSettings, finish: Callable[[HeatRecord], Parsed]
) -> Parsed | BadRecord:
    heat_id = converter = None
    try:
        if _deeper_than(element, MAX_DEPTH):
            raise ValueError(f"the record is nested more than {MAX_DEPTH} deep")
        if not isinstance(element, _Fields):
            raise ValueError(f"a record is a JSON object, not {shown(element)}")
        fields, twice = _by_name(element, settings)
        if CONVERTER not in twice:
            with suppress(ValueError):  # `_record` reports it, once the heat's number is known
                converter = identifier(CONVERTER, fields.get(CONVERTER))
        if fold(HEAT_ID) not in twice:
            heat_id = identifier(HEAT_ID, fields.get(fold(HEAT_ID)))
        if twice:
            raise ValueError(
                f"ambiguous: {shown(min(twice.values()))} comes twice, with two values"
            )
        if heat_id is None:
            raise ValueError(f"{HEAT_ID} is missing")
        return finish(_record(heat_id, fields, settings))
    except ValueError as error:
        return BadRecord(str(error), heat_id, converter)


def _deeper_than(value: object, depth: int) -> bool:
    if not isinstance(value, list | _Fields):
        return False
    inner = value if isinstance(value, list) else (each for _, each in value)
    return depth == 0 or any(_deeper_than(each, depth - 1) for each in inner)


def _by_name(pairs: _Fields, settings: RecordSettings) -> tuple[dict[str, Any], dict[str, str]]:
    fields: dict[str, Any] = {}
    twice = {}
    for name, value in pairs:
        key = fold(settings.names.get(fold(name), name))
        if key in fields and fields[key] != value:
            twice[key] = name
        fields[key] = value
    return fields, twice


def _record(heat_id: str, fields: dict[str, Any], settings: RecordSettings) -> HeatRecord:
    converter = identifier(CONVERTER, fields.get(CONVERTER))
    time = _time(fields.get(TIME), settings)
    mark: str | None = settings.decimal_mark
    if mark is None and any(isinstance(value, str) and "," in value for value in fields.values()):
        marks = decimal_marks(fields.values())
        mark = marks.pop() if len(marks) == 1 else None
    if settings.missing_codes:
        codes = {_code(code, mark) for code in settings.missing_codes}
        fields = {k: None if _code(v, mark) in codes else v for k, v in fields.items()}
    for name, unit in settings.units.items():
        if (value := field_number(name, fields.get(name), mark)) is not None:
            converted = value * unit.scale + unit.offset
            fields[name] = float(f"{converted:.12g}")  # 263.7 t is 263700 kg, not 263699.99999
    return HeatRecord(heat_id, converter, time, fields, mark)


def _time(value: object, settings: RecordSettings) -> datetime | None:
    try:
        return (
            None
            if is_blank(value)
            else parse_timestamp(value, settings.time_zone, settings.time_format)
        )
    except ValueError as error:
        raise ValueError(f"{TIME}: {error} (set bof.time_format to its form)") from None


def _code(value: object, mark: str | None) -> object:
    """The form in which -9999, -9999.0 and "-9999" are one code."""
    try:
        return as_number(value, mark or ".")
    except ValueError:
        return fold(str(value))


def _outcome(record: HeatRecord) -> Outcome:
    end_temp = field_number(END_TEMP, record.inputs.get(fold(END_TEMP)), record.decimal_mark)
    if end_temp is None:
        raise ValueError(f"{END_TEMP} is missing")
    if not is_steel_temperature(end_temp):
        raise ValueError(
            f"{END_TEMP}: {end_temp:g} is implausible "
            f"(liquid steel reads {COLDEST_CELSIUS:g} to {HOTTEST_CELSIUS:g} °C)"
        )
    return Outcome(record.heat_id, record.converter, record.time, end_temp)
