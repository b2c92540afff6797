from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.labels.shift_log import Columns, read_shift_log
from sinterwatch.tables.times import parse_time

BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def read(tmp_path, text, **options):
    (path := tmp_path / "log.csv").write_text(text)
    return read_shift_log(path, "strand", Columns(), zone=BERLIN, **options)


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-14 18:30",
        "2027-03-14T17:30:00.000Z",
        "2027/3/14  18:30:00",
        "2027年3月14日 18:30",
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
        ("2027-10-31 02:30", r"came twice.*\+0200.*\+0100"),
        ("2027-03-28 02:30", "never came"),
        ("03/04/2027 06:00", "either number could be the month"),
        ("03/04/27 06:00", "full year"),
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


def test_a_night_shift_ends_next_day_even_as_the_clocks_change(tmp_path):
    log = read(
        tmp_path,
        "Shift log;;;;\nDate;Start;End;Label;Camera\n"
        "27.03.2027;22:00;06:00;normal;Strand\n"
        "28.03.2027;06:00;14:00;-;strand\n"
        "28.03.2027;14:00;24:00;over;\n"
        "28.03.2027;14:00;22:00;under;second\n",
    )
    assert log.spans == {
        3: (utc("2027-03-27 21:00"), utc("2027-03-28 04:00"), "normal"),
        5: (utc("2027-03-28 12:00"), utc("2027-03-28 22:00"), "over"),
    }
    assert len(log.notes) == 2


@pytest.mark.parametrize("row", ["06:00,07:00,Normal.", "０６：００,07：00,ｎｏｒｍａｌ"])
def test_a_row_as_people_type_it_is_the_clean_row(tmp_path, row):
    log = read(tmp_path, f"date,start,end,label\n2027-03-01,{row}\n", classes=["normal"])
    assert log.spans == {2: (utc("2027-03-01 05:00"), utc("2027-03-01 06:00"), "normal")}


def test_the_order_of_day_and_month_comes_from_the_file_or_the_option(tmp_path):
    open_row = "start,end,label\n03/04/2027 06:00,07:00,normal\n"
    assert read(tmp_path, f"{open_row}13/04/2027 06:00,07:00,over\n").spans[2].start.month == 4
    assert read(tmp_path, f"{open_row}03/14/2027 06:00,07:00,over\n").spans[2].start.month == 3
    assert read(tmp_path, open_row, dates="month-first").spans[2].start.month == 3


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("2027-03-01,14:00,13:00,over", "row 2: it does not end after"),
        ("2027-03-01,06:00,,over", "row 2: '' is not a date"),
        (",06:00,07:00,over", "row 2: '06:00' is not a date"),
        ("2027-03-01,06:00,07:00,unknown", "row 2: 'unknown' is the state"),
        ("2027-03-01,22:00,01:00,over\n2027-03-01,01:00,06:00,normal", "row 3: .* or the next"),
        (
            "2027-03-01,06:00,14:00,over\n2027-03-01,07:00,08:00,Over\n2027-03-01,09:00,10:00,under",
            "rows 2 and 4 overlap",
        ),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, f"date,start,end,label\n{rows}\n")
