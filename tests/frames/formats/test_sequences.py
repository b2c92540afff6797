"""Files of several frames are recordings."""

import struct

import cv2
import numpy as np
import pytest
import tifffile

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.capture.sources import open_source
from sinterwatch.errors import InputError
from sinterwatch.frames import limits
from sinterwatch.frames.files import describe_file, read_frame
from sinterwatch.frames.reader import read_frames

COUNTS = np.random.default_rng(0).integers(1000, 60_000, (5, 24, 32), dtype=np.uint16)
KELVIN = np.linspace(300, 1500, 256, dtype="<f4")


def irb_block(counts, second):
    block = struct.pack("<4H", 2, 0, *counts.shape[::-1]).ljust(60, b"\0") + KELVIN.tobytes()
    block = block.ljust(1624, b"\0") + struct.pack("<d", 46_000 + second / 86_400)
    return block.ljust(1728, b"\0") + counts.tobytes()


def write_irb(path, frames, listed=None, other_block=0):
    blocks = [irb_block(counts, second) for second, counts in enumerate(frames)]
    listed, size = listed or len(blocks), len(blocks[0])
    start = 64 + 32 * (listed + 1)
    entries = [(1, 101, n + 1, start + n * size, size) for n in range(listed)]
    table = b"".join(struct.pack("<5I12x", *e) for e in [(other_block, 0, 0, 0, 0), *entries[::-1]])
    head = b"\xffIRB\0IRBIS 3".ljust(25, b"\0") + struct.pack("<II", 64, listed + 1)
    path.write_bytes(head.ljust(64, b"\0") + table + b"".join(blocks))


WRITERS = {
    "a.npy": np.save,
    "plain.tif": tifffile.imwrite,
    "deflated.tif": lambda path, frames: tifffile.imwrite(path, frames, compression="zlib"),
    "imagej.tif": lambda path, frames: tifffile.imwrite(path, frames, imagej=True),
    "lzw.tiff": lambda path, frames: cv2.imwritemulti(str(path), list(frames)),
    "a.irb": write_irb,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_frame_comes_in_order_whatever_the_files_size(tmp_path, monkeypatch, name):
    WRITERS[name](path := tmp_path / name, COUNTS)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 4000)
    frames = list(read_frames(path, fps=1))
    np.testing.assert_array_equal([frame.pixels for frame in frames], COUNTS)
    assert [frame.path for frame in frames] == [f"{path}#{n}" for n in range(1, 6)]
    assert [(frame.time - frames[0].time).total_seconds() for frame in frames] == [0, 1, 2, 3, 4]
    assert describe_file(path, None)["frames"] == 5
    with pytest.raises(InputError, match="recording of 5 frames"):
        read_frame(path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_copy_that_stopped_halfway_says_so(tmp_path, name):
    WRITERS[name](path := tmp_path / name, COUNTS)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *frames, last = read_frames(path)
    assert "copy it again" in last.cause
    assert all(
        (frame.pixels == counts).all() for frame, counts in zip(frames, COUNTS, strict=False)
    )


@pytest.mark.parametrize(("frames", "other_block"), [(5, 4), (5, 0), (1, 4)])
def test_a_cameras_irb_video_is_never_read_as_one_frame(tmp_path, frames, other_block):
    write_irb(tmp_path / "a.irb", COUNTS[:frames], listed=1, other_block=other_block)
    with pytest.raises(InputError, match="recorded by the camera"):
        read_frame(tmp_path / "a.irb")


def test_a_stack_that_lists_one_page_is_never_read_as_one_frame(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", COUNTS, imagej=True, truncate=True)
    with pytest.raises(InputError, match="lists only 1 of its frames"):
        read_frame(tmp_path / "a.tif")


def test_a_replay_gates_a_sequence_and_resumes_inside_it(tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", COUNTS / 100 + 273.15)
    assert not CaptureSettings(source=str(tmp_path / "a.npy")).every_frame
    settings = CaptureSettings(source=str(tmp_path), fps=0, unit="kelvin")
    frames = list(open_source(settings, after=f"{tmp_path}/a.npy#3").frames())
    expected = COUNTS[[3, 4, 0, 1, 2, 3, 4]] / 100
    np.testing.assert_allclose([frame.pixels for frame in frames], expected, atol=1e-3)
