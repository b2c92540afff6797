"""A camera's last hours, laid out for drawing. Across is in slices, and down is 0 to 100."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from sinterwatch.journal.history import History, Slice
from sinterwatch.messages.sinter import UNKNOWN

SLICES = 180
LINKS = 30
# Name -> seconds in all, and between ticks.
SPANS = {
    "15 min": (900, 180),
    "1 h": (3600, 600),
    "8 h": (8 * 3600, 3600),
    "24 h": (24 * 3600, 3 * 3600),
    "7 d": (7 * 86400, 86400),
}
# A verdict is drawn until the next, but no longer than this: silence must show as a gap.
HOLD_SECONDS = 120
MAX_SIGNALS = 4
MIN_BAR_HEIGHT = 15  # one pallet in a hundred must still be seen


@dataclass(frozen=True)
class Curve:
    low: float
    high: float
    path: str


@dataclass(frozen=True)
class Trend:
    span: str
    lanes: dict[str, str]  # state -> bars as tall as its share of each slice
    thickness: Curve | None  # per cent of the bed
    peak: Curve | None
    signals: dict[str, Curve]  # the first few that are numbers
    ticks: list[tuple[float, datetime]]  # per cent across
    stretch_ends: list[float]  # for links into the history
    slices: int = SLICES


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
    ends = _drawn_until(slices, start, width)

    seen = sorted({state for each in slices for state in each.states} - {UNKNOWN})
    offset = now.astimezone(zone).utcoffset()
    first_tick = start + -(start + (offset.total_seconds() if offset else 0)) % tick_seconds
    thickness = [None if each.thickness is None else 100 * each.thickness for each in slices]
    return Trend(
        span=span,
        lanes={state: _bars(slices, ends, state) for state in (*classes, *seen, UNKNOWN)},
        thickness=_curve(slices, ends, thickness, 0, 60, step=20),
        peak=_curve(slices, ends, [each.peak_celsius for each in slices], 600, 1200, step=200),
        signals=_signal_curves(slices, ends),
        ticks=[
            (100 * (time - start) / seconds, datetime.fromtimestamp(time, UTC))
            for time in range(round(first_tick), round(start + seconds), tick_seconds)
        ],
        stretch_ends=[start + seconds * (n + 1) / LINKS for n in range(LINKS)],
    )


def _drawn_until(slices: list[Slice], start: float, width: float) -> list[int]:
    following = [each.index for each in slices[1:]] + [SLICES]
    return [
        min(limit, max(each.index + 1, round((each.last_time + HOLD_SECONDS - start) / width)))
        for each, limit in zip(slices, following, strict=False)
    ]


def _bars(slices: list[Slice], ends: list[int], state: str) -> str:
    bars = []
    for each, end in zip(slices, ends, strict=True):
        if count := each.states[state]:
            tall = max(MIN_BAR_HEIGHT, 100 * count // each.states.total())
            bars.append(f"M{each.index} 100V{100 - tall}H{end}V100z")
    return "".join(bars)


def _signal_curves(slices: list[Slice], ends: list[int]) -> dict[str, Curve]:
    rows = [
        {name: value for name, value in (each.signals or {}).items() if isinstance(value, float)}
        for each in slices
    ]
    curves = {}
    for name in list(dict.fromkeys(name for row in reversed(rows) for name in row))[:MAX_SIGNALS]:
        known = [row[name] for row in rows if name in row]
        low, high = min(known), max(known)
        step = 10 ** math.floor(math.log10(max(high - low, abs(high) / 100, 1e-6)))
        low = math.floor(low / step) * step
        if curve := _curve(slices, ends, [row.get(name) for row in rows], low, low + step, step):
            curves[name] = curve
    return curves


def _curve(
    slices: list[Slice],
    ends: list[int],
    values: list[float | None],
    low: float,
    high: float,
    step: float,
) -> Curve | None:
    """The axis grows by whole steps to hold every value."""
    known = [value for value in values if value is not None]
    if not known:
        return None
    low = min(low, math.floor(min(known) / step) * step)
    high = max(high, math.ceil(max(known) / step) * step)
    path, pen_at = [], None
    for each, end, value in zip(slices, ends, values, strict=True):
        if value is not None:
            down = 100 * (high - value) / (high - low)
            path.append(f"{'L' if pen_at == each.index else 'M'}{each.index} {down:.1f}H{end}")
            pen_at = end
    return Curve(low, high, "".join(path))
