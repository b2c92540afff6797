"""A unit is never assumed against the file, and a few dead pixels refuse nothing."""

import numpy as np
import pytest
import tifffile

from sinterwatch.errors import InputError
from sinterwatch.frames.files import describe_file, find_frames, read_frame
from sinterwatch.frames.formats.exports import read_export

CELSIUS = np.add.outer(np.arange(20) * 25.0, np.arange(30) * 0.5) + 400.25
IN_UNIT = {
    "celsius": CELSIUS,
    "fahrenheit": CELSIUS * 1.8 + 32,
    "kelvin": CELSIUS + 273.15,
    "counts": np.rint(CELSIUS * 3),
}


def export(heading, values, first_cell=None):
    rows = [",".join(f"{value:g}" for value in row) for row in values]
    if first_cell:
        rows = [f"{first_cell},{rows[0]}", *(f",{row}" for row in rows[1:])]
    return "\n".join([heading, *rows]).encode()


def assert_holds(frame, unit):
    assert frame.unit == ("counts" if unit == "counts" else "celsius")
    np.testing.assert_allclose(frame.pixels, IN_UNIT[frame.unit], atol=0.01)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Filename = kelvin.seq\nUnits = Counts\nFrameNumber = 3", "counts"),
        ("Filename = counts.seq\nUnits = Temperature (C)", "celsius"),
        ("Ambient = 20 °C\nUnit: K", "kelvin"),
        ("Units,F", "fahrenheit"),
        ("温度单位：华氏度", "fahrenheit"),
        ("溫度以攝氏表示", "celsius"),
        ("Температура в кельвинах", "kelvin"),
        ("Parameters:,Emissivity:,0.95\n,Refl. temp.:,68.0 °F", "fahrenheit"),
    ],
)
@pytest.mark.parametrize("first_cell", [None, "Frame 1"])
def test_the_heading_gives_the_unit(heading, unit, first_cell):
    data = export(heading, IN_UNIT[unit], first_cell)
    assert_holds(read_export(data), unit)
    assert_holds(read_export(data, unit), unit)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Ambient = 20 °C\nUnits = Object Signal", "counts"),
        ("모든 온도는 화씨입니다", "fahrenheit"),
        ("Tail camera [a.u.]", "kelvin"),
        ("Strand 1", "counts"),
    ],
)
def test_a_heading_that_is_not_understood_asks_for_the_unit(heading, unit):
    data = export(heading, IN_UNIT[unit])
    with pytest.raises(InputError, match="--unit"):
        read_export(data)
    assert_holds(read_export(data, unit), unit)


@pytest.mark.parametrize(
    ("heading", "cause"),
    [("Units = Counts", "says counts, not celsius"), ("Units = W/(sr m2)", "radiance")],
)
def test_a_stated_unit_does_not_overrule_the_file(heading, cause):
    with pytest.raises(InputError, match=cause):
        read_export(export(heading, CELSIUS), "celsius")


@pytest.mark.parametrize("unit", IN_UNIT)
def test_bare_numbers_are_in_the_stated_unit(tmp_path, unit):
    np.save(tmp_path / "a.npy", IN_UNIT[unit])
    tifffile.imwrite(tmp_path / "a.tif", IN_UNIT[unit].astype(np.float32))
    (tmp_path / "a.csv").write_bytes(export("", IN_UNIT[unit]))
    for path in tmp_path.iterdir():
        assert_holds(read_frame(path, unit), unit)


@pytest.mark.parametrize("mark", ["nan", "inf", "-9999", "65535", "", "N/A"])
def test_dead_pixels_are_taken_from_their_neighbours(mark):
    cells = CELSIUS.astype(str)
    cells[0, 1] = cells[7, 7] = cells[7, 8] = mark
    pixels = read_export("\n".join(map(",".join, cells)).encode()).pixels
    assert np.count_nonzero(pixels != CELSIUS) <= 3
    np.testing.assert_allclose(pixels, CELSIUS, atol=26)


def test_many_dead_pixels_and_a_second_frame_are_refused():
    with pytest.raises(InputError, match=r"over 1% .* row 20, column 1"):
        read_export(export("", np.where(CELSIUS > 870, np.nan, CELSIUS)))
    with pytest.raises(InputError, match="line 22 starts another frame"):
        read_export(export("", CELSIUS, "Frame 1") + export("", CELSIUS, "Frame 2"))


def test_a_log_of_numbers_beside_the_frames_is_no_frame(tmp_path):
    (tmp_path / "log.csv").write_text("seconds,speed,height\n0.1,2,700\n0.2,2,701\n")
    (tmp_path / "a.csv").write_bytes(export("", CELSIUS, "Frame 1"))
    assert find_frames(tmp_path) == [tmp_path / "a.csv"]


def test_layouts_that_real_programs_write(data_dir):
    folder = data_dir.parent / "cases" / "frames"
    if not folder.is_dir():
        pytest.skip("the sample files are absent")
    for name in ("smartview_zh_f.txt", "flirtools.csv", "flirtools_1252.csv", "nanpix.tiff"):
        fields = describe_file(folder / name, None)
        figures = [fields[key] for key in ("width", "height", "min", "max", "mean")]
        assert figures == pytest.approx([32, 24, 388.38, 907.58, 547.56], abs=0.01), name
