"""Heat records and outcomes, as plant systems send them."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sinterwatch.bof.fields import Pairs, flat_fields, plain, search
from sinterwatch.bof.labels import COLDEST_CELSIUS, HOTTEST_CELSIUS, is_steel_temperature
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.tables.cells import (
    AmbiguousNumber,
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
CORRECTED, WITHDRAWN = "corrected", "withdrawn"

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class HeatRecord:
    """`inputs` holds every field as sent: only a model knows which of them matter."""

    heat_id: str
    converter: str | None
    time: datetime | None
    inputs: dict[str, Any]
    decimal_mark: str | None = None
    final: bool = True  # whether its message met `score_when`


@dataclass(frozen=True, slots=True)
class Outcome:
    heat_id: str
    converter: str | None
    time: datetime | None
    end_temp: float | None  # None withdraws the reading
    corrected: bool = False


@dataclass(frozen=True, slots=True)
class BadRecord:
    reason: str
    heat_id: str | None = None
    converter: str | None = None
    incomplete: bool = False  # the heat's other messages may yet bring what it lacks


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


def stored_fields(record: HeatRecord, known: Mapping[str, Any]) -> str:
    """Every field as JSON, with those that a model knows as it has read and named them."""

    def settled(value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False)
        try:
            if isinstance(value, str) and record.decimal_mark:
                as_number(value)
        except AmbiguousNumber:  # its decimal mark is not stored
            return as_number(value, record.decimal_mark)
        except ValueError:
            pass
        return value

    taken = set(map(fold, known))
    others = {n: settled(v) for n, v in sorted(record.inputs.items()) if fold(n) not in taken}
    return json.dumps({**known, **others}, ensure_ascii=False)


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


def _parse[Parsed](
    payload: bytes, settings: RecordSettings, finish: Callable[[HeatRecord], Parsed]
) -> list[Parsed | BadRecord]:
    if refusal := refuse_oversize(payload):
        return [refusal]
    try:
        message = json.loads(payload, object_pairs_hook=Pairs)
    except RecursionError:
        return [BadRecord(f"the message is nested more than {MAX_DEPTH} deep")]
    except ValueError as error:
        return [BadRecord(f"the message is not JSON in UTF-8: {error}")]
    batch = message if isinstance(message, list) else [message]
    if not 0 < len(batch) <= MAX_BATCH:
        return [BadRecord(f"a batch must contain 1 to {MAX_BATCH} records, not {len(batch)}")]
    return [_parse_one(element, settings, finish) for element in batch]


def _parse_one[Parsed](
    element: object, settings: RecordSettings, finish: Callable[[HeatRecord], Parsed]
) -> Parsed | BadRecord:
    heat_id = converter = None
    try:
        if _deeper_than(element, MAX_DEPTH):
            raise ValueError(f"the record is nested more than {MAX_DEPTH} deep")
        if not isinstance(element, Pairs):
            raise ValueError(f"a record must be a JSON object, not {shown(element)}")
        fields, spellings, twice = _by_name(element, settings)
        if CONVERTER not in twice:
            with suppress(ValueError):  # `_record` reports it, once the heat's number is known
                converter = identifier(CONVERTER, fields.get(CONVERTER))
        if fold(HEAT_ID) not in twice:
            heat_id = identifier(HEAT_ID, fields.get(fold(HEAT_ID)))
        if twice:
            raise ValueError(
                f"ambiguous: {shown(min(twice.values()))} appears twice, with different values"
            )
        if heat_id is None:
            raise ValueError(f"{HEAT_ID} is missing")
        return finish(_record(heat_id, fields, spellings, _is_final(element, settings), settings))
    except ValueError as error:
        return BadRecord(str(error), heat_id, converter)


def _deeper_than(value: object, depth: int) -> bool:
    if not isinstance(value, list | Pairs):
        return False
    inner = value if isinstance(value, list) else (each for _, each in value)
    return depth == 0 or any(_deeper_than(each, depth - 1) for each in inner)


def _by_name(
    pairs: Pairs, settings: RecordSettings
) -> tuple[dict[str, Any], dict[str, str], dict[str, str]]:
    """By folded name: the values, their names as spelt, and those that came with two values."""
    fields: dict[str, Any] = {}
    spellings, twice = {}, {}
    for name, value in flat_fields(pairs, settings):
        key = fold(name)
        if key in fields and fields[key] != value:
            twice[key] = name
        fields[key], spellings[key] = value, name
    return fields, spellings, twice


def _is_final(message: Pairs, settings: RecordSettings) -> bool:
    if settings.score_when is None:
        return True
    found = search(settings.score_when, plain(message))
    return bool(found)


def _record(
    heat_id: str,
    fields: dict[str, Any],
    spellings: Mapping[str, str],
    final: bool,
    settings: RecordSettings,
) -> HeatRecord:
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
        if (value := field_number(name, fields.get(fold(name)), mark)) is not None:
            converted = value * unit.scale + unit.offset
            # 263.7 t is 263700 kg, not 263699.99999
            fields[fold(name)] = float(f"{converted:.12g}")
    own = (fold(HEAT_ID), CONVERTER, TIME)
    inputs = {
        _storable(spellings[key]): _storable(v) for key, v in fields.items() if key not in own
    }
    return HeatRecord(heat_id, converter, time, inputs, mark, final)


def _storable(value: Any) -> Any:
    """Half a surrogate pair, which JSON can spell and UTF-8 cannot, is replaced."""
    if isinstance(value, list | dict):
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _time(value: object, settings: RecordSettings) -> datetime | None:
    try:
        return (
            None
            if is_blank(value)
            else parse_timestamp(value, settings.time_zone, settings.time_format)
        )
    except ValueError as error:
        raise ValueError(f"{TIME}: {error} (set bof.time_format to its format)") from None


def _code(value: object, mark: str | None) -> object:
    """The form in which -9999, -9999.0 and "-9999" are one code."""
    try:
        return as_number(value, mark or ".")
    except ValueError:
        return fold(str(value))


def _outcome(record: HeatRecord) -> Outcome:
    fields = {fold(name): value for name, value in record.inputs.items()}
    if _flag(WITHDRAWN, fields):
        return Outcome(record.heat_id, record.converter, record.time, None)
    end_temp = field_number(END_TEMP, fields.get(fold(END_TEMP)), record.decimal_mark)
    if end_temp is None:
        raise ValueError(f"{END_TEMP} is missing")
    if not is_steel_temperature(end_temp):
        raise ValueError(
            f"{END_TEMP}: {end_temp:g} is implausible (liquid steel is {COLDEST_CELSIUS:g} to "
            f"{HOTTEST_CELSIUS:g} °C)"
        )
    return Outcome(
        record.heat_id, record.converter, record.time, end_temp, _flag(CORRECTED, fields)
    )


def _flag(name: str, fields: Mapping[str, Any]) -> bool:
    text = "false" if is_blank(value := fields.get(name)) else as_text(value).lower()
    if text not in ("true", "1", "false", "0"):
        raise ValueError(f"{name}: {shown(value)} is not true or false")
    return text in ("true", "1")
