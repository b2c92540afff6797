"""What was computed from each frame before, so that retraining only works on new frames."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from sinterwatch.progress import say
from sinterwatch.settings import cache_folder

MAX_BYTES = 2**30
SCHEMA = """
CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, time REAL NOT NULL, bytes INTEGER NOT NULL);
"""
SELECT_EVICTED = """
SELECT key FROM (SELECT key, sum(bytes) OVER (ORDER BY time DESC, key) AS total FROM uses)
WHERE total > ?
"""


class FeatureCache:
    """Bounded: the least recently used go first. A cache that fails costs time and nothing else."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.path = cache_folder() / "features-1.sqlite3"
        self._max_bytes = max_bytes
        self._complained = False

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = {}
        with self._ignoring_errors(), self._connect() as database:
            for key in keys:
                row = database.execute(
                    "SELECT vector FROM features WHERE key = ?", [key]
                ).fetchone()
                if row:
                    found[key] = row[0]
            now = time.time()
            database.executemany(
                "UPDATE uses SET time = ? WHERE key = ?", [(now, k) for k in found]
            )
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        now = time.time()
        with self._ignoring_errors(), self._connect() as database:
            for key, value in values.items():
                database.execute("REPLACE INTO features VALUES (?, ?)", [key, value])
                database.execute("REPLACE INTO uses VALUES (?, ?, ?)", [key, now, len(value)])
            old = database.execute(SELECT_EVICTED, [self._max_bytes]).fetchall()
            database.executemany("DELETE FROM features WHERE key = ?", old)
            database.executemany("DELETE FROM uses WHERE key = ?", old)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            database.executescript(SCHEMA)
            yield database

    @contextmanager
    def _ignoring_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if not self._complained:
                say(f"Cannot use the cache {self.path} ({error}). It is safe to delete this file.")
            self._complained = True
