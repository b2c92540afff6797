import os
import struct
import time
from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from sinterwatch.errors import InputError
from sinterwatch.frames.files import describe, find_frames, read_frame, write_frame
from sinterwatch.frames.frame import Calibration, CameraInfo, Frame

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.integers(0, 2**16, (9, 13), dtype=np.uint16)
CELSIUS = RANDOM.uniform(-20, 1300, (9, 13)).astype(np.float32)
COLOUR = RANDOM.integers(0, 256, (9, 13, 3), dtype=np.uint8)
GREY = np.dstack([COLOUR[..., 0]] * 3)
NOON = datetime(2026, 3, 4, 12, 0, 1, 250_000, UTC)


@pytest.fixture
def in_shanghai(monkeypatch):
    monkeypatch.setenv("TZ", "CST-8")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("name", "size", "figures", "top_left"),
    [
        ("Air_Gap.txt", (160, 120), (-1.44, 24.28, 16.74), 17.44),
        ("Compressor.txt", (320, 240), (16.11, 80.00, 42.42), 19.00),
        ("Main.txt", (320, 240), (31.00, 309.56, 53.93), 36.89),
    ],
)
def test_real_smartview_exports(data_dir, name, size, figures, top_left):
    frame = read_frame(data_dir / "radiometric/smartview" / name)
    fields = describe(frame)
    assert (fields["width"], fields["height"], fields["unit"]) == (*size, "celsius")
    assert (fields["min"], fields["max"], fields["mean"]) == pytest.approx(figures, abs=0.006)
    assert frame.pixels[0, 0] == pytest.approx(top_left, abs=0.006)


def test_real_irb_agrees_with_the_vendor_and_keeps_its_own_time(data_dir, in_shanghai):
    frame = read_frame(data_dir / "radiometric/irb/image.irb")
    assert frame.pixels.shape == (768, 1024)
    assert frame.in_unit(frame.pixels)[0, 0] == pytest.approx(-42.61, abs=0.005)
    assert frame.camera == CameraInfo("1214718", (-40, 120), 1.0)
    assert frame.time == datetime(2017, 1, 16, 17, 6, 58, 108_000, UTC)


def test_real_counts_are_not_degrees(data_dir):
    fields = describe(read_frame(data_dir / "radiometric/counts16.tiff"))
    assert (fields["unit"], fields["min"], fields["max"]) == ("counts", 6743, 7077)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("irbis_text/amplitude.txt", "Amplitude"), ("smartview/Compressor.is2", "export")],
)
def test_real_files_without_temperatures_are_refused(data_dir, name, cause):
    with pytest.raises(InputError, match=cause):
        read_frame(data_dir / "radiometric" / name)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [(6055 + 2, 1, "compression 1"), (64, 4, "recorded by the camera")],
)
def test_other_kinds_of_irb_are_refused_by_name(data_dir, tmp_path, offset, value, cause):
    data = bytearray((data_dir / "radiometric/irb/image.irb").read_bytes())
    struct.pack_into("<H", data, offset, value)
    (tmp_path / "a.irb").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_frame(tmp_path / "a.irb")


def by_opencv(path, pixels):
    assert cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)


def by_pillow(mode):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, "PNG")


def by_tifffile(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, **options)


KINDS = {
    "counts.png": (by_opencv, COUNTS, "counts", COUNTS),
    "lzw.tif": (by_opencv, COUNTS, "counts", COUNTS),
    "big-endian.tif": (by_tifffile(byteorder=">"), COUNTS, "counts", COUNTS),
    "big.tif": (by_tifffile(bigtiff=True, compression="zlib"), COUNTS, "counts", COUNTS),
    "float.TIFF": (by_tifffile(), CELSIUS, "celsius", CELSIUS),
    "double.tiff": (by_tifffile(), CELSIUS.astype(float), "celsius", CELSIUS),
    "float-counts.tiff": (by_tifffile(), COUNTS.astype(np.float32), "counts", COUNTS),
    "colour.tiff": (by_tifffile(), COLOUR, "colour", COLOUR),
    "grey-in-three.tiff": (by_tifffile(), np.dstack([COUNTS] * 3), "counts", COUNTS),
    "grey-in-three.png": (by_opencv, np.dstack([COUNTS] * 3), "counts", COUNTS),
    "colour16.png": (by_opencv, COLOUR.astype(np.uint16) * 257, "colour", COLOUR),
    "colour.png": (by_opencv, COLOUR, "colour", COLOUR),
    "colour.bmp": (by_opencv, COLOUR, "colour", COLOUR),
    "alpha.png": (by_pillow("RGBA"), COLOUR, "colour", COLOUR),
    "grey.png": (by_opencv, COLOUR[..., 0], "colour", GREY),
    "palette.png": (by_pillow("P"), COLOUR[..., 0], "colour", GREY),
    "really-png.jpg": (by_pillow("RGB"), COLOUR, "colour", COLOUR),
    "degrees.npy": (np.save, CELSIUS.astype(">f8"), "celsius", CELSIUS),
    "by-columns.npy": (np.save, np.asfortranarray(COUNTS), "counts", COUNTS),
    "wide.npy": (np.save, COUNTS.astype(np.int64)[..., None], "counts", COUNTS),
    "colour.npy": (np.save, COLOUR, "colour", COLOUR),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_file_gives_its_pixels(tmp_path, name):
    write, pixels, unit, expected = KINDS[name]
    write(tmp_path / name, pixels)
    frame = read_frame(tmp_path / name)
    assert frame.unit == unit
    np.testing.assert_array_equal(frame.pixels, expected, strict=True)


@pytest.mark.parametrize("name", [*KINDS, "photo.jpg"])
def test_half_a_file_is_refused_in_one_quiet_line(tmp_path, capfd, name):
    write, pixels = KINDS.get(name, (by_opencv, COLOUR))[:2]
    write(path := tmp_path / name, pixels)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    with pytest.raises(InputError, match=rf"{name}: .*(incomplete|damaged)"):
        read_frame(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_copy_that_reserved_its_size_and_stopped_is_refused(tmp_path, name):
    by_opencv(path := tmp_path / name, np.tile(COLOUR, (9, 9, 1)))
    data = path.read_bytes()
    path.write_bytes(data[:-40] + bytes(40))
    with pytest.raises(InputError, match="incomplete"):
        read_frame(path)


def test_a_png_with_a_wrong_checksum_is_refused_quietly(tmp_path, capfd):
    by_opencv(path := tmp_path / "a.png", np.dstack([COUNTS] * 3))
    data = bytearray(path.read_bytes())
    data[-13] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_frame(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "write", "pixels", "cause"),
    [
        ("a.npy", np.save, np.where(CELSIUS > 900, np.nan, CELSIUS), "have no value"),
        ("a.npy", np.save, CELSIUS * 100.1, "cannot be °C"),
        ("a.npy", np.save, np.array([[{}, {}], [{}, {}]]), "not one frame"),
        ("a.npy", np.save, np.zeros((2, 5, 9, 13)), "not one frame"),
        ("a.npy", np.save, -COUNTS.astype(int), "not 16-bit counts"),
        ("a.npy", np.save, np.asfortranarray([COUNTS] * 5), "Fortran order"),
    ],
)
def test_arrays_that_are_no_frame(tmp_path, name, write, pixels, cause):
    write(tmp_path / name, pixels)
    with pytest.raises(InputError, match=cause):
        read_frame(tmp_path / name)


def test_a_photograph_is_turned_upright_and_keeps_its_time(tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    taken = tags.get_ifd(ExifTags.IFD.Exif)
    taken[ExifTags.Base.DateTimeOriginal] = "2026:03:04 13:00:01"
    taken[ExifTags.Base.SubsecTimeOriginal] = "25"
    taken[ExifTags.Base.OffsetTimeOriginal] = "+01:00"
    Image.fromarray(COLOUR).save(tmp_path / "20200101_000000.jpg", exif=tags)
    frame = read_frame(tmp_path / "20200101_000000.jpg")
    assert (frame.time, frame.pixels.shape) == (NOON, (13, 9, 3))


@pytest.mark.parametrize(
    ("stem", "taken"),
    [
        ("tail_20260304_200001", "2026-03-04T12:00:01Z"),
        ("tail_20260304_200001_250", "2026-03-04T12:00:01.25Z"),
        ("20260304200001250", "2026-03-04T12:00:01.25Z"),
        ("tail_20260304_200001_0007", "2026-03-04T12:00:01Z"),
        ("2026.03.04  20.00.01  外弧", "2026-03-04T12:00:01Z"),
        ("2026-03-04T12-00-01.25Z", "2026-03-04T12:00:01.25Z"),
        ("20269904200001", "1970-01-02T00:00:00Z"),
        ("0042", "1970-01-02T00:00:00Z"),
    ],
)
def test_time_comes_from_the_name_and_else_from_the_file(tmp_path, in_shanghai, stem, taken):
    np.save(path := tmp_path / f"{stem}.npy", COUNTS)
    os.utime(path, (86_400, 86_400))
    assert read_frame(path).time == datetime.fromisoformat(taken)


CAMERA = CameraInfo("Nº 7", (-40.0, 2000.0), 0.9)
STORED = [
    Frame(COUNTS, "counts", NOON, 12.5),
    Frame(COUNTS, "celsius", NOON, 0, Calibration(0.05, -50), camera=CAMERA, simulated=True),
    Frame(COUNTS, "celsius", NOON, 0, Calibration(table=np.arange(2**16, dtype=np.float32) / 7)),
    Frame(CELSIUS[::2, ::-1], "celsius", NOON),
    Frame(COLOUR, "colour", NOON),
]


@pytest.mark.parametrize("frame", STORED)
def test_a_stored_frame_loses_nothing(tmp_path, frame):
    write_frame(frame, tmp_path / "a.frame")
    back = read_frame(tmp_path / "a.frame")
    np.testing.assert_array_equal(back.pixels, frame.pixels, strict=True)
    np.testing.assert_array_equal(back.in_unit(back.pixels), frame.in_unit(frame.pixels))
    assert (describe(back), back.clock) == (describe(frame), frame.clock)
    assert [path.name for path in tmp_path.iterdir()] == ["a.frame"]


@pytest.mark.parametrize(("at", "cause"), [(12, "format version 3"), (-30, "damaged")])
def test_a_newer_or_changed_stored_frame_is_refused(tmp_path, at, cause):
    write_frame(STORED[0], path := tmp_path / "a.frame")
    data = bytearray(path.read_bytes())
    data[at] ^= 2
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_frame(path)


def test_a_failed_write_leaves_the_old_frame(tmp_path):
    write_frame(STORED[0], path := tmp_path / "a.frame")
    with pytest.raises(ValueError, match="dtype"):
        write_frame(replace(STORED[0], pixels=COUNTS.astype(complex)), path)
    assert read_frame(path).clock == 12.5
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_as_it_really_comes(tmp_path):
    frames = ["day 9/F2.PNG", "day 9/f10.png", "day 9/f10-b.png", "Day 10/1.txt", "Day 10/2.is2"]
    junk = ["Thumbs.db", "desktop.ini", "._f3.png", "__MACOSX/f1.png", ".cache/a.png", "~$a.csv"]
    junk += ["index.csv", "Day 10/1.is2", "f4.png.part"]
    for name in frames + junk:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("20.5\t21.5\n22.5\t23.5\n")
    (tmp_path / "README.txt").write_text("Taken on 4 March 2026, shift 2.\n")
    (tmp_path / "day 9/back").symlink_to(tmp_path)
    assert find_frames(tmp_path) == [tmp_path / name for name in frames]


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(InputError, match="not a file"):
        read_frame(tmp_path / "pipe.png")
    with pytest.raises(InputError, match="No such file"):
        find_frames(tmp_path / "absent")
