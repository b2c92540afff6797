"""Times as people write them in a shift log. One that could mean two moments is refused."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from sinterwatch.errors import InputError

DateOrder = Literal["day-first", "month-first"]

DATE = re.compile(
    r"([0-9]{1,4}) ?([-/.年]) ?([0-9]{1,2}) ?[-/.月] ?([0-9]{1,4})(?![0-9:])日?[T, ]*"
)
CLOCK = re.compile(
    r"(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)


def parse_time(text: str, zone: tzinfo | None, dates: DateOrder | None = None) -> datetime:
    """A date with a time of day, in UTC. Without an offset of its own, it is a time in `zone`."""
    text = " ".join(text.split())
    match = DATE.match(text)
    if not match or match.end() == len(text):
        raise InputError(f"{text[:40]!r} is not a date and time: write it as 2027-03-14 06:30")
    return at_clock(parse_date(text, dates), text[match.end() :], zone)


def parse_bound(text: str, zone: tzinfo | None) -> datetime:
    """Where a look into the history starts or ends. Here a date alone will do, for its midnight."""
    return parse_time(f"{text} 00:00" if DATE.fullmatch(text.strip()) else text, zone)


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that these dates prove, such as by a day past the 12th."""
    proven = {_own_order(match) for match in map(DATE.match, texts) if match} - {None}
    return proven.pop() if len(proven) == 1 else None


def _own_order(match: re.Match[str]) -> DateOrder | None:
    if len(match[1]) == 4:
        return None
    if match[2] == "." or int(match[1]) > 12:
        return "day-first"
    return "month-first" if int(match[3]) > 12 else None


def parse_date(text: str, dates: DateOrder | None) -> date:
    """The date that the text starts with."""
    match = DATE.match(text)
    if not match or 4 not in (len(match[1]), len(match[4])):
        raise InputError(f"{text[:40]!r} is no date in digits with a full year, as 2027-03-14")
    year, month, day = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) != 4:
        dates = dates or _own_order(match)
        year, day = day, year
        if dates is None and day != month:
            raise InputError(
                f"in {text[:40]!r} either number could be the month: "
                "put the year first, or give --dates day-first or month-first"
            )
        if dates == "month-first":
            day, month = month, day
    no_such_date = InputError(f"there is no date {text[:40]!r}: check the order of its parts")
    if not 1970 <= year < 3000:
        raise no_such_date
    try:
        return date(year, month, day)
    except ValueError:
        raise no_such_date from None


def at_clock(day: date, text: str, zone: tzinfo | None) -> datetime:
    """That time of that day, in UTC. 24:00 is the day's end."""
    match = CLOCK.fullmatch(text)
    no_such_time = InputError(f"{text[:40]!r} is not a time of day: write it as 06:30")
    if not match:
        raise no_such_time
    hours, minutes = int(match[1]), int(match[2])
    seconds = float(f"{match[3] or 0}.{match[4] or 0}")
    if half := match[5]:
        if not 1 <= hours <= 12:
            raise no_such_time
        hours = hours % 12 + (12 if half.upper() == "P" else 0)
    since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if minutes > 59 or seconds >= 60 or since_midnight > timedelta(hours=24):
        raise no_such_time
    if offset := match[6]:
        try:
            zone = UTC if offset.isalpha() else time.fromisoformat(f"00:00{offset}").tzinfo
        except ValueError:
            raise no_such_time from None
    return _placed(datetime.combine(day, time()) + since_midnight, zone)


def _placed(local: datetime, zone: tzinfo | None) -> datetime:
    shown = f"{local:%Y-%m-%d %H:%M}"
    if zone is None:
        raise InputError(
            f"{shown} has no time zone: give --time-zone, such as Europe/Berlin or UTC, "
            "set web.time_zone, or write its offset after it, such as +01:00"
        )
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.astimezone(UTC) < second.astimezone(UTC):
        raise InputError(
            f"{shown} came twice in {zone}, when the clocks went back: "
            f"write {first:%z} after it for the first, or {second:%z} for the second"
        )
    if first.astimezone(UTC) > second.astimezone(UTC):
        raise InputError(f"{shown} never came in {zone}, when the clocks went forward: correct it")
    return first.astimezone(UTC)
