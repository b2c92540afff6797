"""From a value as a plant sends it to a signal's reading."""

import math
import re
from datetime import datetime

from sinterwatch.messages.inputs import Reading
from sinterwatch.messages.sinter import SignalValue
from sinterwatch.signals.settings import BED_HEIGHT, MILLIMETRES, RUNNING, SPEED, Signal
from sinterwatch.tables.cells import as_number, fold, is_blank, is_number, shown

MAX_TEXT = 100

_TRUE = {"true", "on", "yes", "run", "running", "started"}
_FALSE = {"false", "off", "no", "stop", "stopped"}
# Other letters straight after a number may be part of a name, as in pallet 12A.
_USUAL_UNITS = {*MILLIMETRES, "m/min", "m/s", "m/h", "mm/s", "°c", "%", "pa", "kpa", "mbar", "t/h"}
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\d\s.,].*)")


def reading_of(
    signal: Signal, raw: object, time: datetime | None = None, *, repeated: bool = False
) -> Reading:
    try:
        return Reading(signal.camera, signal.name, convert(signal, raw), None, time, repeated)
    except ValueError as error:
        return unknown(signal, str(error))


def unknown(signal: Signal, problem: str) -> Reading:
    return Reading(signal.camera, signal.name, None, problem)


def convert(signal: Signal, raw: object) -> SignalValue:
    """Raises a ValueError that says why it is no value."""
    settings = signal.settings
    if is_blank(raw):
        raise ValueError("the value is empty")
    if not isinstance(raw, int | float | str):
        raise ValueError(f"{shown(raw)} is not a single value")
    is_scaled = (settings.scale, settings.offset, settings.bit) != (1, 0, None)
    if signal.name == RUNNING:
        word = raw.strip().lower() if isinstance(raw, str) else None
        number = _number(signal, word in _TRUE if word in _TRUE | _FALSE else raw)
        if number not in (0, 1):
            raise ValueError(f"{shown(raw)} is neither running (1) nor stopped (0)")
        return bool(number)
    if signal.name in (SPEED, BED_HEIGHT) or signal.unit or is_scaled:
        number = _number(signal, raw)
        if signal.name == BED_HEIGHT and not 50 <= in_millimetres(signal, number) <= 3000:
            raise ValueError(
                f"{number:g} {signal.unit} is not a plausible bed height: check scale and unit"
            )
        return number
    if isinstance(raw, bool):
        return raw
    if isinstance(raw, str) and not is_number(_split_unit(signal, raw)[0]):
        return raw.strip()[:MAX_TEXT].encode(errors="replace").decode()
    return _number(signal, raw)


def in_millimetres(signal: Signal, length: float) -> float:
    return length * MILLIMETRES[signal.unit or "mm"]


def _number(signal: Signal, raw: float | str) -> float:
    settings, factor, mark = signal.settings, 1.0, signal.settings.decimal_mark
    if isinstance(raw, str):
        raw, unit = _split_unit(signal, raw)
        mark = mark or ("," if "," in raw else ".")  # machines seldom group thousands
        if unit in MILLIMETRES and signal.unit in MILLIMETRES:
            factor = MILLIMETRES[unit] / MILLIMETRES[signal.unit]
        elif unit and signal.unit and unit != fold(signal.unit):
            raise ValueError(f"the value is in {unit}, but the config says {signal.unit}")
    number = as_number(raw, mark) * factor
    if settings.bit is not None:
        number = int(number) >> settings.bit & 1
    if not math.isfinite(number := number * settings.scale + settings.offset):
        raise ValueError(f"{shown(raw)} is too large")
    return float(f"{number:.15g}")  # so that 3 × 0.1 is 0.3


def _split_unit(signal: Signal, text: str) -> tuple[str, str | None]:
    text = text.strip()
    if signal.unit and text.endswith(signal.unit):  # it may hold digits, as m3/h does
        number = text.removesuffix(signal.unit)
        if is_number(number):
            return number, None
    match = _WITH_UNIT.fullmatch(text) if len(text) <= MAX_TEXT else None
    if match and (unit := fold(match[2])) in {*_USUAL_UNITS, fold(signal.unit or "")}:
        return match[1], unit
    return text, None
