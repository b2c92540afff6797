"""From a nested message to flat fields, under the names that the model knows."""

from collections.abc import Iterator
from typing import Any

from sinterwatch.bof.settings import RecordSettings
from sinterwatch.tables.cells import fold
from sinterwatch.tables.json_paths import find
from sinterwatch.tables.quality import is_good, quality_text

_VALUE_KEYS, _QUALITY_KEYS = ("value", "v"), ("quality", "q")


class Pairs(tuple[tuple[str, Any], ...]):
    """A JSON object with all its pairs: a dict would hide a name that comes twice."""


def flat_fields(record: Pairs, settings: RecordSettings) -> Iterator[tuple[str, Any]]:
    """A nested field is named by its path, as in `charge.weight`. An array stays one field."""
    found = set()
    for name, value in _leaves(record, settings):
        found.add(key := fold(name))
        yield settings.folded_names.get(key, name), value
    if unmatched := [key for key in settings.paths if fold(key) not in found]:
        message = plain(record)
        for key in unmatched:
            if (value := search(key, message)) is not None:
                yield settings.names[key], _measured(value, settings)


def search(path: str, message: object) -> Any:
    """None also where the message does not suit the expression, as text does not suit `abs`."""
    try:
        return find(path, message)
    except ValueError:
        return None


def plain(value: object) -> Any:
    if isinstance(value, Pairs):
        return {name: plain(each) for name, each in value}
    return [plain(each) for each in value] if isinstance(value, list) else value


def _leaves(pairs: Pairs, settings: RecordSettings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in pairs:
        if not isinstance(value, Pairs | list):
            yield prefix + name, value
        elif isinstance(value, Pairs) and not _is_measurement(dict(value)):
            yield from _leaves(value, settings, f"{prefix}{name}.")
        else:
            yield prefix + name, _measured(plain(value), settings)


def _is_measurement(value: dict[str, Any]) -> bool:
    # A laboratory's `v` is vanadium.
    keys = set(map(fold, value))
    return "value" in keys or {"v", "q"} <= keys


def _measured(value: Any, settings: RecordSettings) -> Any:
    """The value of a `{value, quality}` pair, or None if it is not good. Any other is unchanged."""
    if not (isinstance(value, dict) and _is_measurement(value)):
        return value
    parts = {fold(name): each for name, each in value.items()}
    quality = next((parts[key] for key in _QUALITY_KEYS if key in parts), None)
    if quality is not None and not _counts(quality, settings):
        return None
    return next(parts[key] for key in _VALUE_KEYS if key in parts)


def _counts(quality: object, settings: RecordSettings) -> bool:
    if settings.good_qualities:
        return quality_text(quality) in map(quality_text, settings.good_qualities)
    return is_good(quality)
