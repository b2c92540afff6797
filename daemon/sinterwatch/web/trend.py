"""A camera's last hours, laid out for drawing. Across is in slices, and down is 0 to 100."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import groupby

import numpy as np

from sinterwatch.journal.history import MAX_IN_SLICE, History, Sample, Slice
from sinterwatch.messages.sinter import UNKNOWN

SLICES = 180
SAMPLES_PER_SLICE = 3
MAX_SIGNALS = 4
# Name -> seconds in all, and between ticks.
SPANS = {
    "15 min": (900, 180),
    "1 h": (3600, 600),
    "8 h": (8 * 3600, 3600),
    "24 h": (24 * 3600, 3 * 3600),
    "7 d": (7 * 86400, 86400),
}
HOLD_SECONDS = 120  # a verdict is drawn until the next, but no longer than this
PALLET_SECONDS = 20  # the shortest usual one
MIN_BAR_HEIGHT = 15  # one pallet in a hundred must still be seen
ZONE_STEP, MAX_ZONE_STEPS = 3, 3  # per cent of the bed for each shade, and shades to either side


@dataclass(frozen=True)
class Curve:
    low: float
    high: float
    path: str


@dataclass(frozen=True)
class Zone:
    """Its red layer against the mean across the width, in per cent of the bed."""

    excess: float  # over the whole span
    shades: dict[int, str]  # steps thicker, or thinner if negative -> bars


@dataclass(frozen=True)
class Trend:
    span: str
    start: float
    seconds: float
    lanes: dict[str, str]  # state -> bars as tall as its share of each slice
    origins: dict[str, str]  # likewise, where the frames came from
    thickness: Curve | None  # per cent of the bed
    peak: Curve | None
    zones: list[Zone]
    signals: dict[str, Curve]  # the first few that are numbers
    ticks: list[tuple[float, datetime]]  # per cent across
    slices: int = SLICES


class _Timeline:
    """How long each verdict stood. Times are in seconds from the trend's start."""

    def __init__(self, slices: list[Slice], width: float, now: float) -> None:
        self._width = width
        self._starts = np.array([time for each in slices for time in _times(each, width)], float)
        self.states = np.array([state for each in slices for state in each.states], str)
        self.measured = np.array([flag for each in slices for flag in each.measured], bool)
        starting = np.array([flag for each in slices for flag in each.starting], bool)
        following = np.append(self._starts[1:], now)[: len(starting)]
        # A state that is followed by a start is the last that is known of a daemon that died.
        hold = np.where(np.roll(starting, -1) & (following != now), 1, HOLD_SECONDS)
        self._lengths = np.clip(following - self._starts, 0, hold)
        first = self._starts[0] if slices else now
        self._edges = np.clip(np.arange(SLICES + 1) * width, first, max(first, now))

    def share(self, chosen: np.ndarray) -> np.ndarray:
        """Of each slice, for which the chosen verdicts stood. NaN before the first verdict."""
        if not len(self._starts):
            return np.full(SLICES, np.nan)
        stood = np.cumsum(self._lengths * chosen)
        times = np.column_stack([self._starts, self._starts + self._lengths]).ravel()
        totals = np.column_stack([stood - self._lengths * chosen, stood]).ravel()
        with np.errstate(invalid="ignore"):
            shares = np.diff(np.interp(self._edges, times, totals)) / np.diff(self._edges)
        return np.asarray(shares.round(6))

    def bars(self, shares: np.ndarray) -> str:
        tall = 100 if self._width <= PALLET_SECONDS else np.maximum(MIN_BAR_HEIGHT, 100 * shares)
        return _bars(np.where(shares > 0, tall, 0))


def build_trend(
    history: History,
    camera: str,
    classes: Sequence[str],
    span: str | None,
    now: datetime,
    zone: tzinfo,
) -> Trend:
    if span not in SPANS:
        recorded = now.timestamp() - (history.first_time(camera) or now.timestamp())
        span = next((name for name in ("15 min", "1 h") if SPANS[name][0] >= recorded), "8 h")
    seconds, tick_seconds = SPANS[span]
    width = seconds / SLICES
    # Edges stay put as time passes, so the curve slides rather than shimmers.
    start = math.ceil(now.timestamp() / width) * width - seconds
    slices = history.trend(camera, start, width, SLICES)
    samples = history.samples(camera, start, width / SAMPLES_PER_SLICE, SLICES * SAMPLES_PER_SLICE)

    line = _Timeline(slices, width, now.timestamp() - start)
    seen = sorted({state for each in slices for state in each.states} - {UNKNOWN})
    shares = {state: line.share(line.states == state) for state in (*classes, *seen)}
    shares[UNKNOWN] = 1 - line.share(line.states != UNKNOWN)  # silence too
    heard, measured = line.share(line.states != "") > 0, line.share(line.measured) > 0
    burn = np.full((SLICES, 2), np.nan)
    for each in slices:
        burn[each.number] = each.thickness, each.peak_celsius
    return Trend(
        span=span,
        start=start,
        seconds=seconds,
        lanes={state: line.bars(share) for state, share in shares.items()},
        origins=_origins(samples, heard),
        thickness=_curve(_held(100 * burn[:, 0], measured), 0, 60, step=20),
        peak=_curve(_held(burn[:, 1], measured), 600, 1200, step=200),
        zones=_zones(samples, measured),
        signals=_signals(samples, heard),
        ticks=[
            (100 * (time.timestamp() - start) / seconds, time)
            for time in _ticks(start, seconds, tick_seconds, zone)
        ],
    )


def _times(verdicts: Slice, width: float) -> Sequence[float]:
    """Where only a slice's first verdicts were read, they stand for all of it."""
    if len(verdicts.times) < MAX_IN_SLICE:
        return verdicts.times
    return [(verdicts.number + n / MAX_IN_SLICE) * width for n in range(MAX_IN_SLICE)]


def _ticks(start: float, seconds: int, between: int, zone: tzinfo) -> Iterator[datetime]:
    """Round times on the plant's clock, which may change its offset within the span."""
    end = round(start + seconds)
    offsets = [datetime.fromtimestamp(each, zone).utcoffset() for each in (start, end)]
    firsts = [
        start + -(start + (each or timedelta()).total_seconds()) % between for each in offsets
    ]
    for stamp in sorted({each for first in firsts for each in range(round(first), end, between)}):
        time = datetime.fromtimestamp(stamp, zone)
        if (time.hour * 3600 + time.minute * 60) % between == 0:
            yield time


def _origins(samples: list[Sample | None], heard: np.ndarray) -> dict[str, str]:
    def bars(origin: str) -> str:
        shares = _mean_by_slice([each and each.origin == origin for each in samples])
        return _bars(100 * (_held(shares, heard) > 0))

    return {origin: bars(origin) for origin in sorted({each.origin for each in samples if each})}


def _zones(samples: list[Sample | None], measured: np.ndarray) -> list[Zone]:
    profiles = [
        [zone["thickness"] for zone in each.zones or ()] if each else [] for each in samples
    ]
    count = next((len(each) for each in reversed(profiles) if each), 0)  # the config may change it
    if count < 2:
        return []
    table = np.array([each if len(each) == count else [np.nan] * count for each in profiles])
    zones = []
    for excess in (100 * (table - table.mean(axis=1, keepdims=True))).T:
        steps = np.round(_held(_mean_by_slice(excess), measured) / ZONE_STEP)
        steps = steps.clip(-MAX_ZONE_STEPS, MAX_ZONE_STEPS)
        shades = {int(step): _bars(100 * (steps == step)) for step in set(steps[~np.isnan(steps)])}
        zones.append(Zone(float(np.nanmean(excess)), shades))
    return zones


def _signals(samples: list[Sample | None], heard: np.ndarray) -> dict[str, Curve]:
    readings = [(each and each.signals) or {} for each in samples]
    has_verdict = ~np.isnan(_mean_by_slice([each and 1 for each in samples]))
    curves: dict[str, Curve | None] = {}
    for name in dict.fromkeys(name for each in reversed(readings) for name in each):
        values = (each.get(name) for each in readings)
        means = _mean_by_slice([value if isinstance(value, float) else None for value in values])
        if len(curves) < MAX_SIGNALS and not np.isnan(means).all():
            low, high = np.nanmin(means), np.nanmax(means)
            step = 10.0 ** math.floor(math.log10(max(high - low, abs(high) / 100) or 1))
            low = math.floor(low / step) * step
            curves[name] = _curve(_held(means, heard, has_verdict), low, low + step, step)
    return {name: curve for name, curve in curves.items() if curve}


def _mean_by_slice(values: Sequence[float | None] | np.ndarray) -> np.ndarray:
    grouped = np.array(values, float).reshape(SLICES, SAMPLES_PER_SLICE)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(grouped, axis=1) / np.isfinite(grouped).sum(axis=1))


def _held(values: np.ndarray, drawn: np.ndarray, renewed: np.ndarray | None = None) -> np.ndarray:
    """Each value carried on until it is renewed, and NaN in the slices that are not drawn."""
    renewed = ~np.isnan(values) if renewed is None else renewed
    latest = np.maximum.accumulate(np.where(renewed, np.arange(SLICES), 0))
    return np.where(drawn | renewed, values[latest], np.nan)


def _bars(heights: np.ndarray) -> str:
    bars, left = [], 0
    for tall, run in groupby(heights.astype(int).tolist()):
        right = left + len(list(run))
        if tall:
            bars.append(f"M{left} 100V{100 - tall}H{right}V100z")
        left = right
    return "".join(bars)


def _curve(values: np.ndarray, low: float, high: float, step: float) -> Curve | None:
    """The axis grows by whole steps to hold every value."""
    if np.isnan(values).all():
        return None
    low = min(low, math.floor(np.nanmin(values) / step) * step)
    high = max(high, math.ceil(np.nanmax(values) / step) * step)
    path, left, pen = [], 0, "M"
    for down, run in groupby(
        f"{100 * (high - each) / (high - low):.1f}" for each in values.tolist()
    ):
        right = left + len(list(run))
        if down != "nan":
            path.append(f"{pen}{left} {down}H{right}")
        left, pen = right, "M" if down == "nan" else "L"
    return Curve(low, high, "".join(path))
