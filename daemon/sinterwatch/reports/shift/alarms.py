"""The alarms of a span as a table: one by one for a shift, and summed up for longer."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import tzinfo
from statistics import median
from typing import NamedTuple

from sinterwatch.journal.spans import Span
from sinterwatch.reports.occurrences import Occurrence
from sinterwatch.reports.wording import counted, duration, local

MAX_ROWS = 10
PRIORITIES = ("high", "medium", "low")


class AlarmRows(NamedTuple):
    summary: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def alarm_table(occurrences: Sequence[Occurrence], span: Span, zone: tzinfo) -> AlarmRows:
    raised = [each for each in occurrences if each.time >= span.start]
    parts = [f"{len(raised):,} raised"]
    if earlier := len(occurrences) - len(raised):
        parts.append(f"{earlier} active from an earlier time")
    if waits := _waits(raised):
        parts.append(f"median time to acknowledge {duration(median(waits))}")
    if unacknowledged := sum(each.acknowledged is None for each in occurrences):
        parts.append(f"{unacknowledged:,} not acknowledged")
    if len(occurrences) <= MAX_ROWS:
        header = ["raised", "alarm", "priority", "active for", "time to acknowledge", "message"]
        return AlarmRows(", ".join(parts), header, [_one(o, span, zone) for o in occurrences])

    groups = defaultdict(list)
    for each in occurrences:
        groups[each.alarm].append(each)
    ranked = sorted(groups.values(), key=lambda g: (PRIORITIES.index(g[-1].priority), -len(g)))
    if len(ranked) > MAX_ROWS:
        others = ranked[MAX_ROWS - 1 :]
        ranked[MAX_ROWS - 1 :] = [[each for group in others for each in group]]
    header = ["alarm", "priority", "raised", "active for", "median time to acknowledge"]
    header += ["longest", "not acknowledged"]
    return AlarmRows(", ".join(parts), header, [_many(group, span) for group in ranked])


def _one(occurrence: Occurrence, span: Span, zone: tzinfo) -> list[str]:
    if occurrence.time < span.start:
        time, wait = "earlier", "acknowledged"
    else:
        time = local(occurrence.time, zone, "%m-%d %H:%M:%S")
        wait = "".join(map(duration, _waits([occurrence])))
    wait = "not acknowledged" if occurrence.acknowledged is None else wait
    active = duration(occurrence.active_seconds(span.start, span.end))
    return [time, occurrence.alarm, occurrence.priority, active, wait, occurrence.message]


def _many(group: Sequence[Occurrence], span: Span) -> list[str]:
    names = {each.alarm for each in group}
    raised = [each for each in group if each.time >= span.start]
    waits = _waits(raised)
    return [
        group[0].alarm if len(names) == 1 else counted(len(names), "other alarm"),
        group[0].priority if len(names) > 1 else group[-1].priority,
        f"{len(raised):,}",
        duration(sum(each.active_seconds(span.start, span.end) for each in group)),
        duration(median(waits)) if waits else "–",
        duration(max(waits)) if waits else "–",
        f"{sum(each.acknowledged is None for each in group):,}",
    ]


def _waits(raised: Sequence[Occurrence]) -> list[float]:
    return [max(0, each.acknowledged - each.time) for each in raised if each.acknowledged]
