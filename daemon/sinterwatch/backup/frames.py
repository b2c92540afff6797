"""The archive's frames and notes in a backup.

A frame never changes, and a note changes its length when it is pinned. So name and size show what
is new, and file dates are not needed.
"""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from sinterwatch.archive.store import NOTE_SUFFIX, Usage, read_note
from sinterwatch.backup.folder import BackupFolder, UnreadableError
from sinterwatch.backup.sources import walk
from sinterwatch.errors import InputError
from sinterwatch.frames.files import FRAME_SUFFIX, read_frame
from sinterwatch.progress import track

THREADS = 4  # each file waits for the disk, and a disk commits several files at once


class Listing:
    """The files of an archive, as paths below its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sizes = dict(walk(folder, _is_foreign, _fail))

    @property
    def frames(self) -> set[str]:
        return {name for name in self.sizes if name.endswith(FRAME_SUFFIX)}

    @property
    def usage(self) -> Usage:
        frames = self.frames
        return Usage(len(frames), sum(self.sizes[name] for name in frames))


def verdict_id(frame: str) -> str:
    return unquote(frame.rpartition("/")[2].partition("-")[2].removesuffix(FRAME_SUFFIX))


def copy_new(
    source: Listing, target: Listing, folder: BackupFolder, report: Callable[[str], None]
) -> Usage:
    """Add to `target` what it lacks. A frame that the daemon deletes meanwhile is left out."""

    def differs(name: str) -> bool:
        return name in source.sizes and source.sizes[name] != target.sizes.get(name)

    def copy(frame: str) -> int:
        copied = 0
        for name in filter(differs, (_note_of(frame), frame)):
            path = source.folder / name
            if name in target.sizes and not _is_sound(path):
                if path.exists():
                    report(f"{path} is damaged. The backup keeps its earlier copy")
                continue
            try:
                staged = folder.stage(path)
            except UnreadableError as error:
                report(str(error))
                continue
            if staged:
                target.sizes[name] = folder.place(staged, target.folder / name)
                copied += target.sizes[name]
        return copied

    # The oldest first, since the daemon deletes those next.
    wanted = sorted(name for name in source.frames if differs(name) or differs(_note_of(name)))
    before = len(target.frames)
    threads = ThreadPoolExecutor(THREADS)
    try:
        copied = sum(track(threads.map(copy, wanted), "Copying frames", len(wanted)))
    finally:
        threads.shutdown(cancel_futures=True)
    return Usage(len(target.frames) - before, copied)


def remove_all_but(keep: Collection[str], target: Listing) -> int:
    """Returns the number of frames removed."""
    stale = target.sizes.keys() - keep - set(map(_note_of, keep))
    for name in sorted(stale):  # a frame before its note, as the daemon does
        (target.folder / name).unlink()
    for day in _folders_of(stale):
        with suppress(OSError):  # it is not empty
            (target.folder / day).rmdir()
    return sum(name.endswith(FRAME_SUFFIX) for name in stale)


def _folders_of(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names}


def _note_of(frame: str) -> str:
    return frame.removesuffix(FRAME_SUFFIX) + NOTE_SUFFIX


def _is_foreign(name: str) -> bool:
    """Ours are CAMERA/DAY/FILE."""
    if name.count("/") < 2:
        return name.startswith(("index.sqlite3", "lost+found"))
    return "/." in name or not name.endswith((FRAME_SUFFIX, NOTE_SUFFIX))


def _is_sound(path: Path) -> bool:
    try:
        return bool(read_note(path) if path.suffix == NOTE_SUFFIX else read_frame(path))
    except InputError, OSError:
        return False


def _fail(error: OSError) -> None:
    raise error  # or the frames of an unreadable folder would seem to be deleted
