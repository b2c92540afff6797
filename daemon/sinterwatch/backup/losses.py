"""Finding what the state folder has lost, so that a backup never copies the loss."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from sinterwatch.archive.store import ArchiveSettings, Usage
from sinterwatch.archive.writer import GIGABYTE
from sinterwatch.backup.databases import open_copy
from sinterwatch.journal.retention import DAY
from sinterwatch.journal.settings import JournalSettings

# Only retention deletes rows of these tables. Each has its name for users, and its age's column.
TABLES = {
    "verdicts": ("verdicts", "time"),
    "heats": ("heats", "arrived"),
    "events": ("alarm events", "time"),
    "actions": ("user actions", "time"),
}


def lost_history(old: Path, new: Path, *limits: JournalSettings) -> Iterator[str]:
    """Of the old rows that retention keeps, the first and the last must still be there."""
    if not old.exists():
        return
    if new.stat().st_size > 0.9e6 * min(each.max_megabytes for each in limits):
        return  # a full journal deletes rows of any age, and has clearly not been wiped
    cutoff = time.time() - min(each.keep_days for each in limits) * DAY
    with closing(open_copy(old)) as before, closing(open_copy(new)) as now:
        for table, (name, age) in TABLES.items():
            kept = f"SELECT seq, time FROM {table} WHERE +{age} >= ? ORDER BY seq"
            try:
                ends = [
                    row
                    for order in ("ASC", "DESC")
                    for row in before.execute(f"{kept} {order} LIMIT 1", [cutoff])
                ]
            except sqlite3.DatabaseError:
                continue  # a sound copy should replace a damaged one
            same = f"SELECT 1 FROM {table} WHERE seq = ? AND time = ?"
            if not all(now.execute(same, row).fetchone() for row in ends):
                yield name


def lost_records(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> Iterator[str]:
    """The logs of labels, versions and promotions only grow."""
    for name, content in old.items():
        whole_lines = content[: content.rfind(b"\n") + 1].splitlines()
        if not set(filter(bytes.strip, whole_lines)) <= set(new.get(name, b"").splitlines()):
            yield f"lines of {name}"


def lost_frames(old: Usage, new: Usage, limits: ArchiveSettings) -> Iterator[str]:
    """The daemon deletes a frame only to make room, so the archive shrinks only to a new limit."""
    fewer = new.frames < min(old.frames, limits.max_frames) // 2
    smaller = new.bytes < min(old.bytes, limits.max_gigabytes * GIGABYTE) / 2
    if fewer and smaller:
        yield f"{old.frames - new.frames} frames"
