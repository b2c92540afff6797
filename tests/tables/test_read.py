import contextlib
import csv
import io
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.tables.cells import is_number
from sinterwatch.tables.read import read_table
from sinterwatch.tables.write import write_csv
from tests.support.workbooks import sheet_xml, write_workbook

HEADER = "heat_id,grade,hm_weight,hm_si\n"
BODY = "007,S235,263700,0.44\n008,S355,1250.5,\n009,S235,980,1.125\n"
CLEAN = HEADER + BODY
ROWS = [
    ["heat_id", "grade", "hm_weight", "hm_si"],
    ["007", "S235", 263700, 0.44],
    ["008", "S355", 1250.5, None],
    ["009", "S235", 980, 1.125],
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

AS_SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("263700", "263.700").replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("263700", "263\u00a0700").replace("1250", "1\u202f250"),
    "thousands commas": CLEAN.replace("263700", '"263,700"').replace("1250.5", '"1,250.5"'),
    "full-width digits": CLEAN.replace("980", "９８０"),
    "separator line": "sep=;\n" + EUROPEAN,
    "title": '"Shop 2" heats, March, all grades, all shifts, final\n\n' + CLEAN,
    "group names": ",,Hot metal,\n" + CLEAN,
    "units row": HEADER + ",,kg,%\n" + BODY,
    "one unit among dashes": HEADER + "-,-,kg,-\n" + BODY,
    "a row of dashes": HEADER + ",,-,-\n" + BODY,
    "totals": CLEAN + "Total:,,265930.5,\nСреднее,,1\n",
    "footer": CLEAN + "\n(3 rows affected)\n",
    "repeated header": CLEAN.replace("009", HEADER + "009"),
    "empty rows and columns": "".join(f",{line},,\n,,,\n \n" for line in CLEAN.splitlines()),
    "case and spaces": CLEAN.replace(",", " , ").replace("hm_weight", "HM Weight"),
    "not available": CLEAN.replace("1250.5,", "1250.5,N/A"),
    "dash": CLEAN.replace("1250.5,", "1250.5,-"),
    "spreadsheet error": CLEAN.replace("1250.5,", "1250.5,#DIV/0!"),
}


def read(folder, content, **options):
    path = folder / "heats.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **{"wanted": ["heat_id"]} | options)


def assert_is_the_clean_table(table):
    assert table.texts("heat_id") == ["007", "008", "009"]
    assert table.texts("grade") == ["S235", "S355", "S235"]
    np.testing.assert_equal(table.numbers("hm_weight"), ([263700, 1250.5, 980], {}))
    np.testing.assert_equal(table.numbers("hm_si"), ([0.44, np.nan, 1.125], {}))


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_saved_reads_like_the_clean_one(tmp_path, form):
    assert_is_the_clean_table(read(tmp_path, AS_SAVED[form]))


def test_rows_keep_their_numbers_and_skipped_ones_are_noted(tmp_path):
    table = read(tmp_path, "Title\n\n" + HEADER + ",,kg,%\n" + BODY + "Total,,1,2\n")
    assert table.row_numbers == [5, 6, 7]
    assert table.notes == [
        "Skipped row 4 of heats.csv: units.",
        "Skipped row 8 of heats.csv: totals.",
    ]


def test_a_first_row_of_text_is_not_taken_for_units(tmp_path):
    table = read(tmp_path, "file,group\na.png,monday\nb.png,1\nc.png,2\n")
    assert table.texts("file") == ["a.png", "b.png", "c.png"]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-16", ["炉号", "钢种", "铁水重量", "铁水硅"]),
        ("gbk", ["炉号", "钢种", "铁水重量", "铁水硅"]),
        ("cp1251", ["Плавка", "Марка", "Вес чугуна", "Кремний"]),
        ("cp1252", ["heat", "grade", "T (°C)", "si"]),
    ],
)
def test_plants_encodings_are_recognised(tmp_path, encoding, names):
    assert read(tmp_path, (",".join(names) + "\n" + BODY * 30).encode(encoding)).names == names


@pytest.mark.parametrize(
    "header", ["Schmelze,Güte,Roheisen,Si (Maß)", "Coulée,Nuance,Poids,Température °C"]
)
def test_accents_among_numbers_are_read_right_or_refused_by_name(tmp_path, header):
    content, name = f"{header}\n{BODY * 30}".encode("cp1252"), header.split(",")[-1]
    assert read(tmp_path, content, encoding="cp1252").index(name) == 3
    try:
        assert read(tmp_path, content).index(name) == 3
    except InputError as error:
        assert name in str(error) and "--encoding" in str(error)


@pytest.mark.parametrize("grade", ["С255", "Ст3сп", "09Г2С", "螺纹钢", "Güte ✅"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_is_never_taken_for_a_code_page(tmp_path, encoding, grade):
    table = read(tmp_path, (HEADER + f"007,{grade},263700,0.44\n" * 500).encode(encoding))
    assert (set(table.texts("grade")), table.notes) == ({grade}, [])


def test_a_guessed_code_page_is_named_with_a_word_to_check(tmp_path):
    content = (HEADER + BODY.replace("S355", "Сталь") * 30).encode("cp1251")
    assert read(tmp_path, content).notes == [
        "Read heats.csv as Windows-1251: if 'Сталь' looks wrong, give --encoding."
    ]
    assert read(tmp_path, content, encoding="cp1251").notes == []


def test_a_mark_before_a_quoted_name_is_dropped_whatever_the_encoding_is_called(tmp_path):
    content = "\ufeff" + CLEAN.replace("heat_id", '"heat_id"')
    assert_is_the_clean_table(read(tmp_path, content, encoding="utf-8"))


def test_utf_8_that_shows_only_far_down_is_not_taken_for_a_code_page(tmp_path):
    table = read(tmp_path, "heat_id,grade,w\n" + "1,a,2\n" * 40_000 + "2,Güte,2")
    assert table.texts("grade")[-1] == "Güte"


def test_an_absent_column_shows_the_names_as_read_and_the_encoding_option(tmp_path):
    content = "Плавка,Вес\n1,2\n".encode("cp866")
    with pytest.raises(InputError, match=r"no column 'Вес'.*read as '.*--encoding"):
        read(tmp_path, content, encoding="latin-1").cells("Вес")
    assert read(tmp_path, content, encoding="cp866").cells("вес") == ["2"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("1,2\n3,4\n", {}, "no row of column names"),
        (CLEAN.replace("0.44", "0,44"), {}, "row 2: the row has 5 cells, but the header has 4"),
        (CLEAN + "010,S2", {}, "row 5: the row has 2 cells"),
        (CLEAN.replace("0.44", '"0.44'), {}, "row 2: .*quotes"),
        (CLEAN, {"encoding": "klingon"}, "klingon"),
        (b"a,b\n\xff,1", {"encoding": "utf-8"}, "another --encoding"),
        (b"PK\3\4 and no more", {}, "as a workbook"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, **options)


@pytest.mark.parametrize("content", ['a,b\nx,"1,650"\n', "a;b\nx;1.650\n", "a\tb\nx\t1,650\n"])
def test_a_number_that_reads_both_ways_is_not_guessed(tmp_path, content):
    values, faults = read(tmp_path, content).numbers("b")
    assert np.isnan(values[0])
    assert "1650" in faults[0] and "1.65" in faults[0]


def test_other_columns_settle_a_number_that_reads_both_ways(tmp_path):
    assert read(tmp_path, "a;b\n0,5;1.650\n").numbers("b")[0] == [1650]
    assert read(tmp_path, "a;b\n0.5;1.650\n").numbers("b")[0] == [1.65]


def test_a_name_that_comes_twice_is_refused_only_when_asked_for(tmp_path):
    table = read(tmp_path, "heat_id,T,t\n1,2,3\n")
    assert table.texts("heat_id") == ["1"]
    with pytest.raises(InputError, match="2 columns named 'T'"):
        table.cells("T")


def test_a_workbook_gives_the_sheet_that_holds_the_table(tmp_path):
    cover, heats = sheet_xml([["Heats of March"]]), sheet_xml([["Shop 2"], [], *ROWS])
    path = write_workbook(tmp_path / "heats.xlsx", cover=cover, heats=heats)
    table = read_table(path, wanted=["heat_id"])
    assert_is_the_clean_table(table)
    assert table.row_numbers == [4, 5, 6]


def test_a_table_spread_over_sheets_is_refused_rather_than_read_in_part(tmp_path):
    path = write_workbook(tmp_path / "heats.xlsx", march=sheet_xml(ROWS), april=sheet_xml(ROWS))
    with pytest.raises(InputError, match="'march', 'april'"):
        read_table(path, wanted=["heat_id"])


TEXTS = st.text("ab'=+-@,;\t|\"\n1é中", min_size=1, max_size=6).filter(lambda t: t == t.strip())


@given(TEXTS, st.sampled_from(",;\t|"))
@example("x;=1+1;", ";")
@example('x;"=1+1', ";")
@example("x\n=1+1", ";")
def test_no_separator_makes_a_formula_of_written_text(text, separator):
    file = io.StringIO(newline="")
    write_csv(file, ["heat_id", "text"], [("a", text), (Path(f"{text}a"), "b")])
    file.seek(0)
    cells = [cell.strip() for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [c for c in cells if c.startswith(tuple("=+-@")) and not is_number(c)]


@given(st.lists(st.tuples(st.integers(), TEXTS), min_size=1, max_size=5))
@example([(1, "=SUM(A1)"), (2, "'=x"), (3, "-5"), (4, "@a")])
def test_written_text_comes_back_the_same(tmp_path_factory, rows):
    file = io.StringIO(newline="")
    write_csv(file, ["heat_id", "text"], rows)
    table = read(tmp_path_factory.getbasetemp(), file.getvalue(), encoding="utf-8")
    assert table.cells("text") == [text for _, text in rows]


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    file = io.StringIO(newline="")
    write_csv(file, ["=a"], [["+cmd|x"], [" @x"], [-5.5], ["-7"]])
    assert file.getvalue().splitlines() == ["'=a", "'+cmd|x", "' @x", "-5.5", "-7"]


PIECES = [*',;\t"\n\r \0.-e1', "heat_id", "Total", "kg", "1,250", "é", "\ufeff", "²", "1e999"]


@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_file_gives_a_whole_table_or_an_input_error(tmp_path_factory, content):
    with contextlib.suppress(InputError):
        table = read(tmp_path_factory.getbasetemp(), content, keep_misshapen=True)
        assert all(len(row) == len(table.names) for row in table.rows)
        assert not any(np.isinf(table.numbers(name)[0]).any() for name in table.names)


TIMES = [datetime(2027, 3, 12, 15) + timedelta(hours=9 * n) for n in range(3)]  # noqa: DTZ001


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y年%m月%d日 %H:%M", "%Y%m%d%H", "%d-%b-%Y %H:%M"],
)
def test_a_columns_other_rows_settle_its_times(tmp_path, form):
    table = read(tmp_path, "id,time\n" + "".join(f"1,{time:{form}}\n" for time in TIMES))
    assert table.times("time") == ([time.astimezone() for time in TIMES], None)


def test_day_and_month_that_no_row_settles_are_asked_for(tmp_path):
    table = read(tmp_path, "id,time\n1,03/03/2027 06:00\n2,03/04/2027 06:00\n")
    with pytest.raises(InputError, match=r"row 3: .*--dates"):
        table.times("time")
    assert table.times("time", "day-first")[0][1].month == 4
