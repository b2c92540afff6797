"""Finding signals in a gateway's message, and in one on a camera's `strand` topic."""

import json
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

from sinterwatch.messages.inputs import Reading
from sinterwatch.signals.settings import RUNNING, SPEED, Signal, SignalSettings
from sinterwatch.signals.values import reading_of, unknown
from sinterwatch.tables.cells import fold, is_blank
from sinterwatch.tables.json_paths import find
from sinterwatch.tables.quality import is_bad, is_good
from sinterwatch.tables.times import parse_timestamp

MAX_BYTES = 1_000_000
BAD_QUALITY = "the sender marks the value as bad quality"

_QUALITY_KEYS = ("q", "quality", "Quality")
_AS_SENT = SignalSettings(topic="strand")


class Payload:
    """One message. It is parsed once, however many signals it holds."""

    def __init__(self, content: bytes, *, retained: bool = False) -> None:
        self._content, self._retained = content, retained

    def readings(self, signal: Signal) -> list[Reading]:
        """Empty if it says nothing of this signal: many gateways send only what has changed."""
        try:
            return self._readings(signal)
        except (ValueError, RecursionError) as error:
            return [unknown(signal, str(error).partition("\n")[0][:200])]

    def strand_readings(self, camera: str) -> list[Reading]:
        """`running` and `speed`, by their names in any letter case. A bare value is `running`."""
        signals = {name: Signal(camera, name, _AS_SENT) for name in (RUNNING, SPEED)}
        try:
            if not isinstance(document := self._document, dict):
                return [reading_of(signals[RUNNING], document)]
            if not _is_trusted(document):
                raise ValueError(BAD_QUALITY)
        except (ValueError, RecursionError) as error:
            return [unknown(signals[RUNNING], str(error))]
        found = {
            name: reading_of(signals[name], value)
            for key, value in document.items()
            if (name := fold(key)) in signals and value is not None
        }
        tags = document.get("values")
        for tag in tags if isinstance(tags, list) else ():
            last = fold(str(tag.get("id")).rpartition(".")[2]) if isinstance(tag, dict) else ""
            if signal := signals.get(RUNNING if last == "run" else last):
                good = reading_of(signal, tag.get("v"))
                found[signal.name] = good if _is_trusted(tag) else unknown(signal, BAD_QUALITY)
        return list(found.values()) or [
            unknown(signals[RUNNING], "the message has no `running` or `speed`")
        ]

    @property
    def has_only_changes(self) -> bool:
        with suppress(ValueError, RecursionError):
            return isinstance(self._document, dict) and "values" in self._document
        return False

    @cached_property
    def _text(self) -> str:
        if len(self._content) > MAX_BYTES:
            raise ValueError(f"the message is over {MAX_BYTES:,} bytes")
        try:
            return self._content.decode("utf-8-sig").rstrip("\0")
        except UnicodeError:
            raise ValueError("the message is not UTF-8 text") from None

    @cached_property
    def _document(self) -> Any:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError:
            if self._text.lstrip().startswith(("{", "[")):
                raise ValueError("the message is not valid JSON") from None
            return self._text

    @cached_property
    def _vetted(self) -> Any:
        """Without its objects of bad quality, and with "" for null, to tell that from absent."""

        def vet(fields: dict[str, Any]) -> dict[str, Any] | None:
            blanked = {key: "" if value is None else value for key, value in fields.items()}
            return blanked if _is_trusted(fields) else None

        if not isinstance(self._document, dict | list):
            return self._document
        vetted = json.loads(self._text, object_hook=vet)
        return self._document if vetted == self._document else vetted

    def _readings(self, signal: Signal) -> list[Reading]:
        settings, document = signal.settings, self._document
        is_structured = isinstance(document, dict | list)
        if settings.path and not is_structured:
            raise ValueError("the message is not a JSON object, so `path` finds nothing")
        if is_structured and not settings.path:
            raise ValueError("the message is a JSON object or list: give the signal a `path`")
        found = _search(settings.path, document)
        vetted = found if self._vetted is document else _search(settings.path, self._vetted)
        if is_structured and found in (None, []) and vetted != "":
            return []
        # JMESPath leaves nulls out of a list, which would part the other values from their times.
        if isinstance(vetted, list) and [each for each in vetted if each != ""] == found:
            found = vetted
        values = _listed(found)
        if settings.is_laboratory and all(map(is_blank, values)):  # not analysed yet
            return []
        if settings.quality_path:
            if not all(map(is_good, _listed(_search(settings.quality_path, document)))):
                raise ValueError(BAD_QUALITY)
        elif found is not None and repr(vetted) != repr(found):
            raise ValueError(BAD_QUALITY)
        times = self._times(settings, len(values))
        return [
            reading_of(signal, value, time, repeated=self._retained)
            for value, time in zip(values, times, strict=True)
            if not (settings.is_laboratory and is_blank(value))
        ]

    def _times(self, settings: SignalSettings, count: int) -> list[datetime | None]:
        zone, form = settings.time_zone, settings.time_format
        if settings.time_path:
            stamps = _listed(_search(settings.time_path, self._document))
            if len(stamps) not in (1, count):
                raise ValueError(f"time_path finds {len(stamps)} times for {count} values")
            return [parse_timestamp(each, zone, form) for each in stamps * (count // len(stamps))]
        # The broker may have kept it for days, and only the sender's own stamp can show that.
        if self._retained and isinstance(self._document, dict):
            with suppress(ValueError):
                return [parse_timestamp(self._document.get("timestamp"), zone, form)] * count
        return [None] * count


def _search(path: str | None, document: Any) -> Any:
    return find(path, document) if path else document


def _listed(found: Any) -> list[Any]:
    return found if isinstance(found, list) and found else [found]


def _is_trusted(fields: dict[str, Any]) -> bool:
    return not any(is_bad(fields[key]) for key in _QUALITY_KEYS if key in fields)
