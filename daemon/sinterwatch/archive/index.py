"""The archive's index. It repeats what the files say, so a lost, corrupt or old one is rebuilt."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from sinterwatch.disk.versions import check_format_version
from sinterwatch.errors import InputError

log = logging.getLogger(__name__)

VERSION = 3
SCHEMA = [
    "DROP TABLE IF EXISTS frames",
    """CREATE TABLE frames (
        seq INTEGER PRIMARY KEY,  -- order of arrival: a replayed frame's own time may be old
        id TEXT NOT NULL UNIQUE,
        camera TEXT NOT NULL,
        time REAL NOT NULL,
        pinned INTEGER NOT NULL,
        file TEXT NOT NULL,
        size INTEGER NOT NULL,
        likeliest TEXT,
        confidence REAL,
        doubt REAL,
        unfamiliar INTEGER NOT NULL,
        spoiled INTEGER NOT NULL,
        live INTEGER NOT NULL,
        simulated INTEGER NOT NULL,
        sketch BLOB
    )""",
    "CREATE INDEX frames_time ON frames (camera, time, size)",
    "CREATE INDEX frames_arrival ON frames (camera)",
    "CREATE INDEX frames_pruning ON frames (live, pinned)",
    "CREATE INDEX frames_sample ON frames (camera, id)",
    "CREATE INDEX frames_unfamiliar ON frames (camera, id) WHERE unfamiliar",
    "CREATE INDEX frames_doubt ON frames (camera, doubt)",
    f"PRAGMA user_version = {VERSION}",
]


class Row(NamedTuple):
    id: str
    camera: str
    time: float
    file: str
    size: int
    pinned: bool = False
    likeliest: str | None = None
    confidence: float | None = None
    doubt: float | None = None
    unfamiliar: bool = False
    spoiled: bool = False
    live: bool = True
    simulated: bool = False
    sketch: bytes | None = None


INSERT = (
    f"INSERT OR REPLACE INTO frames ({', '.join(Row._fields)}) "
    f"VALUES ({', '.join('?' * len(Row._fields))})"
)


class Index:
    """No connection is kept and there is no WAL, so any thread can read, even on a full disk."""

    def __init__(self, path: Path, scan: Callable[[], Iterable[Row]]) -> None:
        self.path = path
        self._scan = scan

    def run(self, statement: str, *values: object) -> list[Any]:
        if not self.path.parent.exists():
            return []
        try:
            try:
                return self._run(statement, values)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in (
                    sqlite3.SQLITE_CORRUPT,
                    sqlite3.SQLITE_NOTADB,
                ):
                    raise
                log.warning("rebuilding the corrupt archive index", extra={"cause": str(error)})
                self.path.unlink(missing_ok=True)
                return self._run(statement, values)
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(
                f"cannot use {self.path} ({error}): check its owner and the free space"
            ) from None

    def _run(self, statement: str, values: Sequence[object]) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database:
            if self._version(database) < VERSION:
                self._build(database)
            return database.execute(statement, values).fetchall()

    def _version(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_format_version(self.path, version, VERSION)
        return version

    def _build(self, database: sqlite3.Connection) -> None:
        if os.geteuid() == 0:  # as for a report: the daemon must still be able to write the index
            folder = self.path.parent.stat()
            with suppress(OSError):  # some shares do not let root change an owner
                os.chown(self.path, folder.st_uid, folder.st_gid, follow_symlinks=False)
        database.execute("BEGIN IMMEDIATE")
        if self._version(database) < VERSION:  # unless another process was quicker
            for statement in SCHEMA:
                database.execute(statement)
            database.executemany(INSERT, self._scan())
        database.execute("COMMIT")
