"""Puts the parts together as one HTML file, which prints on one page."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import cycle
from typing import NamedTuple

import numpy as np

from sinterwatch import __version__
from sinterwatch.errors import InputError
from sinterwatch.journal.samples import laboratory_results
from sinterwatch.journal.spans import Span
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import StateCode, state_code
from sinterwatch.reports import wording
from sinterwatch.reports.occurrences import Occurrence, recorded_occurrences
from sinterwatch.reports.page import TEMPLATES, Figure
from sinterwatch.reports.shift import correlation
from sinterwatch.reports.shift.alarms import alarm_table
from sinterwatch.reports.shift.converters import read_converters
from sinterwatch.reports.shift.strand import NO_MODEL, STOPPED, StrandHistory, read_strand
from sinterwatch.reports.shift.timeline import COLUMNS, Timeline, TimelineCurve
from sinterwatch.reports.shift.worst import worst_pallets
from sinterwatch.signals.settings import RUNNING, Signal
from sinterwatch.sinter.settings import FaceSettings

MAP_THICKNESS = 0.6  # the colour scale's end, fixed so that two sheets can be compared
LONGEST_STOPS = 4
STATE_COLOURS = {StateCode.NORMAL: "#b5d6c0", StateCode.UNDER: "#1f5fa8", StateCode.OVER: "#e08a1e"}
OTHER_COLOURS = ("#7257b5", "#b8325a", "#12807a", "#7a5a2b")
NO_MODEL_COLOUR, STOPPED_COLOUR = "#cfd9e6", "#3e4650"


@dataclass(frozen=True)
class ReportedCamera:
    normal: str = "normal"
    face: FaceSettings = field(default_factory=FaceSettings)
    many_frames_a_pallet: bool = False


class Sheet(NamedTuple):
    html: bytes
    is_empty: bool


class Share(NamedTuple):
    name: str
    seconds: float
    colour: str
    path: str


@dataclass
class StrandSection:
    name: str
    noun: str  # what each of its verdicts is about
    history: StrandHistory
    shares: list[Share]
    blind: dict[str, float]  # seconds, by cause
    alarms: list[tuple[float, float]]  # left edge and width
    zones: list[list[float]]  # (zones, columns) as shares of the colour scale
    curves: list[TimelineCurve]
    pictures: list[Figure]
    remark: str  # on the pictures


def compile_templates() -> None:
    for name in ("charts.svg", "shift/sheet.html"):
        TEMPLATES.get_template(name)


def build_sheet(
    span: Span,
    cameras: Mapping[str, ReportedCamera],
    signals: Sequence[Signal],
    has_bof: bool,
    zone: tzinfo,
) -> Sheet:
    now, asked_end = time.time(), span.end
    if span.start < now < span.end:  # what has not happened yet is not blind time
        span = replace(span, end=now)
    if span.end - span.start < 1:
        raise InputError("the time range is empty: `since` must be before `until`")
    occurrences, converters = recorded_occurrences(span), read_converters(span)
    cameras = {
        **cameras,
        **{n: ReportedCamera() for n in span.verdict_counts() if n not in cameras},
    }
    strands = [
        _strand(span, name, camera, [s for s in signals if s.camera == name], occurrences, zone)
        for name, camera in cameras.items()
    ]
    origins = {origin for strand in strands for origin in strand.history.origins}
    is_empty = not (origins or converters or any(each.time >= span.start for each in occurrences))
    origins |= {event.origin for event in span.events() if event.time.timestamp() >= span.start}
    html = TEMPLATES.get_template("shift/sheet.html").render(
        span=span,
        zone=zone,
        now=now,
        is_cut=span.end < asked_end,
        is_empty=is_empty,
        simulated="simulated" in origins or any(each.simulated for each in converters.values()),
        strands=strands,
        ticks=Timeline(span).ticks(zone),
        alarms=alarm_table(occurrences, span, zone),
        converters=converters if converters or has_bof else None,
        version=__version__,
        number=_number,
        columns=COLUMNS,
        map_thickness=MAP_THICKNESS,
        longest_stops=LONGEST_STOPS,
        correlation=correlation,
        say=wording,
    )
    return Sheet(html.encode(errors="replace"), is_empty)


def _strand(
    span: Span,
    name: str,
    camera: ReportedCamera,
    signals: Sequence[Signal],
    occurrences: Sequence[Occurrence],
    zone: tzinfo,
) -> StrandSection:
    history, timeline = read_strand(span, name, camera.normal), Timeline(span)
    pallets, seconds = history.pallets, history.seconds()
    blind = {activity.name: each for activity, each in seconds.items() if activity.kind == "blind"}
    alarms = [
        (timeline.across(max(start, span.start)), timeline.across(min(end, span.end)))
        for each in occurrences
        if each.alarm.startswith(f"{escape_name(name)}/")
        for start, end in each.active
    ]
    return StrandSection(
        name,
        "frame" if camera.many_frames_a_pallet else "pallet",
        history,
        _shares(history, timeline),
        dict(sorted(blind.items(), key=lambda item: -item[1])),
        [(left, max(right - left, 0.3)) for left, right in alarms],
        [
            np.minimum(timeline.columns(pallets, each) / MAP_THICKNESS, 1).tolist()
            for each in pallets.zones
        ],
        _curves(history, timeline, signals),
        *worst_pallets(history, camera.face, zone),
    )


def _shares(history: StrandHistory, timeline: Timeline) -> list[Share]:
    """All but the blind time, which is what they leave free."""
    seconds, spare = history.seconds(), cycle(OTHER_COLOURS)
    states = [activity for activity in seconds if activity.kind == "state"]
    codes = {state: state_code(state.name, history.normal) for state in states}
    looks, unused = {}, dict(STATE_COLOURS)
    for state in sorted(states, key=lambda state: (codes[state], state.name)):
        looks[state] = state.name, unused.pop(codes[state], "") or next(spare)
    looks[NO_MODEL] = "no model", NO_MODEL_COLOUR
    looks[STOPPED] = "stopped", STOPPED_COLOUR
    shown = [activity for activity in looks if activity in seconds]
    paths = timeline.stacked(history.periods[activity] for activity in shown)
    return [
        Share(looks[activity][0], seconds[activity], looks[activity][1], path)
        for activity, path in zip(shown, paths, strict=True)
    ]


def _curves(
    history: StrandHistory, timeline: Timeline, signals: Sequence[Signal]
) -> list[TimelineCurve]:
    pallets, span, curves = history.pallets, history.span, []
    if np.isfinite(pallets.thickness).any():
        curves.append(timeline.line("thickness", "%", pallets, 100 * pallets.thickness, None))
        curves.append(timeline.line("peak", "°C", pallets, pallets.peak_celsius, None))
    units = {signal.name: signal.unit or "" for signal in signals}
    analysed = laboratory_results(span.database, signals, span.start, span.end)
    for name, values in pallets.signals.items():
        # A verdict holds the latest laboratory result, which describes much earlier pallets.
        if name != RUNNING and all(name != other for _, other in analysed):
            r = correlation.with_signal(pallets, values)
            curves.append(timeline.line(name, units.get(name, ""), pallets, values, r))
    for (_, name), results in analysed.items():
        points = [
            (sample.time - results.lag_seconds, float(sample.value))
            for sample in results.samples
            if not isinstance(sample.value, str)
        ]
        r = correlation.with_laboratory(pallets, results)
        curves.append(timeline.dots(f"{name} (lab)", units[name], points, r))
    return curves


def _number(value: float) -> str:
    """Three significant digits, with no exponent."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:z.{min(max(decimals, 0), 6)}f}"
