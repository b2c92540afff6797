"""The alarms of the converters and their feed of heats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import fmean

from sinterwatch.alarms.conditions import BOF
from sinterwatch.alarms.rules.drift import DriftMemory
from sinterwatch.alarms.rules.unusable_heats import NAMELESS, UnusableHeats
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import MAX_TEXT, AlarmTable, SilenceTimer, alarm_text, format_duration
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.names import escape_name

HEAT_CONDITIONS = ("too_cold", "too_hot")
FEED_CONDITIONS = ("silent_feed", "rejections", "accuracy", "bias", "new_grade", "model")
REJECTIONS = f"{BOF}/rejections"
MAX_CONVERTER_NAME = 64
RETIRED_AFTER = timedelta(days=30)


@dataclass
class LatestHeat:
    heat_id: str
    time: datetime
    arrived: datetime
    converter: str | None = None  # tells apart those that share the source `bof`


@dataclass
class HeatMemory:
    latest: dict[str, LatestHeat] = field(default_factory=dict)  # by source
    rejections: int = 0  # unusable records since any converter's last good one
    unusable: UnusableHeats = field(default_factory=UnusableHeats)
    rejected_outcomes: int = 0  # the same two for outcomes, which a good heat must not reset
    unusable_outcomes: UnusableHeats = field(default_factory=UnusableHeats)
    no_skill: list[str] = field(default_factory=list)
    drift: DriftMemory = field(default_factory=DriftMemory)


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

    def on_heat(
        self,
        result: HeatResult,
        thresholds: Mapping[str, float],
        implausible: Sequence[str],
        now: datetime,
    ) -> None:
        """`implausible` names the numbers that are far outside training's range."""
        table, memory = self._table, self.memory
        memory.no_skill = result.no_skill
        if implausible:
            thresholds = {}  # tonnes sent for kilograms make a sure prediction of nonsense
            reason = f"far outside the training range (check the units): {', '.join(implausible)}"
            self._on_unusable(result.converter, reason, now)
        elif result.mid_blow:
            thresholds = {}  # half a blow always looks too cold
            reason = (
                "several totals are low (sent before the end of the blow?): "
                f"{', '.join(result.mid_blow)}"
            )
            self._on_unusable(result.converter, reason, now)
        else:
            self._on_usable(result.converter, now)

        time = min(result.heat_time or now, now)
        late = (now - time).total_seconds() > table.settings.late_heat_seconds
        # A feed that is always late, as from a wrong time zone, raises nothing: that is silence.
        self._late_heats = self._late_heats + 1 if late else 0
        if not late:
            self.silence.started = now
            table.clear(f"{BOF}/silent_feed", now)

        nameless = self._nameless_revision(result)
        if nameless:  # the heat is no younger for having got its converter's name
            time = min(time, nameless.time)
            late = (now - time).total_seconds() > table.settings.late_heat_seconds
        source = self._source(result.converter, now)
        latest = memory.latest.get(source)
        if latest is None:
            for label in HEAT_CONDITIONS:
                table.configure(f"{source}/{label}", now)
        elif source == BOF and latest.converter != result.converter:
            latest = None
        same_heat = latest is not None and latest.heat_id == result.heat_id
        seen_before = result.revision > 1 and not nameless
        if latest and not same_heat and (time < latest.time <= now or seen_before):
            return  # a result for an earlier heat says nothing about the one in the converter
        if nameless:
            nameless.converter = result.converter
        memory.latest[source] = LatestHeat(result.heat_id, time, now, result.converter)
        for label in HEAT_CONDITIONS:
            name, shared = f"{source}/{label}", f"{BOF}/{label}"
            moves = nameless is not None and self._stands_for(shared, None)
            if moves or (source != BOF and self._stands_for(shared, result.converter)):
                table.clear(shared, now)  # it has got a source of its own since
            threshold = None if label in result.no_skill else thresholds.get(label)
            point, standing = table.points[name], self._stands_for(name, result.converter)
            revised = standing and point.alarm.evidence.get("heat_id") == result.heat_id
            too_late = late and not (revised or moves)
            if threshold is None or result.probabilities[label] < threshold or too_late:
                if standing:
                    table.clear(name, now)
            elif revised:
                table.record(point.update(now, **_explain(label, result, threshold)._asdict()))
            else:
                table.raise_alarm(name, _explain(label, result, threshold), now)
                point.clears_at = now + timedelta(seconds=table.settings.heat_expiry_seconds)

    def on_collected(self, converter: str | None, now: datetime) -> None:
        """With no model, a heat only shows that the feed works."""
        self._on_usable(converter, now)
        self.silence.started = now
        self._table.clear(f"{BOF}/silent_feed", now)

    def on_rejection(self, rejection: Rejection, now: datetime) -> None:
        self._on_unusable(rejection.converter, rejection.reason, now)

    def on_outcome(self, converter: str | None, refusal: str | None, now: datetime) -> None:
        memory, limit = self.memory, self._table.settings.rejections_in_a_row
        if refusal:
            memory.rejected_outcomes = min(memory.rejected_outcomes + 1, limit)
            memory.unusable_outcomes.add(converter, refusal[:MAX_TEXT], now)
        else:
            memory.rejected_outcomes = 0
            memory.unusable_outcomes.on_good_heat(converter, limit)
        self._judge_runs(now)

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
        all_unusable = self.memory.rejections >= table.settings.rejections_in_a_row
        if not all_unusable:
            self._judge_runs(now)
        if (all_unusable and table.is_active(REJECTIONS)) or table.is_active(f"{BOF}/model"):
            self.silence.started = now
        elif self.silence.exceeds(limit, now):
            table.follow(f"{BOF}/silent_feed", True, lambda: self._silent_feed(limit), now)
        for source, latest in list(self.memory.latest.items()):
            if now - latest.arrived > RETIRED_AFTER:
                self._retire(source, now)

    def clock_stepped(self, step: timedelta) -> None:
        self.silence.started += step
        self.memory.unusable.clock_stepped(step)
        self.memory.unusable_outcomes.clock_stepped(step)
        for latest in self.memory.latest.values():
            latest.time += step
            latest.arrived += step

    def _on_usable(self, converter: str | None, now: datetime) -> None:
        self.memory.rejections = 0
        self.memory.unusable.on_good_heat(converter, self._table.settings.rejections_in_a_row)
        self._judge_runs(now)

    def _on_unusable(self, converter: str | None, reason: str, now: datetime) -> None:
        memory, limit = self.memory, self._table.settings.rejections_in_a_row
        memory.rejections = min(memory.rejections + 1, limit)
        memory.unusable.add(converter, reason[:MAX_TEXT], now)
        self._judge_runs(now)

    def _judge_runs(self, now: datetime) -> None:
        table, memory, limit = self._table, self.memory, self._table.settings.rejections_in_a_row
        text = _explain_runs("heats", memory.rejections, memory.unusable, limit, now)
        text = text or _explain_runs(
            "outcomes", memory.rejected_outcomes, memory.unusable_outcomes, limit, now
        )
        if text is None:
            table.release(REJECTIONS, now)
            return
        alarm = table.points[REJECTIONS].alarm
        is_news = alarm.evidence.get("kind", "heats") != text.evidence["kind"]
        if is_news and alarm.state == "acknowledged":  # the operator has seen only the other fault
            table.raise_alarm(REJECTIONS, text, now)
        else:
            table.hold(REJECTIONS, text, now)

    def _nameless_revision(self, result: HeatResult) -> LatestHeat | None:
        """The same heat under `bof`, if this revision is the first to name its converter."""
        heat = self.memory.latest.get(BOF)
        is_same = heat and (heat.heat_id, heat.converter) == (result.heat_id, None)
        return heat if is_same and result.converter and result.revision > 1 else None

    def _source(self, converter: str | None, now: datetime) -> str:
        """Converters' names come from the feed, which may send anything, so they are bounded."""
        if not converter or len(converter) > MAX_CONVERTER_NAME:
            return BOF
        source, known = f"{BOF}-{escape_name(converter)}", self.memory.latest
        if source in known or len(known) - (BOF in known) < self._table.settings.max_converters:
            return source
        idle = [each for each in known if each != BOF and self._is_idle(each)]
        if not idle:
            return BOF
        self._retire(min(idle, key=lambda each: known[each].arrived), now)
        return source

    def _is_idle(self, source: str) -> bool:
        alarms = [self._table.points[f"{source}/{label}"].alarm for label in HEAT_CONDITIONS]
        return not any(alarm.present or alarm.shelved_until for alarm in alarms)

    def _retire(self, source: str, now: datetime) -> None:
        del self.memory.latest[source]
        for label in HEAT_CONDITIONS:
            self._table.remove(f"{source}/{label}", now)

    def _stands_for(self, name: str, converter: str | None) -> bool:
        """Whether the alarm is present, and was raised by a heat of this converter."""
        if (point := self._table.points.get(name)) is None:
            return False
        return point.alarm.present and point.alarm.evidence.get("converter") == converter

    def _silent_feed(self, limit: float) -> AlarmText:
        message = f"No heat record has arrived on time for {format_duration(limit)}."
        if self._late_heats:
            message += f" {self._late_heats} arrived late. Check the sender's clock and time zone."
        return alarm_text("silent_feed", message, limit_seconds=limit, late_heats=self._late_heats)


def _explain_runs(
    kind: str, in_a_row: int, unusable: UnusableHeats, limit: int, now: datetime
) -> AlarmText | None:
    """None unless too many were unusable. `in_a_row` counts those of all converters together."""
    runs = unusable.reaching(limit, now)
    if not runs and in_a_row < limit:
        return None
    converters = [name for name in runs if name != NAMELESS]
    if converters:
        which = f"in a row from converter {', '.join(converters)}"
    else:
        which = "in a row" if in_a_row >= limit else "without a converter"
    if kind == "heats":
        message = f"{limit} or more heat records {which} were rejected or far out of range."
    else:
        message = (
            f"{limit} or more outcomes {which} were rejected. "
            "The correction and the bias alarm need them."
        )
    reason = next((run.reason for run in runs.values()), unusable.last_reason)
    return alarm_text("rejections", message, kind=kind, reason=reason, converters=converters)


def _explain(label: str, result: HeatResult, threshold: float) -> AlarmText:
    probability = result.probabilities[label]
    where = f" in converter {result.converter}" if result.converter else ""
    message = (
        f"The chance that heat {result.heat_id}{where} ends {label.replace('_', ' ')} is "
        f"{probability:.0%}. The expected difference from its target is "
        f"{result.expected_error_celsius:+.0f} °C."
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
