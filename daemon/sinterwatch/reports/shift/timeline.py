"""A strand's history on one time axis. Across is in columns, and down is 0 to 100."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from sinterwatch.journal.spans import Span
from sinterwatch.reports.shift.correlation import Correlation, means
from sinterwatch.reports.shift.strand import Pallets

COLUMNS = 240
MAX_TICKS = 8
TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)


@dataclass(frozen=True)
class TimelineCurve:
    name: str
    unit: str
    path: str  # empty if it has no value in the span
    low: float = 0
    high: float = 0
    mean: float = 0
    dots: bool = False
    correlation: Correlation | None = None


class Timeline:
    def __init__(self, span: Span) -> None:
        self._start, self._end = span.start, span.end
        self._edges = np.linspace(span.start, span.end, COLUMNS + 1)

    def across(self, time: float) -> float:
        return COLUMNS * (time - self._start) / (self._end - self._start)

    def ticks(self, zone: tzinfo) -> list[tuple[float, str]]:
        """Round local times, each with how many per cent across it is."""
        needed = (self._end - self._start) / 60 / MAX_TICKS
        minutes = next((m for m in TICK_MINUTES if m >= needed), 1440 * math.ceil(needed / 1440))
        first = datetime.fromtimestamp(self._start, zone)
        time, ticks = first.replace(hour=0, minute=0, second=0, microsecond=0), []
        while time.timestamp() <= self._end:
            if time.timestamp() >= self._start:
                label = f"{time:%H:%M}" if time.hour or time.minute else f"{time.day} {time:%b}"
                ticks.append((100 * self.across(time.timestamp()) / COLUMNS, label))
            time += timedelta(minutes=minutes)
        return ticks

    def stacked(self, layers: Iterable[Sequence[Sequence[float]]]) -> list[str]:
        """For each list of periods, bars as tall as its share of each column, on those before."""
        paths, bottom = [], np.full(COLUMNS, 100.0)
        for periods in layers:
            lengths = np.diff(periods).ravel()
            totals = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()]).ravel()
            elapsed = np.interp(self._edges, np.ravel(periods), totals)
            top = bottom - 100 * np.diff(elapsed) / np.diff(self._edges)
            bars = np.flatnonzero(bottom - top > 1e-3)
            paths.append(
                "".join(f"M{x} {bottom[x]:.1f}V{top[x]:.1f}h1V{bottom[x]:.1f}z" for x in bars)
            )
            bottom = top
        return paths

    def columns(self, pallets: Pallets, values: np.ndarray) -> np.ndarray:
        """Each column's mean. One between two pallets has the pallet that stood then."""
        columns = np.searchsorted(self._edges, pallets.start, side="right") - 1
        result = means(columns, values, COLUMNS)
        middles = (self._edges[:-1] + self._edges[1:]) / 2
        standing = np.searchsorted(pallets.start, middles) - 1
        between = np.isnan(result) & (middles < np.append(pallets.end, -np.inf)[standing])
        result[between] = values[standing[between]]
        return result

    def line(
        self, name: str, unit: str, pallets: Pallets, values: np.ndarray, r: Correlation | None
    ) -> TimelineCurve:
        if np.isnan(values).all():
            return TimelineCurve(name, unit, "")
        columns = self.columns(pallets, values)
        down = _down(columns)
        path = "".join(
            f"{'L' if x and np.isfinite(down[x - 1]) else 'M'}{x + 0.5} {down[x]:.0f}h0"
            for x in np.flatnonzero(np.isfinite(down))
        )
        low, high, mean = np.nanmin(columns), np.nanmax(columns), float(np.nanmean(values))
        return TimelineCurve(name, unit, path, low, high, mean, correlation=r)

    def dots(
        self, name: str, unit: str, points: Sequence[tuple[float, float]], r: Correlation
    ) -> TimelineCurve:
        """`points` are times and values."""
        points = [point for point in points if self._start <= point[0] < self._end]
        if not points:
            return TimelineCurve(name, unit, "")
        times, values = np.transpose(points)
        places = zip(map(self.across, times), _down(values), strict=True)
        path = "".join(f"M{x:.1f} {y:.0f}h0" for x, y in places)
        return TimelineCurve(name, unit, path, values.min(), values.max(), values.mean(), True, r)


def _down(values: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(values), np.nanmax(values)
    if math.isclose(low, high):
        return 0 * values + 50
    return 88 - 76 * (values - low) / (high - low)
