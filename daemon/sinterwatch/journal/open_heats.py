"""Heats whose messages are being merged. Call these methods within `Journal.commit`."""

from dataclasses import dataclass
from datetime import datetime

from sinterwatch.bof.merging import MergedHeat
from sinterwatch.bof.records import HeatRecord
from sinterwatch.journal.heats import SAME_HEAT_SECONDS
from sinterwatch.journal.journal import Journal

MAX_HEATS = 10_000
_AT_ONCE = 100


@dataclass
class OpenHeat:
    seq: int | None
    merged: MergedHeat
    settled: bool = False  # it has been scored, kept or reported, so it is no longer waited for


class OpenHeats:
    """A heat stays here for a week after its last message, since a laboratory may correct it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def find(self, part: HeatRecord) -> OpenHeat | None:
        """The heat that a message belongs to, which may be new. None if it could be several."""
        rows = self._journal.database.execute(
            "SELECT seq, converter, merged, due IS NULL FROM open_heats WHERE heat_id = :heat_id "
            "AND (:converter = '' OR converter IN (:converter, '')) "
            "AND coalesce(abs(time - :time) <= :window, TRUE) ORDER BY converter DESC, seq DESC "
            "LIMIT 2",
            {
                "heat_id": part.heat_id,
                "converter": part.converter or "",
                "time": part.time and part.time.timestamp(),
                "window": SAME_HEAT_SECONDS,
            },
        ).fetchall()
        if not rows:
            return OpenHeat(None, MergedHeat(heat_id=part.heat_id))
        if not part.converter and rows[0][1] != rows[-1][1]:
            return None
        seq, _, merged, settled = rows[0]
        return OpenHeat(seq, MergedHeat.model_validate_json(merged), bool(settled))

    def save(self, heat: OpenHeat, now: datetime, wait_seconds: float, reason: str) -> None:
        """Unless it is settled, the heat is overdue after `wait_seconds`, for this reason."""
        merged, time = heat.merged, now.timestamp()
        self._journal.database.execute(
            "INSERT OR REPLACE INTO open_heats VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(heat.seq, merged.converter or "", merged.heat_id),
                *(merged.newest and merged.newest.timestamp(), time),
                *(None if heat.settled else time + wait_seconds, reason, merged.model_dump_json()),
            ),
        )

    def take_overdue(self, now: datetime) -> list[tuple[str, str, str | None]]:
        """The reason, number and converter of each, once. It also forgets what is old."""
        database, time = self._journal.database, now.timestamp()
        (last,) = database.execute("SELECT max(seq) FROM open_heats").fetchone()
        if last is None:
            return []
        overdue = database.execute(
            "UPDATE open_heats SET due = NULL WHERE seq IN (SELECT seq FROM open_heats "
            "WHERE due IS NOT NULL AND (due <= ? OR seq <= ?) LIMIT ?) "
            "RETURNING reason, heat_id, nullif(converter, '')",
            (time, last - MAX_HEATS, _AT_ONCE),
        ).fetchall()
        database.execute(
            "DELETE FROM open_heats WHERE +due IS NULL AND seq IN "
            "(SELECT seq FROM open_heats WHERE arrived < ? UNION SELECT seq FROM open_heats "
            "WHERE seq <= ?)",
            (time - SAME_HEAT_SECONDS, last - MAX_HEATS),
        )
        return overdue
