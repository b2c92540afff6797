"""Heats that come as several messages: each is answered once it is complete, or reported."""

from collections.abc import Callable

from sinterwatch.bof.records import MAX_MESSAGE_BYTES, BadRecord, HeatRecord
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.open_heats import OpenHeats
from sinterwatch.messages.envelope import utc_now

# After the end of the blow, what is still lacking is on its way, or it is too late for this heat.
STRAGGLER_SECONDS = 120


class HeatParts:
    def __init__(self, journal: Journal) -> None:
        self._open = OpenHeats(journal)

    def add(
        self,
        part: HeatRecord,
        answer: Callable[[HeatRecord], str | BadRecord],
        wait_seconds: float,
        *,
        repeated: bool,
    ) -> str | BadRecord:
        """Merge the message into its heat, and give that to `answer` if it is due."""
        if (heat := self._open.find(part)) is None:
            reason = "several heats have this number: send `converter` too"
            return BadRecord(reason, part.heat_id, part.converter)
        heat.merged.add(part, repeated=repeated)
        if len(heat.merged.model_dump_json()) > MAX_MESSAGE_BYTES:
            reason = f"the messages of this heat add up to more than {MAX_MESSAGE_BYTES:,} bytes"
            return BadRecord(reason, part.heat_id, part.converter)
        status: str | BadRecord = "merged"
        lacking = "no message matched bof.score_when"
        if heat.merged.final:
            status = answer(heat.merged.record)
            if isinstance(status, BadRecord) and status.incomplete:
                lacking, status = status.reason, "merged"
                wait_seconds = min(wait_seconds, STRAGGLER_SECONDS)
            else:
                heat.settled = True
        self._open.save(heat, utc_now(), wait_seconds, f"the heat never completed: {lacking}")
        return status

    def take_overdue(self) -> list[BadRecord]:
        return [BadRecord(*each) for each in self._open.take_overdue(utc_now())]
