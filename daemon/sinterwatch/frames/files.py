"""Frame files: find, read, write and describe them."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from sinterwatch.disk.atomic import write_atomically
from sinterwatch.errors import InputError, printable
from sinterwatch.frames.formats import irb, stored
from sinterwatch.frames.formats.arrays import NPY_MAGIC, RawFrame, read_npy
from sinterwatch.frames.formats.exports import read_export
from sinterwatch.frames.formats.matrix import MAX_HEADING, as_text, starts_a_matrix
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.limits import MAX_FILE_BYTES
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.tables.times import find_time

FRAME_SUFFIX = ".frame"
TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".asc"}
_SUFFIXES = TEXT_SUFFIXES | {
    *(FRAME_SUFFIX, ".irb", ".is2", ".npy"),
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"),
}
_JUNK = re.compile(
    r"\.|~\$|(__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found|index\.csv)$",
    re.IGNORECASE,
)


def read_frame(path: Path | str) -> Frame:
    """Read a frame file of any kind. Its pixels may be read-only."""
    path = Path(path)
    try:
        return _read(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its rights") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def try_frame(path: Path) -> Frame | Unreadable:
    try:
        return read_frame(path)
    except InputError as error:
        return Unreadable(str(path), str(error).removeprefix(printable(f"{path}: ")))


def _read(path: Path) -> Frame:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a file; name one frame file")
    if status.st_size > MAX_FILE_BYTES:
        raise InputError(f"it is past the limit of {MAX_FILE_BYTES >> 20} MB; save single frames")
    data = path.read_bytes()
    if data.startswith(stored.MAGIC):
        return replace(stored.decode(data), path=str(path))
    picture = _decode(data, path.suffix.lower())
    taken = picture.time or find_time(path.stem)
    return Frame(
        picture.pixels,
        picture.unit,
        taken or datetime.fromtimestamp(status.st_mtime, UTC),
        # Copying changes a file's date, so that is no measure of the time between frames.
        clock=taken.timestamp() if taken else 0.0,
        calibration=picture.calibration,
        path=str(path),
        camera=picture.camera,
    )


def _decode(data: bytes, suffix: str) -> RawFrame:
    """Go by content, since endings lie. The picture libraries load only when they are needed."""
    if not data:
        raise InputError("the file is empty; copy it again")
    if suffix == ".is2":
        raise InputError(
            "Fluke's .is2 format is undocumented; in SmartView, export its temperature data as text"
        )
    if data.startswith(irb.MAGIC):
        return irb.read_irb(data)
    if data.startswith(NPY_MAGIC):
        return read_npy(data)
    if data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        from sinterwatch.frames.formats.tiff import read_tiff

        return read_tiff(data)
    if re.match(rb"\x89PNG|\xff\xd8\xff|BM.{4}\0\0", data, re.DOTALL):
        from sinterwatch.frames.formats.pictures import read_picture

        return read_picture(data)
    if suffix in _SUFFIXES - TEXT_SUFFIXES:
        raise InputError(f"it does not start as a {suffix} file does; copy it again")
    return read_export(data)


def write_frame(frame: Frame, path: Path) -> None:
    write_atomically(path, stored.encode(frame))


def find_frames(folder: Path | str) -> list[Path]:
    """Every frame file under a folder, in natural order. A single file stands for itself."""
    folder = Path(folder)
    if folder.is_file():
        return [folder]
    paths = (Path(entry.path) for entry in walk(folder))
    return sorted(filter(is_frame_file, paths), key=natural_order)


def walk(folder: Path | str, above: frozenset[str] = frozenset()) -> Iterator[os.DirEntry[str]]:
    """The files under a folder that are named like frames, in any order."""
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder above
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not _JUNK.match(entry.name)]
    except OSError as error:
        if above and isinstance(error, FileNotFoundError):  # removed while we were looking
            return
        raise InputError(f"{folder}: {error.strerror}; name a readable folder of frames") from None
    for entry in entries:
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            yield from walk(entry.path, above | {real})
        elif entry.name[entry.name.rfind(".") :].lower() in _SUFFIXES:
            yield entry


def is_frame_file(path: Path) -> bool:
    """Tell frames from what lies beside them: notes, logs, and an .is2 that was exported."""
    suffix = path.suffix.lower()
    if suffix == ".is2":
        return not any(path.with_suffix(text).exists() for text in TEXT_SUFFIXES)
    if suffix not in TEXT_SUFFIXES:
        return True
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return False
        with path.open("rb") as file:
            head = as_text(file.read(MAX_HEADING))
    except OSError:
        return True  # reading it will say what is wrong
    return not head or "[Settings]" in head or starts_a_matrix(head)


def natural_order(path: Path) -> tuple[list[list[str | int]], str]:
    """A sort key under which frame 9 comes before frame 10."""
    names = [re.split(r"(\d+)", name.casefold()) for name in (*path.parts[:-1], path.stem)]
    pieces = [[int(text) if i % 2 else text for i, text in enumerate(name)] for name in names]
    return pieces, str(path)


def comes_after(path: Path, last: str | None) -> bool:
    return last is None or natural_order(path) > natural_order(Path(last))


def describe(frame: Frame) -> dict[str, Any]:
    values = frame.in_unit(frame.pixels)
    return {
        "width": values.shape[1],
        "height": values.shape[0],
        "unit": frame.unit,
        "min": round(float(values.min()), 3),
        "max": round(float(values.max()), 3),
        "mean": round(float(values.mean(dtype=np.float64)), 3),
        "time": frame.time.isoformat().replace("+00:00", "Z"),
        "simulated": frame.simulated,
        **asdict(frame.camera),
    }
