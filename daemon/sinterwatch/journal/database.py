"""Opening the journal's SQLite file, migrating it, and telling its errors apart."""

import sqlite3
from pathlib import Path

from sinterwatch.disk.versions import check_format_version
from sinterwatch.errors import InputError
from sinterwatch.journal.migrations import STEPS

FILE_NAME = "journal.sqlite3"
FILE_ENDINGS = ("-wal", "-shm", "")  # of the files that make up one database
# Checking a larger file would hold up the start. Its damage is found when a page is read.
CHECKED_UP_TO_BYTES = 64_000_000
_DISK_ERRORS = (
    *("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOLFS"),
    *("BUSY", "LOCKED", "PROTOCOL", "NOMEM"),
)


def is_corruption(error: Exception) -> bool:
    return _kind(error) in ("CORRUPT", "NOTADB")


def is_disk_error(error: Exception) -> bool:
    """Whether the same statement may succeed later, once the disk or the file is put right."""
    return _kind(error) in _DISK_ERRORS


def is_out_of_space(error: Exception, free_bytes: int) -> bool:
    """On a full disk, SQLite reports some failures as plain I/O errors."""
    return _kind(error) == "FULL" or (_kind(error) in ("IOERR", "CANTOPEN") and free_bytes < 1e6)


def connect(path: Path) -> sqlite3.Connection:
    # The daemon opens it, and hands it to the one thread that writes.
    return sqlite3.connect(path, timeout=2, check_same_thread=False)


def inodes(path: Path) -> list[int] | None:
    """SQLite writes on to a deleted file without an error, so the journal watches these."""
    try:
        return [Path(f"{path}{ending}").stat().st_ino for ending in FILE_ENDINGS]
    except OSError:
        return None


def open_for_reading(state_dir: Path) -> sqlite3.Connection:
    path = state_dir / FILE_NAME
    if not path.is_file():
        raise InputError(f"there is no journal in {state_dir}: check state_dir in the config")
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    _version(database, path)
    return database


def find_damage(database: sqlite3.Connection, path: Path) -> str | None:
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


def prepare(database: sqlite3.Connection, path: Path) -> None:
    database.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;  -- a heat is acknowledged only once it would survive a power cut
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 8000000;
        """
    )
    migrate(database, _version(database, path))
    database.execute("SELECT count(*) FROM facts").fetchall()  # a read opens the write-ahead log


def migrate(database: sqlite3.Connection, version: int = 0) -> None:
    for done in range(version, len(STEPS)):
        database.executescript(f"BEGIN; {STEPS[done]} PRAGMA user_version = {done + 1}; COMMIT;")


def _kind(error: Exception) -> str:
    """IOERR for SQLITE_IOERR_WRITE, and so on."""
    return getattr(error, "sqlite_errorname", "_").split("_")[1]


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    check_format_version(path, version, len(STEPS))
    return version
