from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from sinterwatch.errors import InputError
from sinterwatch.labels.shift_log import LogColumns, read_shift_log

BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def read(tmp_path, text, **options):
    (path := tmp_path / "log.csv").write_text(text)
    return read_shift_log(path, "strand", LogColumns(), zone=BERLIN, **options)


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
        ("2027-03-01,14:00,13:00,over", "row 2: the range must end after"),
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


def test_a_label_in_a_doubtful_code_page_is_not_stored(tmp_path):
    path, start = tmp_path / "log.csv", "start,end,label,note\n2027-03-01 06:00,07:00,"
    path.write_bytes(f"{start}欠烧,".encode("gbk"))
    with pytest.raises(InputError, match="--encoding"):
        read_shift_log(path, "strand", LogColumns(), zone=BERLIN)
    log = read_shift_log(path, "strand", LogColumns(), zone=BERLIN, encoding="gbk")
    assert log.spans[2].name == "欠烧"
    path.write_bytes(f"{start}under,欠烧".encode("gbk"))
    assert read_shift_log(path, "strand", LogColumns(), zone=BERLIN).spans[2].name == "under"
