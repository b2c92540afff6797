"""Alarms as the operator met them: one occurrence for each time that the console sounded."""

from dataclasses import dataclass, field
from math import inf

from sinterwatch.journal.spans import Span
from sinterwatch.messages.alarms import Priority, Transition


@dataclass(eq=False)
class Occurrence:
    alarm: str
    priority: Priority
    message: str
    time: float
    verdict: str  # the id of the verdict that raised it, if one did
    acknowledged: float | None = None
    active: list[list[float]] = field(default_factory=list)  # periods; an open one ends at inf

    @property
    def end(self) -> float:
        return self.active[-1][1] if self.active else self.time

    def active_seconds(self, start: float, end: float) -> float:
        return sum(max(0, min(last, end) - max(first, start)) for first, last in self.active)


class OccurrenceLog:
    def __init__(self) -> None:
        self._all: list[Occurrence] = []
        # By alarm: the occurrence number and the time of its last event, and its occurrence.
        self._latest: dict[str, tuple[int, float, Occurrence | None]] = {}

    def add(self, change: Transition, time: float) -> None:
        number, last_time, current = self._latest.get(change.alarm, (None, time, None))
        if current and current.end == inf:
            current.active[-1][1] = time
        # A restored backup renumbers by an `updated` event, and no condition has come anew.
        is_new = change.event == "raised" or (
            change.occurrence != number and change.event != "updated"
        )
        if change.active and (is_new or current is None):
            verdict = str(change.evidence.get("verdict", ""))
            # One that only returns from suppression was raised before the first event known here.
            raised = time if is_new else last_time
            current = Occurrence(change.alarm, change.priority, change.message, raised, verdict)
            self._all.append(current)
        if current and change.active:
            current.active.append([time, inf])
        if current and "acknowledged" in (change.event, change.state) and not current.acknowledged:
            current.acknowledged = time
        self._latest[change.alarm] = change.occurrence, time, current

    def within(self, span: Span) -> list[Occurrence]:
        """Those that were raised in the span, or were still active at its start."""
        return [
            each
            for each in self._all
            if each.time < span.end and (each.time >= span.start or each.end > span.start)
        ]


def recorded_occurrences(span: Span) -> list[Occurrence]:
    log = OccurrenceLog()
    for event in span.events():
        log.add(event, event.time.timestamp())
    return log.within(span)
