"""Writing a corrupt, deleted or replaced journal again, from what its connection can still read."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sinterwatch.disk.atomic import PARTIAL_SUFFIX, fsync
from sinterwatch.journal.database import FILE_ENDINGS, migrate
from sinterwatch.journal.migrations import HISTORY_TABLES
from sinterwatch.messages.envelope import utc_now

log = logging.getLogger(__name__)

LOSS = "loss"  # the name of the value that says what happened, until an alarm has announced it
BATCH_ROWS = 200
# Past these, older history is left behind. The daemon must not look stuck, or fill the disk.
MAX_SECONDS = 10
MIN_FREE_BYTES = 50_000_000


def rebuild(old: sqlite3.Connection, path: Path, damage: str | None) -> None:
    """With no `damage`, the file at `path` is no longer that of `old`. It is kept in any case."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    partial.unlink(missing_ok=True)
    stamp = f"{'corrupt' if damage else 'replaced'}-{utc_now():%Y%m%dT%H%M%S%f}"
    kept = path.with_name(f"journal-{stamp}.sqlite3")
    with closing(sqlite3.connect(partial)) as new:
        new.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;")
        incomplete = _copy(old, new, path.parent)
        loss = _describe(damage, kept if path.exists() else None, incomplete)
        with new:
            new.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (LOSS, loss))
    fsync(partial)
    for ending in FILE_ENDINGS:
        part = Path(f"{path}{ending}")
        with suppress(FileNotFoundError):
            part.rename(f"{kept}{ending}") if path.exists() else part.unlink()
    partial.rename(path)
    fsync(path.parent)
    log.error(
        "journal was rebuilt",
        extra={"cause": damage or "its file was deleted or replaced", "text": loss},
    )


def _describe(damage: str | None, kept: Path | None, incomplete: list[str]) -> str:
    what = (
        "The journal was corrupt."
        if damage
        else "Files in the state folder were deleted or replaced while the daemon ran. "
        "Labels, frames and model versions may be lost."
    )
    lacking = (
        f", but these tables are incomplete: {', '.join(incomplete)}" if incomplete else " in full"
    )
    aside = f" The earlier file was renamed to {kept.name}." if kept else ""
    return f"{what} The journal was rebuilt{lacking}.{aside}"


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, folder: Path) -> list[str]:
    """Copy the daemon's state, then history with the most valuable first. Names what is lacking."""
    migrate(new)
    names = "SELECT name FROM sqlite_schema WHERE type = 'table'"
    state = [name for (name,) in new.execute(names) if name not in HISTORY_TABLES]
    incomplete = [table for table in state if not _copy_table(old, new, table)]
    deadline = time.monotonic() + MAX_SECONDS

    def must_stop() -> bool:
        return time.monotonic() > deadline or shutil.disk_usage(folder).free < MIN_FREE_BYTES

    for table in reversed(HISTORY_TABLES):
        if not _copy_table(old, new, table, "ORDER BY seq DESC", must_stop):
            incomplete.append(table)
    # A later heat must not inherit the reading of one that was lost.
    new.execute(
        "UPDATE outcomes SET prediction = NULL WHERE prediction NOT IN (SELECT seq FROM heats)"
    )
    return incomplete


def _copy_table(
    old: sqlite3.Connection,
    new: sqlite3.Connection,
    table: str,
    order: str = "",
    must_stop: Callable[[], bool] = lambda: False,
) -> bool:
    """Copy rows up to the first that cannot be read. Says whether that was all of them."""
    try:
        # The old file may be of an earlier format, with fewer columns or without this table.
        columns = [name for _, name, *_ in old.execute(f"PRAGMA table_info({table})")]
        if not columns:
            return True
        listed = ", ".join(f'"{name}"' for name in columns)
        insert = f"INSERT INTO {table} ({listed}) VALUES ({', '.join('?' * len(columns))})"
        rows = old.execute(f"SELECT {listed} FROM {table} {order}")
        for count, row in enumerate(rows, start=1):
            new.execute(insert, row)
            if count % BATCH_ROWS == 0:
                new.commit()
                if must_stop():
                    return False
    except sqlite3.DatabaseError:
        return False
    finally:
        new.commit()
    return True
