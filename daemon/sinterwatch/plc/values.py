"""The tags' values, from the snapshot. What is not known now is absent, never its last value."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sinterwatch.alarms.conditions import BOF, DAEMON
from sinterwatch.bof.labels import TOO_COLD, TOO_HOT
from sinterwatch.messages.alarms import Alarm
from sinterwatch.messages.bof import DEFAULT_CONVERTER, HeatResult
from sinterwatch.overview import CameraOverview, Overview
from sinterwatch.plc.tags import (
    CONVERTER_ALARMS,
    HEARTBEAT,
    OTHER_ALARM_BIT,
    QUALITIES,
    TagGroup,
    converter_source,
)

MAX_OVERVIEW_AGE = timedelta(seconds=10)

Value = float | str | None
Field = tuple[str, Value]


@dataclass(frozen=True)
class TagValues:
    sources: Sequence[TagGroup]
    values: Mapping[str, Value]  # by the tag's name


ReadTags = Callable[[], TagValues]


def read_tags(
    sources: Sequence[TagGroup], overview: Overview, now: datetime, heat_seconds: float
) -> TagValues:
    # The dispatcher's own clock, so no other thread can keep it going.
    values: dict[str, Value] = {HEARTBEAT: int(2 * overview.time.timestamp()) % 32_768}
    if abs(now - overview.time) > MAX_OVERVIEW_AGE:
        return TagValues(sources, values)

    def add(source: str, fields: Iterator[Field]) -> None:
        values.update((f"{source}.{name}", value) for name, value in fields)

    add(DAEMON, _daemon(overview))
    for name, camera in overview.cameras.items():
        add(name, _camera(camera, now))
    for name, result in overview.bof.latest.items() if overview.bof else ():
        if (now - min(result.heat_time or now, result.time)).total_seconds() < heat_seconds:
            add(converter_source(name), _heat(result))
    standing = [alarm for alarm in overview.alarms if alarm.active or not alarm.acknowledged]
    for source in sources:
        add(source.name, _alarms(source, standing))
    return TagValues(sources, values)


def _daemon(overview: Overview) -> Iterator[Field]:
    yield "active_alarms", sum(alarm.active for alarm in overview.alarms)
    yield "unacknowledged_alarms", sum(not alarm.acknowledged for alarm in overview.alarms)
    yield "broker_connected", overview.broker_connected


def _camera(camera: CameraOverview, now: datetime) -> Iterator[Field]:
    verdict = camera.verdict
    quality = "stale" if verdict.valid_until and verdict.valid_until < now else verdict.quality
    yield "quality", quality
    yield "quality_code", QUALITIES.index(quality)
    yield "health", camera.health.status
    yield "pallets", camera.pallets
    yield "live", camera.origin == "live"
    if quality == "good":
        yield "state", verdict.state
        yield "state_code", verdict.state_code
        yield "confidence", verdict.confidence
    if quality in ("good", "no_model", "unfamiliar") and (layer := verdict.red_layer):
        yield from ((name, value) for name, value in vars(layer).items() if name != "zones")
        for number, zone in enumerate(layer.zones, start=1):
            yield f"zone{number}.thickness", zone.thickness
            yield f"zone{number}.height", zone.height
            yield f"zone{number}.peak_celsius", zone.peak_celsius


def _heat(result: HeatResult) -> Iterator[Field]:
    cold, hot = result.probabilities[TOO_COLD], result.probabilities[TOO_HOT]
    chances = [1 - cold - hot, cold, hot]
    yield "result_code", 1 + chances.index(max(chances))
    yield "expected_error", result.expected_error_celsius
    yield "too_cold", cold
    yield "too_hot", hot
    yield "doubtful", result.quality != "good"
    *_, outer = (label for label in result.probabilities if label not in (TOO_COLD, TOO_HOT))
    for name, label in (("within", outer), (TOO_COLD, TOO_COLD), (TOO_HOT, TOO_HOT)):
        yield f"no_skill.{name}", label in result.no_skill
    yield "revision", result.revision
    yield "heat_id", result.heat_id
    if digits := re.sub("[^0-9]", "", result.heat_id):
        yield "heat_number", int(digits[-9:])
    if interval := result.error_interval_celsius:
        yield from zip(("error_low", "error_high"), interval, strict=True)


def _alarms(source: TagGroup, alarms: Sequence[Alarm]) -> Iterator[Field]:
    active = waiting = 0
    for alarm in alarms:
        name, _, condition = alarm.alarm.partition("/")
        if source.name in (name, _converter_of(alarm)):
            bit = source.alarms.index(condition) if condition in source.alarms else OTHER_ALARM_BIT
            active |= alarm.active << bit
            waiting |= (not alarm.acknowledged) << bit
    yield "alarms", active
    yield "unacknowledged", waiting
    for bit, condition in enumerate(source.alarms):
        yield f"alarm.{condition}", active >> bit & 1


def _converter_of(alarm: Alarm) -> str | None:
    """A converter without a name has its alarms under `bof`. Its own block must show them too."""
    source, _, condition = alarm.alarm.partition("/")
    if source != BOF or condition not in CONVERTER_ALARMS:
        return None
    return converter_source(str(alarm.evidence.get("converter") or DEFAULT_CONVERTER))
