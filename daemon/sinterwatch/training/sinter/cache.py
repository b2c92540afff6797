"""Features that were extracted before, so that retraining only runs the network on new frames."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from sinterwatch.progress import say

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
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = home / "sinterwatch" / "features-1.sqlite3"
        self._max_bytes = max_bytes
        self._complained = False

    def get(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        found = {}
        with self._ignoring_errors(), self._connect() as database:
            for key in keys:
                row = database.execute(
                    "SELECT vector FROM features WHERE key = ?", [key]
                ).fetchone()
                if row:
                    found[key] = np.frombuffer(row[0], np.float32)
            now = time.time()
            database.executemany(
                "UPDATE uses SET time = ? WHERE key = ?", [(now, k) for k in found]
            )
        return found

    def put(self, vectors: Mapping[str, np.ndarray]) -> None:
        now = time.time()
        with self._ignoring_errors(), self._connect() as database:
            for key, vector in vectors.items():
                database.execute("REPLACE INTO features VALUES (?, ?)", [key, vector.tobytes()])
                database.execute("REPLACE INTO uses VALUES (?, ?, ?)", [key, now, vector.nbytes])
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
                say(f"The feature cache {self.path} is not in use ({error}); it is safe to delete")
            self._complained = True
