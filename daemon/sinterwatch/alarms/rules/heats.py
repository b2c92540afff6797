"""The alarms of the converters and their feed of heats."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import fmean

from sinterwatch.alarms.conditions import BOF
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import MAX_TEXT, AlarmTable, SilenceTimer, alarm_text, format_duration
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.names import escape_name

HEAT_CONDITIONS = ("too_cold", "too_hot")
FEED_CONDITIONS = ("silent_feed", "rejections", "accuracy", "model")
MAX_CONVERTER_NAME = 64
RETIRED_AFTER = timedelta(days=30)


@dataclass
class LatestHeat:
    heat_id: str
    time: datetime
    arrived: datetime


@dataclass
class HeatMemory:
    latest: dict[str, LatestHeat] = field(default_factory=dict)  # by source
    rejections: int = 0
    no_skill: list[str] = field(default_factory=list)


class HeatRules:
    def __init__(self, memory: HeatMemory, table: AlarmTable, now: datetime) -> None:
        self.memory = memory
        self.silence = SilenceTimer(now)
        self._table = table
        self._late_heats = 0

    def names(self) -> list[str]:
        return [f"{BOF}/{condition}" for condition in FEED_CONDITIONS] + [
            f"{source}/{label}" for source in self.memory.latest for label in HEAT_CONDITIONS
        ]

    def configure(self, now: datetime) -> None:
        for name in self.names():
            self._table.configure(name, now)

    def on_heat(self, result: HeatResult, thresholds: Mapping[str, float], now: datetime) -> None:
        table, memory = self._table, self.memory
        memory.rejections, memory.no_skill = 0, result.no_skill
        table.release(f"{BOF}/rejections", now)

        time = min(result.heat_time or now, now)
        late = (now - time).total_seconds() > table.settings.late_heat_seconds
        # A feed that is always late, as from a wrong time zone, raises nothing: that is silence.
        self._late_heats = self._late_heats + 1 if late else 0
        if not late:
            self.silence.started = now
            table.clear(f"{BOF}/silent_feed", now)

        source = self._source(result.converter)
        latest = memory.latest.get(source)
        same_heat = latest is not None and latest.heat_id == result.heat_id
        if latest and not same_heat and (time < latest.time <= now or result.revision > 1):
            return  # a result for an earlier heat says nothing about the one in the converter
        memory.latest[source] = LatestHeat(result.heat_id, time, now)
        for label in HEAT_CONDITIONS:
            name = f"{source}/{label}"
            if latest is None:
                table.configure(name, now)
            threshold = None if label in result.no_skill else thresholds.get(label)
            point = table.points[name]
            if threshold is None or result.probabilities[label] < threshold:
                table.clear(name, now)
            elif same_heat and point.alarm.present:
                table.record(point.update(now, **_explain(label, result, threshold)._asdict()))
            elif late:
                table.clear(name, now)
            else:
                table.raise_alarm(name, _explain(label, result, threshold), now)
                point.clears_at = now + timedelta(seconds=table.settings.heat_expiry_seconds)

    def on_rejection(self, rejection: Rejection, now: datetime) -> None:
        limit = self._table.settings.rejections_in_a_row
        self.memory.rejections = min(self.memory.rejections + 1, limit)
        if self.memory.rejections == limit:
            message = f"{limit} or more heat records in a row were rejected."
            evidence = alarm_text("rejections", message, reason=rejection.reason[:MAX_TEXT])
            self._table.hold(f"{BOF}/rejections", evidence, now)

    def on_accuracy(
        self, heats: int, brier: Mapping[str, float], base_brier: Mapping[str, float], now: datetime
    ) -> None:
        settings = self._table.settings
        labels = [label for label in brier if label not in self.memory.no_skill]
        if heats < settings.accuracy_heats or not labels:
            self._table.clear(f"{BOF}/accuracy", now)  # a new model starts with a clean record
            return
        score = fmean(brier[label] for label in labels)
        base = fmean(base_brier[label] for label in labels)
        message = (
            f"Over the last {heats} heats the predictions were worse than the base rate: "
            f"Brier score {score:.3f} against {base:.3f}."
        )
        self._table.follow(
            f"{BOF}/accuracy",
            True if score > base + settings.accuracy_margin else False if score <= base else None,
            lambda: alarm_text("accuracy", message, heats=heats, brier=score, base_brier=base),
            now,
        )

    def tick(self, now: datetime) -> None:
        table = self._table
        limit = table.settings.silent_feed_seconds
        if table.is_active(f"{BOF}/rejections") or table.is_active(f"{BOF}/model"):
            self.silence.started = now
        elif self.silence.exceeds(limit, now):
            table.follow(f"{BOF}/silent_feed", True, lambda: self._silent_feed(limit), now)
        for source, latest in list(self.memory.latest.items()):
            if now - latest.arrived > RETIRED_AFTER:
                del self.memory.latest[source]
                for label in HEAT_CONDITIONS:
                    table.remove(f"{source}/{label}", now)

    def clock_stepped(self, step: timedelta) -> None:
        self.silence.started += step
        for latest in self.memory.latest.values():
            latest.time += step
            latest.arrived += step

    def _source(self, converter: str | None) -> str:
        """Converters' names come from the feed, which may send anything, so they are bounded."""
        if not converter or len(converter) > MAX_CONVERTER_NAME:
            return BOF
        source, known = f"{BOF}-{escape_name(converter)}", self.memory.latest
        has_room = len(known) - (BOF in known) < self._table.settings.max_converters
        return source if source in known or has_room else BOF

    def _silent_feed(self, limit: float) -> AlarmText:
        message = f"No heat has arrived in time for {format_duration(limit)}."
        if self._late_heats:
            message += f" {self._late_heats} came late: check the sender's clock and time zone."
        return alarm_text("silent_feed", message, limit_seconds=limit, late_heats=self._late_heats)


def _explain(label: str, result: HeatResult, threshold: float) -> AlarmText:
    probability = result.probabilities[label]
    where = f" in converter {result.converter}" if result.converter else ""
    message = (
        f"Heat {result.heat_id}{where} has a {probability:.0%} chance of ending "
        f"{label.replace('_', ' ')}, and is expected {result.expected_error_celsius:+.0f} °C "
        "from its target."
    )
    if result.quality == "doubtful":
        message += " Some of its inputs are missing or out of range."
    return alarm_text(
        label,
        message,
        result=result.id,
        probability=probability,
        threshold=threshold,
        **result.model_dump(include={"heat_id", "converter", "revision", "quality", "model"}),
    )
