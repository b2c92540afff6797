"""Log lines: a constant message and its fields, as text or as JSON."""

import json
import logging
import os
import sys
import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from sinterwatch.settings import Settings

MAX_LINES_PER_MINUTE = 30  # of any one message
SYSLOG_PRIORITY = {"DEBUG": 7, "INFO": 6, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class LogSettings(Settings):
    level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The lowest level that is logged."
    )
    format: Literal["text", "json"] = Field(default="text", description="The format of a log line.")


def start_logging(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=settings.format == "json", journald=_under_journald()))
    handler.addFilter(_RateLimit())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("sinterwatch").setLevel(settings.level.upper())


def _under_journald() -> bool:
    stream = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool, journald: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._journald = journald

    def format(self, record: logging.LogRecord) -> str:
        fields = {name: value for name, value in vars(record).items() if name not in _NOT_FIELDS}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        # journald reads the priority from the line's start, and adds the time itself.
        priority = f"<{SYSLOG_PRIORITY.get(record.levelname, 6)}>" if self._journald else ""
        if self._as_json:
            entry = {"time": when, "level": record.levelname.lower()}
            return priority + _quote(entry | {"message": record.getMessage()} | fields)
        pairs = "".join(f" {name}={_quote(value)}" for name, value in fields.items())
        return f"{priority or f'{when} {record.levelname:<7} '}{record.getMessage()}{pairs}"


def _quote(value: object) -> str:
    """JSON's escapes keep a file name or a heat id from starting a line of its own."""
    return json.dumps(value, ensure_ascii=False, default=str)


class _RateLimit(logging.Filter):
    """Holds back a warning that keeps coming. The next line that passes says how many were held."""

    def __init__(self) -> None:
        super().__init__()
        self._minutes: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        began, count = self._minutes.get(place, (now, 0))
        if now - began >= 60:
            if count > MAX_LINES_PER_MINUTE:
                record.held_back = count - MAX_LINES_PER_MINUTE
            began, count = now, 0
        self._minutes[place] = (began, count + 1)
        return count < MAX_LINES_PER_MINUTE
