from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.tables.times import find_time, parse_bound, parse_time, parse_timestamp

BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-14 18:30",
        "2027-03-14T17:30:00.000Z",
        "2027/3/14  18:30:00",
        "2027年3月14日 18:30",
        "2027年03月14日 18时30分",
        "2027/3/14 下午6:30",
        "14-Mar-2027 18:30",
        "March 14, 2027 6:30 pm",
        "14.03.2027 18:30",
        "14/03/2027, 18:30",
        "3/14/2027 6:30 PM",
        "2027-03-15 01:30 +08:00",
        "2027-03-14 17:30 UTC",
    ],
)
def test_one_moment_in_many_spellings(text):
    assert parse_time(text, BERLIN) == utc("2027-03-14 17:30")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("2027-10-31 02:30", r"occurs twice.*\+0200.*\+0100"),
        ("2027-03-28 02:30", "does not exist in"),
        ("03/04/2027 06:00", "either number could be the month"),
        ("03/04/27 06:00", "four-digit year"),
        ("2027-02-30 06:00", "no date"),
        ("2027-03-14", "not a date and time"),
        ("2027-03-14 24:01", "not a time of day"),
        ("2027-03-14 13:00 PM", "not a time of day"),
        ("2027-03-14 06:00 CST", "not a time of day"),
        ("46460.25", "not a date and time"),
    ],
)
def test_a_time_that_is_not_one_moment_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_time(text, BERLIN)


def test_a_local_time_needs_its_zone():
    with pytest.raises(InputError, match="--time-zone"):
        parse_time("2027-03-14 06:00", None)


@given(st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1), timezones=st.just(BERLIN)))  # noqa: DTZ001
def test_a_time_with_its_offset_reads_back(time):
    assert parse_time(time.isoformat(), None) == time.astimezone(UTC)


@given(st.from_regex(r"\d{1,4}[-/.]\d\d[-/.]\d{1,4} \d\d:\d\d( PM|[+-]\d{2,4})?") | st.text())
def test_any_text_gives_a_time_or_a_refusal(text):
    try:
        assert parse_time(text, BERLIN).tzinfo is UTC
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-04T01:05:00Z",
        "2026-03-04 06:35:00+0530",
        "2026-03-04 09:05",
        "2026/3/4 9:05:00",
        "04.03.2026 09:05:00.000",
        "20260304090500",
        20260304090500000,
        "202603040905",
        "20260304T010500Z",
        "2026-W10-3T09:05",
        "2026年3月4日 9:05 AM",
        1772586300,
        "1772586300000",
    ],
)
def test_times_as_systems_write_them(text):
    assert parse_timestamp(text, ZoneInfo("Asia/Shanghai")) == datetime(
        2026, 3, 4, 1, 5, tzinfo=UTC
    )


@pytest.mark.parametrize(
    "text",
    [
        "03/04/2026 09:05",
        "14/03/2026 09:05",
        "2026-03-04 09.05",
        "1970-01-01T00:00Z",
        "09:05",
        0,
        "soon",
    ],
)
def test_an_ambiguous_or_unset_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_timestamp(text)


@pytest.mark.parametrize("hours_ahead", [0, 24 * 700])
def test_a_date_with_its_hour_is_never_taken_for_unix_seconds(hours_ahead):
    text = f"{datetime(2027, 3, 24, 6, tzinfo=UTC) + timedelta(hours=hours_ahead):%Y%m%d%H}"
    assert f"{parse_timestamp(text, UTC):%Y%m%d%H}" == f"{parse_bound(text, UTC):%Y%m%d%H}" == text
    with pytest.raises(ValueError, match="not a time"):
        parse_timestamp(f"{text[:8]}99", UTC)


@pytest.mark.parametrize(
    "text", ["2026-03-04T13:00:01.25+01:00", "20260304T130001.250+0100", "2026-03-04 12:00:01,25Z"]
)
def test_every_reader_gives_the_same_moment(text):
    moment = utc("2026-03-04 12:00:01.25")
    assert parse_time(text, BERLIN) == parse_timestamp(text, BERLIN) == moment
    assert find_time(f"tail_{text}") == moment


def test_milliseconds_after_a_run_of_digits_are_kept():
    assert parse_timestamp(20260304120001250, UTC) == utc("2026-03-04 12:00:01.25")
