"""The unit that the lines above a matrix give to its numbers."""

import re
from collections.abc import Sequence

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import StatedUnit

ASK = "give --unit celsius, fahrenheit, kelvin or counts (for a camera, set unit)"

# A degree sign from a Windows code page arrives as the replacement character.
_DEGREES = r"(?:[°º˚\ufffd]|\bdeg(?:rees?)?)\s?"
_END = r"(?![a-z\d])"  # not \b, as Chinese has no spaces
_KEY = r"(?:units?|einheit|unit[éà]|unidade?|единиц\w*|[单單単]位)\s*[=:：,;\t]+\s*"
_PATTERNS: dict[StatedUnit, str] = {
    "celsius": rf"{_DEGREES}[CС]{_END}|℃|celsius|centigrade|цельси|[摄攝摂]氏"
    rf"|[(\[]C[)\]]|(?:\bin |{_KEY})C\.?$",
    "fahrenheit": rf"{_DEGREES}F{_END}|℉|fahrenheit|фаренгейт|[华華]氏"
    rf"|[(\[]F[)\]]|(?:\bin |{_KEY})F\.?$",
    "kelvin": rf"{_DEGREES}K{_END}|(?<![a-z])kelvin|кельвин|开尔文|[开開]氏"
    r"|[(\[][KК][)\]]|(?<![a-zа-я\d\\/._-])[KК]\s?[.。]?$",
    "counts": r"\b(?:counts|ADU|digital levels?)\b|[(\[](?:DL|DN)[)\]]",
}
_UNITS = {unit: re.compile(pattern, re.IGNORECASE) for unit, pattern in _PATTERNS.items()}
_RADIANCE = re.compile(r"radiance|strahldichte|辐射亮度|辐亮度|W ?/ ?\(?(?:sr|c?m)", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?:[a-z]:)?\\.*\.[a-z]\w{1,3}\b|[^\s,;=]+\.[a-z]\w{2,3}\b", re.IGNORECASE)
# Such as "Refl. temp.: 20.0 °C".
_SETTING = re.compile(rf"\d[\s,;]*(?:{_DEGREES}[CСFK]|[℃℉K]){_END}", re.IGNORECASE)
_UNIT_LINE = re.compile(rf"^(?:\w+ )?{_KEY}\S", re.IGNORECASE)
# Words that speak of the numbers, something in brackets, or letters of a language we do not read.
_MAY_NAME_A_UNIT = re.compile(
    r"temp|\bunit|einheit|val(?:ue|eur|or)|wert|signal|intens|\.is2|[(\[][^\d)\]]{1,8}[)\]]"
    r"|\ufffd|[^\W\0-\x7f]",
    re.IGNORECASE,
)


def heading_unit(
    lines: Sequence[str], stated: StatedUnit | None, *, whole_numbers: bool
) -> StatedUnit | None:
    """None where nothing speaks of a unit. What the user has `stated` must not contradict it."""
    texts = [_FILE_NAME.sub("", line).replace('"', "").strip() for line in lines]
    if line := next(filter(_RADIANCE.search, texts), None):
        raise InputError(
            f"the file contains radiance ({line[:40]!r}); export temperatures or counts"
        )
    named = units_in([_SETTING.sub("", text) for text in texts])
    if named and stated and stated not in named:
        raise InputError(
            f"the heading says {named[0]}, not {stated}; correct --unit (for a camera, unit)"
        )
    if stated:
        return stated
    # A program writes its settings in the unit of its data, unless a line says otherwise.
    named = named or ([] if any(map(_UNIT_LINE.search, texts)) else units_in(texts))
    if len(named) > 1:
        raise InputError(f"the heading names both {named[0]} and {named[1]}; {ASK}")
    if named:
        return named[0]
    # Whole numbers below a title are as likely to be counts as degrees.
    doubtful = [line for line in lines if whole_numbers or _MAY_NAME_A_UNIT.search(line)]
    if doubtful:
        raise InputError(f"the heading ({doubtful[0][:40]!r}) names no known unit; {ASK}")
    return None


def units_in(lines: Sequence[str]) -> list[StatedUnit]:
    return [unit for unit, pattern in _UNITS.items() if any(map(pattern.search, lines))]
