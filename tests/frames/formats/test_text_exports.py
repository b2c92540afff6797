import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.exports import read_export

CELSIUS = [[20.5, 1050.25, -3.5], [600.0, 75.0, 12.75]]
PLAIN = "20.5,1050.25,-3.5\n600,75,12.75\n"
FAHRENHEIT = "\t1\t2\t3\t\n1\t68,9\t1922,45\t25,7\t\n2\t1112,0\t167,0\t54,95\t\n"
KELVIN = "293.65;1323.4;269.65;\n873.15;348.15;285.9;\n"
IRBIS = "[Settings]\nImageWidth=3\nImageHeight=2\nShotRange=20,0;120,0\nTempUnit={}\n\n[Data]\n"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-be"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.replace("\n", "\r\r\n").encode(),
        PLAIN.replace(",", ", ").strip().encode(),
        PLAIN.replace("-", "−").encode(),
        b"  20.5   1050.25  -3.5\n 6e+02   75.0   1.275E1\n",
        b"20,5 1050,25 -3,5\n600 75 12,75\n",
        b"+20.5,1050.25,-03.5\n600.,075,.1275e2\n",
        b"20,5;1.050,25;-3,5\n600;75;12,75\n",
        "20,5;1\xa0050,25;-3,5\n600;75;12,75\n".encode(),
        b'20.5,"1,050.25",-3.5\n600,75,12.75\n',
        b'"20,5","1050,25","-3,5"\n"600","75","12,75"\n',
        b",0,1,2\n0,20.5,1050.25,-3.5\n1,600,75,12.75\n",
        b"Row,1,2,3\n1,20.5,1050.25,-3.5\n2,600,75,12.75\n",
        f"V1,V2,V3\n{PLAIN}".encode(),
        f"sep=,\nStrand 1 tail,,\n,,\n{PLAIN},,\n\n".encode(),
        f"Exported by K. from the K: drive\n{PLAIN}".encode(),
        f"Tutte le temperature in °F.\n\nC:\\K\\a.is2\n\n{FAHRENHEIT}".encode("utf-16"),
        f"Alle Temperaturen in °F\n{FAHRENHEIT}".encode("cp1252"),
        f"所有温度均以 ℉ 表示\n{FAHRENHEIT}".encode(),
        f"所有温度单位为°F。\n{FAHRENHEIT}".encode(),
        f"Все значения в °С.\nE:\\a.is2\n{PLAIN}".encode(),
        f"All temperatures in K.\n{KELVIN}".encode(),
        f"温度单位为K。\n{KELVIN}".encode(),
        f"Temperature (Kelvin)\n{KELVIN}".encode(),
        (IRBIS.format("K") + KELVIN).encode(),
        (IRBIS.format("°C") + PLAIN.replace(",", "\t").replace(".", ",")).encode("cp1252"),
    ],
)
def test_the_same_temperatures_however_they_were_saved(data):
    picture = read_export(data)
    assert picture.unit == "celsius"
    np.testing.assert_allclose(picture.pixels, CELSIUS, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + "20.5,1", "line 3 has 2 values"),
        ("x,1.5,2.5\n" + PLAIN, "'x' in line 1"),
        (PLAIN + "1.5,hot,2.5", "'hot' in line 3"),
        (PLAIN + "1.5,true,2.5", "'true' in line 3"),
        (PLAIN + "1.5,,2.5", "row 3, column 2"),
        ("950\t1,050\n900\t1,100\n", "thousands"),
        ("1,5;2.5\n3,5;4,5\n", "mixes"),
        ("heat,iron,scrap\n" + PLAIN, "named columns"),
        (f"Tutte le temperature\nE:\\a.is2\n{FAHRENHEIT}", "no known unit"),
        (f"°C or °F\n{PLAIN}", "both celsius and fahrenheit"),
        (IRBIS.format("mK") + KELVIN, "unknown TempUnit 'mK'"),
        (IRBIS.format("K") + KELVIN + KELVIN, "should contain 3x2"),
        ("1.5,2.5,3.5\n", "one row"),
        ("Notes on shift 2\n", "no rows"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_export(text.encode())


def test_whole_numbers_are_counts_only_where_they_cannot_be_degrees():
    assert read_export(b"850,900\n40,1200\n").unit == "celsius"
    assert read_export(b"6743,7077\n6800,6900\n").unit == "counts"


@given(
    tenths=arrays(
        int, st.tuples(st.integers(2, 6), st.integers(3, 6)), elements=st.integers(-400, 20_000)
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    numbered=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_any_table_is_read_back(tenths, marks, numbered, newline, encoding):
    rows = [[f"{value / 10:.1f}".replace(".", marks[1]) for value in row] for row in tenths]
    if numbered:
        columns = ["", *map(str, range(1, tenths.shape[1] + 1))]
        rows = [columns, *([str(number), *row] for number, row in enumerate(rows, start=1))]
    text = newline.join(["All in °C", *(marks[0].join(row) for row in rows)])
    np.testing.assert_allclose(read_export(text.encode(encoding)).pixels, tenths / 10, atol=1e-3)
