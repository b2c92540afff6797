"""Runs of heat records or outcomes that were rejected, or too far out of range to alarm on.

Each converter has a run of its own, so that one that is fine cannot hide one that is not.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

MAX_RUNS = 100  # converters' names come from the feed, which may send anything
NAMELESS = ""
# A stray name never has a good heat, and must not hold the alarm for ever.
CURRENT_FOR = timedelta(hours=2)


@dataclass
class UnusableRun:
    count: int
    time: datetime  # of its last record
    reason: str
    good_since: int = 0  # other converters' good heats


@dataclass
class UnusableHeats:
    runs: dict[str, UnusableRun] = field(default_factory=dict)
    last_reason: str = ""

    def add(self, converter: str | None, reason: str, now: datetime) -> None:
        name, self.last_reason = converter or NAMELESS, reason
        if (run := self.runs.get(name)) is None:
            if len(self.runs) >= MAX_RUNS:
                del self.runs[min(self.runs, key=lambda n: (self.runs[n].count, self.runs[n].time))]
            self.runs[name] = UnusableRun(1, now, reason)
            return
        # A burst of unreadable messages is one mishap. One between any two heats is a converter.
        counts = name != NAMELESS or run.good_since > 0
        self.runs[name] = UnusableRun(run.count + counts, now, reason)

    def on_good_heat(self, converter: str | None, limit: int) -> None:
        self.runs.pop(converter or NAMELESS, None)
        if run := self.runs.get(NAMELESS):  # nobody knows which converter's heat would end it
            run.good_since += 1
            if run.good_since >= limit:
                del self.runs[NAMELESS]

    def reaching(self, limit: int, now: datetime) -> dict[str, UnusableRun]:
        return {
            name: run
            for name, run in sorted(self.runs.items())
            if run.count >= limit and abs(now - run.time) < CURRENT_FOR
        }

    def clock_stepped(self, step: timedelta) -> None:
        for run in self.runs.values():
            run.time += step
