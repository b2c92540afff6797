"""Damaged and oversized files get an InputError, whatever is in them."""

import io
import struct
import subprocess
import sys
import zlib
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.errors import InputError
from sinterwatch.frames.files import describe, read_frame
from sinterwatch.frames.formats import stored
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.limits import MAX_FILE_BYTES

COUNTS = np.arange(48, dtype=np.uint16).reshape(6, 8) * 1000
MEMORY_CAP = 600 * 2**20


def irb(width=8, height=6):
    head = b"\xffIRB\0".ljust(25, b"\0") + struct.pack("<II8I", 33, 1, 1, 101, 1, 65, 0, 0, 0, 0)
    block = struct.pack("<4H", 2, 0, width, height).ljust(60, b"\0")
    block += np.linspace(200, 1500, 256, dtype="<f4").tobytes()
    return head + block.ljust(1728, b"\0") + COUNTS.tobytes()


def saved(write, array, **options):
    write(file := io.BytesIO(), array, **options)
    return file.getvalue()


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


SAMPLES = {
    "a.irb": irb(),
    "a.npy": saved(np.save, COUNTS / 50),
    "a.frame": bytes(stored.encode(Frame(COUNTS, "counts", datetime(2026, 1, 1, tzinfo=UTC)))),
    "a.tif": encoded(".tif", COUNTS),
    "a.png": encoded(".png", COUNTS),
    "a.jpg": encoded(".jpg", COUNTS.astype(np.uint8)),
    "a.bmp": encoded(".bmp", COUNTS.astype(np.uint8)),
    "a.txt": "In °F\n\t1\t2\t3\t\n1\t68,9\t1.922,4\t25,7\t\n2\t11,0\t167,0\t54,9\t\n".encode(),
    "a.csv": b'20.5,"1,050.25",-3.5\r\n600,75,12.75\r\n1e2,7,1\r\n',
    "a.asc": b"[Settings]\nImageWidth=2\nTempUnit=K\n[Data]\n293.6;1323.4;\n873.1;348.1;\n",
}
PIECES = st.binary(min_size=1, max_size=4) | st.sampled_from(
    [b"\xff\xff\xff\x7f", b"\0\0\0\0", b"nan", b"1e999", *(bytes([c]) for c in b'",;.\t\r\n-9 ')]
)


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.integers(0, 250), st.integers(0, 4), PIECES), max_size=3))
def test_an_edited_file_gives_a_sound_frame_or_one_line(tmp_path_factory, name, edits):
    data = bytearray(SAMPLES[name])
    for at, removed, piece in edits:
        at %= len(data)
        data[at : at + (removed or len(piece))] = piece
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data)
    try:
        fields = describe(read_frame(path))
    except InputError as error:
        assert edits
        assert "\n" not in str(error)
    else:
        assert min(fields["width"], fields["height"]) >= 2
        assert -274 < fields["min"] <= fields["max"] < 2**16


def png_bomb(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(bytes((side // 8 + 1) * side), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


def tiff_claiming(**tags):
    file = io.BytesIO(saved(tifffile.imwrite, COUNTS, compression="zlib", tile=(16, 16)))
    with tifffile.TiffFile(file) as tiff:
        for name, value in tags.items():
            tiff.pages.first.tags[name].overwrite(value)
    return file.getvalue()


def test_files_past_the_limits_are_refused_within_a_memory_cap(tmp_path):
    jpeg = SAMPLES["a.jpg"].replace(struct.pack(">BHH", 8, 6, 8), b"\x08\xff\x00\xff\x00")
    files = {
        "bomb.png": png_bomb(16_000),
        "bomb.jpg": jpeg,
        "bomb.tif": tiff_claiming(ImageWidth=30_000, ImageLength=30_000),
        "tiles.tif": tiff_claiming(TileWidth=16_384, TileLength=16_384),
        "bomb.irb": irb(60_000, 60_000),
        "bomb.npy": SAMPLES["a.npy"].replace(b"(6, 8), }        ", b"(99999, 99999), }"),
        "tall.csv": b"1,2\n" * 5_000_000,
        "wide.csv": b"5," * 10_000_000,
        "square.csv": (b"5," * 4200 + b"\n") * 4200,
        "huge.png": b"",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "huge.png").open("wb") as sparse:
        sparse.truncate(100 * MAX_FILE_BYTES)
    script = (
        f"import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, [{MEMORY_CAP}] * 2)\n"
        "from pathlib import Path; from sinterwatch.frames.files import try_frame\n"
        "for name in sys.argv[1:]: print(try_frame(Path(name)).cause)"
    )
    command = [sys.executable, "-c", script, *files]
    env = {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stderr == ""
    assert ["over the limit" in line for line in done.stdout.splitlines()] == [True] * len(files)
    for name in files:
        (tmp_path / name).unlink()
