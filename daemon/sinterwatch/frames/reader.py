"""The frames in one file, of any format. A file of several is a sequence."""

import re
import stat
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from sinterwatch.errors import InputError
from sinterwatch.frames.formats import irb, npy, stored
from sinterwatch.frames.formats.arrays import Stack
from sinterwatch.frames.formats.exports import read_export
from sinterwatch.frames.frame import Frame, StatedUnit
from sinterwatch.frames.limits import read_whole
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.tables.times import find_time

DEFAULT_FPS = 9.0
SEQUENCE_SUFFIXES = {".irb", ".npy", ".tif", ".tiff"}
BINARY_SUFFIXES = SEQUENCE_SUFFIXES | {".frame", ".is2", ".png", ".jpg", ".jpeg", ".bmp"}


def read_frames(
    path: Path, unit: StatedUnit | None = None, fps: float | None = None, skip: int = 0
) -> Generator[Frame | Unreadable]:
    """In a sequence a frame's path is `FILE#NUMBER`, and untimed frames are 1/`fps` apart.

    The first frame that cannot be read is the last item.
    """
    name, step = str(path), timedelta(seconds=1 / (fps or DEFAULT_FPS))
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise InputError("this path is not a file; give one frame file")
        with path.open("rb") as file:
            stack = _open(file, path.suffix.lower(), unit)
            if isinstance(stack, Frame):
                yield from [replace(stack, path=name)][skip:]
                return
            # With no time of its own, a file's last frame was taken when it was written.
            start = datetime.fromtimestamp(status.st_mtime, UTC) - (stack.length - 1) * step
            taken, taken_at = None, 0
            for index in range(skip, stack.length):
                name = f"{path}#{index + 1}" if stack.length > 1 else name
                pixels, frame_unit, own, calibration, camera = stack.read(index)
                if own and own != taken:
                    taken, taken_at = own, index
                taken = taken or find_time(path.stem)
                time = (taken or start) + (index - taken_at) * step
                # Copying changes a file's date, so that is no measure of the time between frames.
                clock = time.timestamp() if taken else 0.0
                yield Frame(pixels, frame_unit, time, clock, calibration, name, camera)
    except OSError as error:
        yield Unreadable(name, f"{error.strerror}; check the path and its permissions")
    except InputError as error:
        yield Unreadable(name, str(error))


def count_frames(path: Path) -> int:
    """By the file's header alone. One that cannot be read counts as one frame."""
    if path.suffix.lower() in SEQUENCE_SUFFIXES and path.is_file():
        with suppress(OSError, InputError), path.open("rb") as file:
            stack = _open(file, path.suffix.lower(), None)
            return stack.length if isinstance(stack, Stack) else 1
    return 1


def _open(file: BinaryIO, suffix: str, unit: StatedUnit | None) -> Stack | Frame:
    """Go by content, since endings lie. The picture libraries load only when they are needed."""
    start = file.read(len(stored.MAGIC))
    file.seek(0)
    if not start:
        raise InputError("the file is empty; copy it again")
    if suffix == ".is2":
        raise InputError(
            "Fluke's .is2 format is undocumented; in SmartView, export its temperature data as text"
        )
    if start.startswith(irb.MAGIC):
        return irb.open_irb(file)
    if start.startswith(npy.MAGIC):
        return npy.open_npy(file, unit)
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        from sinterwatch.frames.formats.tiff import open_tiff

        return open_tiff(file, unit)
    data = read_whole(file)
    if start == stored.MAGIC:
        return stored.decode(data)
    if re.match(rb"\x89PNG|\xff\xd8\xff|BM.{4}\0\0", start, re.DOTALL):
        from sinterwatch.frames.formats.pictures import read_picture

        return Stack(1, lambda _: read_picture(data, unit))
    if suffix in BINARY_SUFFIXES:
        raise InputError(f"the content is not that of a {suffix} file; copy it again")
    return Stack(1, lambda _: read_export(data, unit))
