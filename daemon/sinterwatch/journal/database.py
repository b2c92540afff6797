"""Opening the journal's SQLite file: locking, migration, and setting a corrupt one aside."""

import fcntl
import logging
import sqlite3
from pathlib import Path
from typing import IO

from sinterwatch.disk.versions import check_format_version
from sinterwatch.errors import InputError
from sinterwatch.journal.migrations import STEPS
from sinterwatch.messages.envelope import utc_now

log = logging.getLogger(__name__)

FILE_NAME = "journal.sqlite3"
LOCK_NAME = "daemon.lock"
# Checking a larger file would hold up the start. Its damage is found when a page is read.
CHECKED_UP_TO_BYTES = 64_000_000


def lock_folder(state_dir: Path) -> IO[str]:
    """Hold the folder until the returned file is closed, or the process ends in any way."""
    try:
        state_dir.mkdir(parents=True, exist_ok=True)
        lock = (state_dir / LOCK_NAME).open("a")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InputError(
            f"another daemon is using the state folder {state_dir}: "
            "stop it, or give this one a state_dir of its own"
        ) from None
    except OSError as error:
        raise InputError(f"cannot use the state folder {state_dir}: {error.strerror}") from None
    return lock


def is_locked(state_dir: Path) -> bool:
    """Whether a daemon holds the folder. It asks the kernel's list, as trying the lock takes it."""
    try:
        inode = (state_dir / LOCK_NAME).stat().st_ino
    except OSError:
        return False
    return f":{inode} " in Path("/proc/locks").read_text()


def is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def open_for_writing(path: Path) -> sqlite3.Connection:
    # The daemon opens it, and hands it to the one thread that writes.
    database = sqlite3.connect(path, timeout=2, check_same_thread=False)
    try:
        damage = _find_damage(database, path)
        if damage is None:
            _prepare(database, path)
            return database
    except (sqlite3.Error, InputError):
        database.close()
        raise
    set_aside(database, path, damage)
    return open_for_writing(path)


def open_for_reading(state_dir: Path) -> sqlite3.Connection:
    path = state_dir / FILE_NAME
    if not path.is_file():
        raise InputError(f"there is no journal in {state_dir}: check state_dir in the config")
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    _version(database, path)
    return database


def set_aside(database: sqlite3.Connection, path: Path, cause: str) -> None:
    """Close a corrupt journal and keep it, with its write-ahead log, under another name."""
    kept = path.with_name(f"journal-corrupt-{utc_now():%Y%m%dT%H%M%S%f}.sqlite3")
    for ending in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{ending}")).exists():
            part.rename(f"{kept}{ending}")
    database.close()
    log.error(
        "journal is corrupt: it was set aside, and a new one begun",
        extra={"kept_as": str(kept), "cause": cause},
    )


def _find_damage(database: sqlite3.Connection, path: Path) -> str | None:
    small = path.stat().st_size <= CHECKED_UP_TO_BYTES
    try:
        if not database.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]:
            return None
        _version(database, path)
        for table in ("",) if small else ("(outbox)", "(retained)", "(facts)"):
            (finding,) = database.execute(f"PRAGMA quick_check{table}").fetchone()
            if finding != "ok":
                return str(finding)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        return str(error)
    return None


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    database.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;  -- a heat is acknowledged only once it would survive a power cut
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 8000000;
        """
    )
    for done in range(_version(database, path), len(STEPS)):
        database.executescript(f"BEGIN; {STEPS[done]} PRAGMA user_version = {done + 1}; COMMIT;")


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    check_format_version(path, version, len(STEPS))
    return version
