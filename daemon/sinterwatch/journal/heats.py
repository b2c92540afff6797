"""Heats with their revisions, and the readings that show how each turned out.

Heat numbers repeat across converters and years, so a heat is its number and converter within a
window of time. These methods use the database directly: call them within `Journal.commit`.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sinterwatch.bof.records import HeatRecord, Outcome
from sinterwatch.journal.journal import Journal
from sinterwatch.messages.bof import HeatResult, HeatRevision

SAME_HEAT_SECONDS = 7 * 86_400
# No reblow or coolant moves the bath this far, so one of two such readings is a failed probe.
MAX_REBLOW_CELSIUS = 100
USUAL_TARGET_CELSIUS = 1650

# Conditions on the table `heats`. A faulty sender may give all its records one number, so SQLite
# is asked for the one row that matters, and not for all of that number's.
DATED_NEAR = f"abs(time - :time) <= {SAME_HEAT_SECONDS}"
ARRIVED_NEAR = f"abs(arrived - :time) <= {SAME_HEAT_SECONDS}"
SAME_CONVERTER = "converter = :converter"


class Revision(NamedTuple):
    seq: int
    heat_id: str
    converter: str
    number: int
    time: float
    timed: bool
    inputs: str


RecentHeat = tuple[int, str, float, float | None]  # seq, number, time and reading
OutcomeStatus = Literal["accepted", "corrected", "withdrawn", "duplicate", "second", "ambiguous"]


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

    def name_converter(self, heat_id: str, converter: str, when: datetime) -> int | None:
        """Move a heat that is stored without a converter to this one. Gives its last revision."""
        key = {"heat_id": heat_id, "converter": converter, "time": when.timestamp()}
        last = self._first(key, "converter = ''", DATED_NEAR, order="seq DESC")
        if last is None or self._first(key, SAME_CONVERTER, DATED_NEAR):
            return None
        rows = f"SELECT seq FROM heats WHERE heat_id = :heat_id AND converter = '' AND {DATED_NEAR}"
        for table, column in (("outcomes", "prediction"), ("heats", "seq")):
            self._journal.database.execute(
                f"UPDATE {table} SET converter = :converter WHERE {column} IN ({rows})", key
            )
        return last.number

    def add(
        self, result: HeatRevision, inputs: str, target: float | None, fields: str | None = None
    ) -> None:
        converter, timed = result.converter or "", result.heat_time is not None
        time = (result.heat_time or result.time).timestamp()
        database = self._journal.database
        seq = database.execute(
            "INSERT INTO heats VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(converter, result.heat_id, result.revision, time, timed, inputs, target),
                *(result.model_dump_json(), fields),
            ),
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

    def update_fields(self, record: HeatRecord, now: datetime, inputs: str, fields: str) -> None:
        """Keep fields that change no result, unless they may date from after the reading."""
        time = (record.time or now).timestamp()
        key = {"heat_id": record.heat_id, "converter": record.converter or "", "time": time}
        last = self._first(key, SAME_CONVERTER, DATED_NEAR, order="seq DESC")
        if last and last.inputs == inputs:
            self._journal.database.execute(
                "UPDATE heats SET fields = ? WHERE seq = ? "
                "AND NOT EXISTS (SELECT 1 FROM outcomes WHERE prediction = heats.seq "
                "AND NOT (outcomes.timed AND ? AND outcomes.time >= ?))",
                (fields, last.seq, record.time is not None, time),
            )

    def add_outcome(self, outcome: Outcome, now: datetime) -> OutcomeStatus:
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
        if stored := database.execute(
            "SELECT seq, time, timed, end_temp, (SELECT target FROM heats WHERE seq = prediction) "
            "FROM outcomes WHERE converter = ? AND heat_id = ? AND abs(time - ?) <= ?",
            (*identity, SAME_HEAT_SECONDS),
        ).fetchone() or (heat and self._reading_of(heat)):
            return self._replace(outcome, *stored)
        if outcome.end_temp is None:
            return "duplicate"
        revisions = self._revisions(key, near, SAME_CONVERTER, order="seq")
        if not outcome.time and sum(each.number == 1 for each in revisions) > 1:
            return "ambiguous"  # the number was used again
        prediction = _last_before(revisions, outcome.time)
        database.execute(
            "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (*identity, outcome.time is not None, outcome.end_temp, prediction),
        )
        return "accepted"

    def recent(self, converter: str | None, until: datetime, count: int) -> list[RecentHeat]:
        """A converter's last heats, oldest first: the revision with the reading, or the first."""
        rows = self._journal.database.execute(
            "SELECT heats.seq, heats.heat_id, heats.time, end_temp FROM heats "
            "LEFT JOIN outcomes ON prediction = heats.seq "
            "WHERE heats.converter = ? AND heats.time <= ? AND (revision = 1 OR end_temp) "
            "ORDER BY heats.time DESC, heats.seq DESC LIMIT ?",
            (converter or "", until.timestamp(), 2 * count),
        )
        heats: dict[str, RecentHeat] = {}
        for row in rows:
            _, heat_id, _, end_temp = row
            if heat_id not in heats or (end_temp and heats[heat_id][3] is None):
                heats[heat_id] = row
                if len(heats) == count:
                    break
        rows.close()
        return list(heats.values())[::-1]

    def has_readings(self) -> bool:
        return self._journal.database.execute("SELECT 1 FROM outcomes LIMIT 1").fetchall() != []

    def fields(self, seq: int) -> str:
        """A revision's fields as JSON."""
        return self._journal.database.execute(
            "SELECT coalesce(fields, inputs) FROM heats WHERE seq = ?", (seq,)
        ).fetchone()[0]

    def joined(self, count: int) -> list[tuple[HeatResult, float]]:
        """The latest predictions that have a reading, each with its true error in °C."""
        rows = self._journal.database.execute(
            "SELECT message, end_temp - target FROM outcomes CROSS JOIN heats "
            "ON heats.seq = prediction WHERE target IS NOT NULL ORDER BY outcomes.seq DESC LIMIT ?",
            (count,),
        )
        return [(HeatResult.model_validate_json(message), error) for message, error in rows]

    def _reading_of(self, heat: Revision) -> tuple[Any, ...] | None:
        """Finds it even where one message has a date long past, and the other has none."""
        return self._journal.database.execute(
            "SELECT outcomes.seq, outcomes.time, outcomes.timed, end_temp, target FROM outcomes "
            "JOIN heats ON heats.seq = prediction WHERE outcomes.heat_id = ? "
            "AND outcomes.converter = ? AND abs(heats.time - ?) <= ?",
            (heat.heat_id, heat.converter, heat.time, SAME_HEAT_SECONDS),
        ).fetchone()

    def _replace(
        self, new: Outcome, seq: int, time: float, timed: bool, old: float, target: float | None
    ) -> OutcomeStatus:
        """The first reading stands, since a later one follows a reblow, unless it was wrong."""
        database = self._journal.database
        if new.end_temp is None:
            database.execute("DELETE FROM outcomes WHERE seq = ?", (seq,))
            return "withdrawn"
        if new.end_temp == old:
            return "duplicate"
        if abs(new.end_temp - old) > MAX_REBLOW_CELSIUS:
            target = target or USUAL_TARGET_CELSIUS
            replaces = abs(new.end_temp - target) < abs(old - target)
        else:
            replaces = bool(timed and new.time and new.time.timestamp() <= time)
        if not (replaces or new.corrected):
            return "second"
        if timed and new.time:
            time = min(time, new.time.timestamp())
        database.execute(
            "UPDATE outcomes SET end_temp = ?, time = ? WHERE seq = ?", (new.end_temp, time, seq)
        )
        return "corrected"

    def _first(
        self, key: Mapping[str, object], *conditions: str, order: str = "converter"
    ) -> Revision | None:
        return next(iter(self._revisions(key, *conditions, order=order, limit=1)), None)

    def _revisions(
        self, key: Mapping[str, object], *conditions: str, order: str, limit: int = -1
    ) -> list[Revision]:
        rows = self._journal.database.execute(
            "SELECT seq, heat_id, converter, revision, time, timed, inputs FROM heats "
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
