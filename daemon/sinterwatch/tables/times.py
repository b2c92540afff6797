"""The one parser of times, for what people type and what plant systems and cameras stamp.

All share one grammar. They differ where a local time is not one moment: a person is asked to
correct it, while a system, which cannot be asked, is taken to mean the moment nearer to now.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from sinterwatch.errors import InputError
from sinterwatch.tables.cells import as_text, shown

DateOrder = Literal["day-first", "month-first"]

DATE = re.compile(
    r"([0-9]{1,4}) ?([-/.年]) ?([0-9]{1,2}) ?[-/.月] ?([0-9]{1,4})(?![0-9:])日?[T, ]*"
)
CLOCK = re.compile(
    r"(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)
# Year first, with any separators or none, as in a file's name or an EXIF tag.
_STAMP = re.compile(
    r"(?<!\d)(20\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)[-_ T]{0,2}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    r"(?:(?:[.,]|[-_]?(?=\d{3}(?!\d)))(\d{1,6}))?(?!\d)(Z|[+-]\d\d:\d\d|\+\d{4}(?!\d))?"
)
# ISO 8601's shorter forms, and a plain run of digits.
_COMPACT = re.compile(
    r"(\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d))(?:(?:[T ]|(?=\d{4}))(\d\d)(?::?(\d\d)(?::?(\d\d)"
    r"(?:[.,](\d+)|(\d{3}))?)?)?(Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_NAMED_DATES = [
    re.compile(rf"{day_and_month},?[- /](?P<year>\d{{4}})", re.ASCII | re.IGNORECASE)
    for day_and_month in (rf"(?P<day>\d\d?)[- /]{_MONTH}", rf"{_MONTH} (?P<day>\d\d?)")
]
_CHINESE_CLOCK = re.compile(r"(\d\d?)[时時点](\d\d?)分(?:(\d\d?)秒)?$")
_CHINESE_HALF = re.compile(r"([上下])午 ?([\d:]+)$")
_YEARS = range(1980, 2101)  # outside these, a clock was never set
_UNIX = re.compile(r"(\d{10})(\d{3})?(\.\d+)?")


class AmbiguousDate(InputError):
    """Such as 03/04/2027. Its text offers an option that only the readers of tables have."""


def parse_time(text: str, zone: tzinfo | None, dates: DateOrder | None = None) -> datetime:
    """A typed date and time, in UTC. Without an offset of its own, it is a time in `zone`."""
    return _unambiguous(_parse(text, dates, needs_clock=True), zone)


def parse_bound(text: str, zone: tzinfo | None) -> datetime:
    """The start or end of a period. Here a date alone stands for its midnight."""
    return _unambiguous(_parse(text), zone)


def written_date(text: str, dates: DateOrder | None) -> date:
    """The date as it stands in the text, whatever time of day follows it."""
    return _parse_date(text, dates) if DATE.match(text) else _parse(text, dates).date()


def at_clock(day: date, text: str, zone: tzinfo | None) -> datetime:
    return _unambiguous(_combine(day, text), zone)


def parse_timestamp(value: object, zone: tzinfo | None = None, form: str | None = None) -> datetime:
    """A system's time in UTC, or a ValueError. The default zone is this machine's."""
    text = as_text(value)
    try:
        # 14/03/2027 is refused too, or a sender would work for only a part of each month.
        if not form and re.match(r"\d\d? ?[-/] ?\d", text):
            raise ValueError
        stamp = datetime.strptime(text, form) if form else _parse(text)  # noqa: DTZ007
        if stamp.year not in _YEARS:
            raise ValueError
    except ValueError, InputError:
        example = form or "2026-03-04T10:15:00+01:00"
        raise ValueError(f"{shown(value)} is not a time such as {example}") from None
    return _nearest(stamp, zone)


def column_reader(cells: Iterable[object], dates: DateOrder | None) -> Callable[[object], datetime]:
    """As `parse_timestamp`, for one cell of these. The others settle what it leaves open.

    It raises AmbiguousDate where they do not.
    """
    texts = {plain(as_text(cell)) for cell in cells}
    dates = dates or date_order(texts)
    # Few Unix times also read as a date with its hour, so a whole column of such is not Unix time.
    to_the_hour = len(texts) > 1 and all(map(_date_with_hour, texts))

    def read(cell: object) -> datetime:
        text = as_text(cell)
        try:
            stamp = (to_the_hour and _date_with_hour(text)) or _parse(text, dates)
        except AmbiguousDate:
            raise
        except InputError as error:
            raise ValueError(str(error)) from None
        if stamp.year not in _YEARS:
            raise ValueError(
                f"{shown(cell)} is not between 1980 and 2100, so the clock was probably not set"
            )
        return _nearest(stamp, None)

    return read


def plain(text: str) -> str:
    """With ASCII digits and marks, single spaces, and no words for a month or a time of day."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if named := next(filter(None, (form.match(text) for form in _NAMED_DATES)), None):
        month = _MONTHS.index(named["month"].lower()) + 1
        return f"{named['year']}-{month}-{named['day']}{text[named.end() :]}"
    text = _CHINESE_CLOCK.sub(lambda m: "{}:{:0>2}:{:0>2}".format(*m.groups("0")), text)
    return _CHINESE_HALF.sub(lambda m: f"{m[2]} {'AM' if m[1] == '上' else 'PM'}", text)


def find_time(text: str) -> datetime | None:
    """Find a year-first date and time inside other text. The default zone is this machine's."""
    if not (match := _STAMP.search(text)):
        return None
    try:
        written = "{}-{}-{} {}:{}:{}.{}".format(*match.groups("0")) + (match[8] or "")
        return _nearest(_parse(written), None)
    except InputError:  # a long number that only looks like a time
        return None


def _parse(text: str, dates: DateOrder | None = None, *, needs_clock: bool = False) -> datetime:
    """The time as it is written: naive, unless it states an offset."""
    text = plain(text)
    no_time = InputError(f"{text[:40]!r} is not a date and time: write it as 2027-03-14 06:30")
    if unix := _UNIX.fullmatch(text):
        stamp = datetime.fromtimestamp(float(text) / (1000 if unix[2] else 1), UTC)
        if stamp < datetime.now(UTC) + timedelta(days=365):
            return stamp
        # As Unix seconds, 2027032406 would be in 2034.
        if (stamp_to_the_hour := _date_with_hour(text)) is None:
            raise no_time
        return stamp_to_the_hour
    if compact := _COMPACT.fullmatch(text):
        day, hour, minute, second, fraction, milliseconds, offset = compact.groups("")
        try:
            text = date.fromisoformat(day).isoformat()
        except ValueError:
            text = day  # the date's own error follows
        if hour:
            text += f" {hour}:{minute:0>2}:{second:0>2}.{fraction or milliseconds or 0}{offset}"
    match = DATE.match(text)
    if not match or (needs_clock and match.end() == len(text)):
        raise no_time
    return _combine(_parse_date(text, dates), text[match.end() :] or "00:00")


def _date_with_hour(text: str) -> datetime | None:
    with suppress(ValueError):
        if re.fullmatch(r"20\d{8}", text):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]}")
    return None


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


def _parse_date(text: str, dates: DateOrder | None) -> date:
    """The date that the text starts with."""
    match = DATE.match(text)
    if not match or 4 not in (len(match[1]), len(match[4])):
        raise InputError(
            f"{text[:40]!r} is not a date in digits with a four-digit year: write it as 2027-03-14"
        )
    year, month, day = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) != 4:
        dates = dates or _own_order(match)
        year, day = day, year
        if dates is None and day != month:
            raise AmbiguousDate(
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


def _combine(day: date, text: str) -> datetime:
    """That time of that day. 24:00 is the day's end."""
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
    zone = None
    if offset := match[6]:
        try:
            zone = UTC if offset.isalpha() else time.fromisoformat(f"00:00{offset}").tzinfo
        except ValueError:
            raise no_such_time from None
    return datetime.combine(day, time(), zone) + since_midnight


def _nearest(stamp: datetime, zone: tzinfo | None) -> datetime:
    """When the clocks go back, an hour comes twice. A live record means the nearer one."""
    zone = stamp.tzinfo or zone
    both = (stamp.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return min(both, key=lambda each: abs(each - datetime.now(UTC)))


def _unambiguous(local: datetime, zone: tzinfo | None) -> datetime:
    zone, text = local.tzinfo or zone, f"{local:%Y-%m-%d %H:%M}"
    if zone is None:
        raise InputError(
            f"{text} has no time zone: give --time-zone, such as Europe/Berlin or UTC, "
            "set web.time_zone, or write its offset after it, such as +01:00"
        )
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.astimezone(UTC) < second.astimezone(UTC):
        raise InputError(
            f"{text} occurs twice in {zone}, when the clocks went back: write {first:%z} after it "
            f"for the first, or {second:%z} for the second"
        )
    if first.astimezone(UTC) > second.astimezone(UTC):
        raise InputError(
            f"{text} does not exist in {zone}, because the clocks went forward: correct it"
        )
    return first.astimezone(UTC)
