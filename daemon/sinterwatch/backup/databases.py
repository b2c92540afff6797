"""Consistent copies of the two SQLite files, while the daemon writes to them."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from sinterwatch.archive.store import IDS, FrameArchive, id_list
from sinterwatch.disk.atomic import fsync
from sinterwatch.errors import InputError
from sinterwatch.journal.database import is_corruption, open_for_reading


def copy_journal(state_dir: Path, copy: Path) -> None:
    """In one step, and so in one read transaction. In several, each commit would restart it.

    The daemon is not blocked. Its write-ahead log grows meanwhile, and shrinks afterwards.
    """
    try:
        # No lock: nobody else knows the file, and locks fail on some shares.
        with (
            closing(open_for_reading(state_dir)) as source,
            closing(_connect(copy, "nolock=1")) as target,
        ):
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            source.backup(target)
        fsync(copy)
        with closing(open_copy(copy)) as target:
            (finding,) = target.execute("PRAGMA quick_check(1)").fetchone()
            if not target.execute("PRAGMA user_version").fetchone()[0]:
                finding = "it is empty"
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        finding = str(error)
    if finding != "ok":
        raise InputError(
            f"the journal in {state_dir} is damaged ({finding}), so the backup was not updated: "
            "restore the backup, or restart the daemon, which saves what it can read"
        )


def open_copy(path: Path) -> sqlite3.Connection:
    """For reading. It makes no file beside the copy."""
    return _connect(path, "immutable=1")


class IndexCopy:
    """In memory, because the daemon cannot write the index while it is being read."""

    def __init__(self, archive: FrameArchive) -> None:
        self._copy = sqlite3.connect(":memory:")
        try:
            with closing(_connect(archive.index.path, "mode=ro")) as source:
                source.backup(self._copy)
        except sqlite3.DatabaseError:
            pass  # `limited_to` then finds no table

    def limited_to(self, frames: Collection[str], required: Collection[str]) -> bytes | None:
        """None if it is damaged or lacks a required frame. The daemon then builds a new one."""
        with closing(self._copy) as copy:
            try:
                with copy:
                    copy.execute(f"DELETE FROM frames WHERE file NOT IN {IDS}", [id_list(frames)])
                listed = {file for (file,) in copy.execute("SELECT file FROM frames")}
                (finding,) = copy.execute("PRAGMA quick_check(1)").fetchone()
            except sqlite3.DatabaseError:
                return None
            return copy.serialize() if finding == "ok" and listed.issuperset(required) else None


def _connect(path: Path, option: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?{option}", uri=True, timeout=30)
