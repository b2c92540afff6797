"""Frame files: find, read, write and describe them."""

import os
import re
import stat
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sinterwatch.disk.atomic import write_atomically
from sinterwatch.errors import InputError
from sinterwatch.frames.formats import stored
from sinterwatch.frames.formats.exports import starts_an_export
from sinterwatch.frames.formats.matrix import MAX_HEADING, as_text
from sinterwatch.frames.frame import Frame, StatedUnit
from sinterwatch.frames.reader import BINARY_SUFFIXES, count_frames, read_frames
from sinterwatch.frames.sources.base import Unreadable

FRAME_SUFFIX = ".frame"
TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".asc"}
_SUFFIXES = TEXT_SUFFIXES | BINARY_SUFFIXES
_JUNK = re.compile(
    r"\.|~\$|(__MACOSX|@eaDir|\$RECYCLE\.BIN|System Volume Information|lost\+found|index\.csv)$",
    re.IGNORECASE,
)


def read_frame(path: Path | str, unit: StatedUnit | None = None) -> Frame:
    """Read a file of one frame. `unit` is that of bare numbers. The pixels may be read-only."""
    if isinstance(frame := try_frame(Path(path), unit), Unreadable):
        raise InputError(f"{path}: {frame.cause}")
    return frame


def try_frame(path: Path, unit: StatedUnit | None = None) -> Frame | Unreadable:
    with closing(read_frames(path, unit)) as frames:
        first = next(frames)
    if first.path == str(path):
        return first
    if isinstance(first, Unreadable):
        return Unreadable(str(path), first.cause)
    return Unreadable(
        str(path),
        f"the file is a recording of {count_frames(path)} frames; replay it, or give it to "
        "`sinterwatch survey`",
    )


def write_frame(frame: Frame, path: Path) -> None:
    write_atomically(path, stored.encode(frame))


def find_frames(folder: Path | str) -> list[Path]:
    """Every frame file under a folder, in natural order. A single file stands for itself."""
    folder = Path(folder)
    if folder.is_file():
        return [folder]
    paths = (Path(entry.path) for entry in walk(folder))
    return sorted(filter(is_frame_file, paths), key=natural_order)


def walk(
    folder: Path | str, suffixes: Container[str] = _SUFFIXES, above: frozenset[str] = frozenset()
) -> Iterator[os.DirEntry[str]]:
    """The files under a folder with these endings, by default those of frames, in any order."""
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder above
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not _JUNK.match(entry.name)]
    except OSError as error:
        if above and isinstance(error, FileNotFoundError):  # removed while we were looking
            return
        raise InputError(f"{folder}: {error.strerror}; give a readable folder of frames") from None
    for entry in entries:
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
            yield from walk(entry.path, suffixes, above | {real})
        elif entry.name[entry.name.rfind(".") :].lower() in suffixes:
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
    return starts_an_export(head)


def natural_order(path: Path) -> tuple[list[list[str | int]], str]:
    """A sort key under which frame 9 comes before frame 10."""
    names = [re.split(r"(\d+)", name.casefold()) for name in (*path.parts[:-1], path.stem)]
    pieces = [[int(text) if i % 2 else text for i, text in enumerate(name)] for name in names]
    return pieces, str(path)


def comes_after(path: Path, last: str | None) -> bool:
    return last is None or natural_order(path) > natural_order(Path(last))


def describe_file(path: Path, unit: StatedUnit | None) -> dict[str, Any]:
    """Of a sequence, its length and its first frame."""
    with closing(read_frames(path, unit)) as frames:
        if isinstance(first := next(frames), Unreadable):
            raise InputError(f"{first.path}: {first.cause}")
    return describe(first) | {"approximate": first.is_approximate, "frames": count_frames(path)}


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
