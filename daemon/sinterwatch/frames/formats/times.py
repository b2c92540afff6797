"""When a frame file was taken."""

import re
from datetime import UTC, datetime

_STAMP = re.compile(
    r"(?<!\d)(20\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)[-_ T]{0,2}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:(?:[.,]|[-_]?(?=\d{3}(?!\d)))(\d{1,6}))?(?!\d)(Z|[+-]\d\d:\d\d)?"
)


def time_in(text: str) -> datetime | None:
    """Find a date and time, year first. With no zone it is this machine's local time."""
    match = _STAMP.search(text)
    if match is None:
        return None
    try:
        written = "{}-{}-{}T{}:{}:{}.{}".format(*match.groups("0")) + (match[8] or "")
        return datetime.fromisoformat(written).astimezone(UTC)
    except ValueError:  # a long number that only looks like a time
        return None
