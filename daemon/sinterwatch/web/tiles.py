"""The top of Live: one tile for each camera and converter, and one for the daemon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sinterwatch.alarms.conditions import BOF, DAEMON
from sinterwatch.messages.alarms import Alarm
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.names import escape_name
from sinterwatch.overview import BofOverview, CameraOverview, Overview
from sinterwatch.sinter.verdicts import is_fault
from sinterwatch.web import status
from sinterwatch.web.templating import age, figure, words

HEAT_IS_OLD_AFTER = timedelta(hours=2)

Look = Literal["normal", "abnormal", "unknown", "fault"]


@dataclass(frozen=True)
class Tile:
    name: str
    anchor: str
    look: Look
    headline: str
    detail: str
    alarms: Sequence[Alarm]  # whose condition holds, the highest first


def build_tiles(overview: Overview, now: datetime) -> list[Tile]:
    present = status.present_alarms(overview)
    return [
        *(_camera(name, each, overview, present, now) for name, each in overview.cameras.items()),
        *(_converters(overview.bof, present, now) if overview.bof else ()),
        _daemon(overview, present, now),
    ]


def _camera(
    name: str, camera: CameraOverview, overview: Overview, present: list[Alarm], now: datetime
) -> Tile:
    verdict = status.current_verdict(overview, camera, now)
    look: Look = "unknown"
    headline, detail = verdict.state, words(verdict.quality)
    if is_fault(camera.health):
        look, headline, detail = "fault", words(camera.health.condition), "camera fault"
    elif verdict.quality == "good":
        look = "normal" if verdict.state == camera.normal else "abnormal"
        detail = f"confidence {figure(100 * (verdict.confidence or 0))} %"
    return Tile(name, f"camera-{name}", look, headline, detail, _of(present, escape_name(name)))


def _converters(bof: BofOverview, present: list[Alarm], now: datetime) -> Iterator[Tile]:
    if not bof.latest:
        yield Tile(
            "Converters",
            "heats",
            "unknown",
            "no model" if bof.collecting else "no heat",
            "",
            _of(present, BOF),
        )
    for _, heat in sorted(bof.latest.items()):
        source = f"{BOF}-{escape_name(heat.converter or '')}"
        alarms = [
            alarm
            for alarm in _of(present, source, BOF)  # one that names no converter is about them all
            if alarm.evidence.get("converter", heat.converter) == heat.converter
        ]
        detail = f"heat {heat.heat_id}, {age(now - _heat_time(heat))} ago"
        name = f"Converter {heat.converter or ''}".strip()
        yield Tile(name, "heats", *_heat_state(heat, now), detail, alarms)


def _heat_time(heat: HeatResult) -> datetime:
    return min(heat.heat_time or heat.time, heat.time)


def _heat_state(heat: HeatResult, now: datetime) -> tuple[Look, str]:
    if now - _heat_time(heat) > HEAT_IS_OLD_AFTER:
        return "unknown", "no new heat"
    off = any(heat.labels.get(name) for name in {"too_cold", "too_hot"} - set(heat.no_skill))
    look: Look = "abnormal" if off else "normal" if heat.quality == "good" else "unknown"
    return look, figure(heat.expected_error_celsius, "+z.0f", "°C")


def _daemon(overview: Overview, present: list[Alarm], now: datetime) -> Tile:
    problems, alarms = "; ".join(status.daemon_problems(overview, now)), _of(present, DAEMON)
    if not overview.broker_connected:
        return Tile("Daemon", "health", "fault", "no broker", problems or "nothing is sent", alarms)
    if problems:
        return Tile("Daemon", "health", "fault", "fault", problems, alarms)
    return Tile("Daemon", "health", "normal", "running", "broker connected", alarms)


def _of(alarms: list[Alarm], *sources: str) -> list[Alarm]:
    return [alarm for alarm in alarms if alarm.alarm.partition("/")[0] in sources]
