"""Heats with their revisions, and the readings that show how each turned out.

Heat numbers repeat across converters and years, so a heat is its number and converter within a
window of time. These methods use the database directly: call them within `Journal.commit`.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from sinterwatch.bof.records import Outcome
from sinterwatch.journal.journal import Journal
from sinterwatch.messages.bof import HeatResult

SAME_HEAT_SECONDS = 7 * 86_400

# Conditions on the table `heats`. A faulty sender may give all its records one number, so SQLite
# is asked for the one row that matters, and not for all of that number's.
DATED_NEAR = f"abs(time - :time) <= {SAME_HEAT_SECONDS}"
ARRIVED_NEAR = f"abs(arrived - :time) <= {SAME_HEAT_SECONDS}"
SAME_CONVERTER = "converter = :converter"


class Revision(NamedTuple):
    seq: int
    converter: str
    number: int
    time: float
    timed: bool
    inputs: str


class HeatStore:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def next_revision(
        self, heat_id: str, converter: str, when: datetime, inputs: str, *, repeated: bool
    ) -> int | None:
        """The revision that these inputs make, or None where they have had their result.

        A plant may correct a record back to what it was, so only the last revision is compared,
        unless the broker says that this is an old message coming again.
        """
        key = {"heat_id": heat_id, "converter": converter, "time": when.timestamp()}
        if repeated and self._first(key | {"inputs": inputs}, SAME_CONVERTER, "inputs = :inputs"):
            return None
        last = self._first(key, SAME_CONVERTER, DATED_NEAR, order="seq DESC")
        if last is None:
            return 1
        return None if last.inputs == inputs else last.number + 1

    def add(self, result: HeatResult, payload: str, inputs: str, target: float | None) -> None:
        converter, timed = result.converter or "", result.heat_time is not None
        time = (result.heat_time or result.time).timestamp()
        database = self._journal.database
        seq = database.execute(
            "INSERT INTO heats VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (converter, result.heat_id, result.revision, time, timed, inputs, target, payload),
        ).lastrowid
        # The reading may have come first. Only the plant's own times can show that this
        # prediction was made after it, or that it beats the one already joined.
        database.execute(
            """
            UPDATE outcomes SET prediction = :seq, converter = :converter
            WHERE heat_id = :heat_id
              AND (abs(time - :time) <= :window OR NOT timed AND abs(time - :arrived) <= :window)
              AND (converter = :converter OR prediction IS NULL AND '' IN (converter, :converter))
              AND CASE WHEN timed AND :timed
                  THEN :time <= time AND :time > coalesce(
                      (SELECT time FROM heats WHERE seq = prediction), 0)
                  ELSE prediction IS NULL AND :first END
            """,
            {
                "seq": seq,
                "heat_id": result.heat_id,
                "converter": converter,
                "time": time,
                "timed": timed,
                "arrived": result.time.timestamp(),
                "first": result.revision == 1,
                "window": SAME_HEAT_SECONDS,
            },
        )

    def add_outcome(
        self, outcome: Outcome, now: datetime
    ) -> Literal["accepted", "duplicate", "ambiguous"]:
        when, converter = outcome.time or now, outcome.converter or ""
        key = {"heat_id": outcome.heat_id, "converter": converter, "time": when.timestamp()}
        # Old heats that are played in carry their own dates, and their readings may have none.
        near = DATED_NEAR if outcome.time or self._first(key, DATED_NEAR) else ARRIVED_NEAR
        if converter:
            own = self._first(key, near, SAME_CONVERTER)
            heat = own or self._first(key, near, "converter = ''")
        else:
            heat = self._first(key, near)
        if heat:
            key["converter"] = heat.converter
            if not converter and self._first(key, near, "converter > :converter"):
                return "ambiguous"
            converter = heat.converter
        database = self._journal.database
        identity = (converter, outcome.heat_id, when.timestamp())
        if database.execute(
            "SELECT 1 FROM outcomes WHERE converter = ? AND heat_id = ? AND abs(time - ?) <= ?",
            (*identity, SAME_HEAT_SECONDS),
        ).fetchone():
            return "duplicate"  # the first reading stands: a later one follows a correction
        revisions = self._revisions(key, near, SAME_CONVERTER, order="seq")
        if not outcome.time and sum(each.number == 1 for each in revisions) > 1:
            return "ambiguous"  # the number was used again
        prediction = _last_before(revisions, outcome.time)
        database.execute(
            "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (*identity, outcome.time is not None, outcome.end_temp, prediction),
        )
        return "accepted"

    def joined(self, count: int) -> list[tuple[HeatResult, float]]:
        """The latest predictions that have a reading, each with its true error in °C."""
        rows = self._journal.database.execute(
            "SELECT message, end_temp - target FROM outcomes CROSS JOIN heats "
            "ON heats.seq = prediction WHERE target IS NOT NULL ORDER BY outcomes.seq DESC LIMIT ?",
            (count,),
        )
        return [(HeatResult.model_validate_json(message), error) for message, error in rows]

    def _first(
        self, key: Mapping[str, object], *conditions: str, order: str = "converter"
    ) -> Revision | None:
        return next(iter(self._revisions(key, *conditions, order=order, limit=1)), None)

    def _revisions(
        self, key: Mapping[str, object], *conditions: str, order: str, limit: int = -1
    ) -> list[Revision]:
        rows = self._journal.database.execute(
            "SELECT seq, converter, revision, time, timed, inputs FROM heats "
            f"WHERE heat_id = :heat_id AND {' AND '.join(conditions)} "
            f"ORDER BY {order} LIMIT {limit}",
            key,
        )
        return [Revision(*row) for row in rows]


def _last_before(revisions: list[Revision], reading: datetime | None) -> int | None:
    before = [each for each in revisions if reading is None or each.time <= reading.timestamp()]
    if before:
        all_timed = all(each.timed for each in before)
        return max(before, key=lambda each: (each.time if all_timed else 0, each.seq)).seq
    # A record with no time of its own may only have been held up on its way.
    return revisions[0].seq if revisions and not revisions[0].timed else None
