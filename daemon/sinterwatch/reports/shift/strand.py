"""What one camera saw in a span: where the time went, and each pallet's figures."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from math import nan
from typing import Literal, NamedTuple

import numpy as np

from sinterwatch.journal.spans import Span
from sinterwatch.messages.sinter import Quality
from sinterwatch.reports.brief_verdict import BriefVerdict, read_brief_verdict
from sinterwatch.reports.coverage import standings

LOOK_BACK_VERDICTS = 10  # enough to find a stop that began before the span
BLIND_CAUSES = {
    "unfamiliar": "unfamiliar frames",
    "unusable": "unusable frames",
    "camera_fault": "camera fault",
}
NO_KEY_FRAME, OUTAGE = "no key frame", "daemon not running or no data"


class Activity(NamedTuple):
    kind: Literal["state", "no_model", "stopped", "blind"]
    name: str  # the class, or why the camera was blind


STOPPED, NO_MODEL = Activity("stopped", ""), Activity("no_model", "")


@dataclass
class Stop:
    start: float
    seconds: float = 0


@dataclass
class Pallets:
    """In order of time. NaN is unknown."""

    ids: list[str]
    start: np.ndarray
    end: np.ndarray
    severity: np.ndarray  # 2 in a bad class, 1 unfamiliar, else 0
    confidence: np.ndarray
    thickness: np.ndarray
    peak_celsius: np.ndarray
    zones: np.ndarray  # (zones, pallets) of thickness
    signals: dict[str, np.ndarray]


@dataclass
class StrandHistory:
    span: Span
    normal: str
    periods: dict[Activity, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    stops: list[Stop] = field(default_factory=list)
    origins: set[str] = field(default_factory=set)
    approximate: bool = False
    pallets: Pallets = field(init=False)

    def seconds(self) -> dict[Activity, float]:
        """They add up to the span."""
        seconds = {key: float(np.diff(periods).sum()) for key, periods in self.periods.items()}
        if (rest := self.span.end - self.span.start - sum(seconds.values())) > 0.5:
            seconds[Activity("blind", OUTAGE)] = rest
        return seconds

    def add_period(self, activity: Activity, start: float, end: float) -> None:
        periods = self.periods[activity]
        if periods and periods[-1][1] == start:
            periods[-1][1] = end
        else:
            periods.append([start, end])


def read_strand(span: Span, camera: str, normal: str) -> StrandHistory:
    history, pallets, stop = StrandHistory(span, normal), _PalletCollector(normal), None
    verdicts = map(read_brief_verdict, span.verdicts(camera, "time", LOOK_BACK_VERDICTS))
    for verdict, time, until, is_stopped in standings(verdicts, span):
        activity = _activity(verdict.quality, verdict.state, is_stopped)
        start, end = max(time, span.start), min(until, span.end)
        stop = stop if is_stopped else None
        if start < end:
            history.add_period(activity, start, end)
            history.origins.add(verdict.origin)
            if activity is STOPPED:
                if stop is None:
                    history.stops.append(stop := Stop(start))
                stop.seconds += end - start
        if span.start <= time < span.end:
            history.origins.add(verdict.origin)
            if verdict.frame_time and not is_stopped:
                pallets.add(verdict, start, end)
    history.pallets, history.approximate = pallets.result(), pallets.approximate
    return history


@lru_cache(256)
def _activity(quality: Quality, state: str, strand_stopped: bool) -> Activity:
    # The journal does not show whether a stop went on during a camera fault.
    if strand_stopped and quality != "camera_fault":
        return STOPPED
    if quality == "good":
        return Activity("state", state)
    if quality == "no_model":
        return NO_MODEL
    return Activity("blind", BLIND_CAUSES.get(quality, NO_KEY_FRAME))


class _PalletCollector:
    """Keeps plain arrays, so that a year fits in memory."""

    def __init__(self, normal: str) -> None:
        self.approximate = False
        self._normal = normal
        self._ids: list[str] = []
        self._figures = array("d")
        # Each pallet's index, followed by its values.
        self._zones: dict[int, array[float]] = defaultdict(lambda: array("d"))  # by their number
        self._signals: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, verdict: BriefVerdict, start: float, end: float) -> None:
        index, thickness, peak = len(self._ids), nan, nan
        # Through a fouled or saturated camera, the layer's figures are wrong.
        if (layer := verdict.red_layer) and verdict.quality != "camera_fault":
            thickness, peak, zones = layer.thickness, layer.peak_celsius, layer.zones
            self._zones[len(zones)].extend([index] + [zone["thickness"] for zone in zones])
            self.approximate |= layer.approximate
        for name, value in (verdict.signals or {}).items():
            if isinstance(value, float):
                self._signals[name].extend((index, value))
        is_bad = verdict.quality == "good" and verdict.state != self._normal
        severity = 2 if is_bad else verdict.quality == "unfamiliar"
        self._ids.append(verdict.id)
        self._figures.extend((start, end, severity, verdict.confidence or 0, thickness, peak))

    def result(self) -> Pallets:
        count, most_zones = len(self._ids), max(self._zones, default=0)
        zones = np.full((most_zones, count), nan)
        for number in filter(None, self._zones):  # the config may have changed within the span
            rows = np.reshape(self._zones[number], (-1, number + 1)).T
            nearest = ((np.arange(most_zones) + 0.5) * number / most_zones).astype(int)
            zones[:, rows[0].astype(int)] = rows[1:][nearest]
        signals = {name: np.full(count, nan) for name in self._signals}
        for name, pairs in self._signals.items():
            indices, values = np.reshape(pairs, (-1, 2)).T
            signals[name][indices.astype(int)] = values
        start, end, severity, confidence, thickness, peak = np.reshape(self._figures, (-1, 6)).T
        return Pallets(self._ids, start, end, severity, confidence, thickness, peak, zones, signals)
