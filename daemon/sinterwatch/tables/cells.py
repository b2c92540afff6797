"""Names and numbers as people and plant systems write them, in a table or a message."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

Cell = str | float

_BLANKS = frozenset(
    {"", "-", "--", "---", "–", "—", "/", "?", "n/a", "n.a.", "na", "nan", "null", "none", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "<na>"}
    | {"н/д", "#н/д", "#дел/0!", "#знач!"}
)
_WHOLE_WITH_POINT = re.compile(r"(\d+)[.,]0")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{group} '’])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TO_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}


class AmbiguousNumber(ValueError):
    """Such as 1,650: thousands or decimals."""


def fold(name: str) -> str:
    """What stays the same when a name is written in another case or with other spacing."""
    return _fold_cached(name) if len(name) < 100 else _fold(name)


def _fold(name: str) -> str:
    return re.sub(r"[\s_\0\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


_fold_cached = lru_cache(maxsize=4096)(_fold)


def shown(value: object) -> str:
    """A user's value, short and on one line, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _BLANKS)


def as_text(value: object) -> str:
    """An id or a category: the same whether it came as 12, 12.0 or "12". Leading zeros stay."""
    text = str(value).strip()
    whole = _WHOLE_WITH_POINT.fullmatch(text)
    return whole[1] if whole else text


def as_number(value: object, decimal_mark: str | None = None) -> float:
    """A finite number, or a ValueError. `decimal_mark` only settles what reads both ways."""
    if isinstance(value, str):
        if decimal_mark == "." and _PLAIN_NUMBER.fullmatch(value):
            return float(value)
        readings = _readings(value)
        if len(set(readings.values())) > 1 and decimal_mark is None:
            raise AmbiguousNumber(f"{shown(value)} could be {readings['.']:g} or {readings[',']:g}")
        if not readings:
            raise ValueError(f"{shown(value)} is not a number")
        number = readings.get(decimal_mark or ".", next(iter(readings.values())))
    elif isinstance(value, int | float):
        number = float(value) if abs(value) < 1e300 else math.inf
    else:
        raise ValueError(f"{shown(value)} is not a number")
    if not math.isfinite(number):
        raise ValueError(f"{shown(value)} is not a finite number")
    return number


def is_number(value: object) -> bool:
    return bool(_readings(value)) if isinstance(value, str) else isinstance(value, float)


def decimal_marks(values: Iterable[object]) -> set[str]:
    """The decimal marks that these values prove to be in use."""
    readings = (_readings(v) for v in values if isinstance(v, str) and ("." in v or "," in v))
    return {next(iter(reading)) for reading in readings if len(reading) == 1}


def _readings(text: str) -> dict[str, float]:
    """The text's value under each decimal mark that makes it a number."""
    if len(text) > 64:
        return {}
    if not text.isascii():
        # NFKC makes full-width digits and no-break spaces plain; it would also turn 10² into 102.
        plain = (c if c.isdigit() else unicodedata.normalize("NFKC", c) for c in text)
        text = "".join(plain).replace("−", "-")
    text = text.strip()
    return {
        mark: float(text.translate(_TO_PLAIN[mark]))
        for mark, number in _NUMBER_BY_MARK.items()
        if number.fullmatch(text)
    }
