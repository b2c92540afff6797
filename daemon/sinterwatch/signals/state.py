"""One camera's signals now. It has no clock: `now` is seconds on a steady one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sinterwatch.messages.inputs import Reading
from sinterwatch.messages.sinter import SignalValue, StrandSignal
from sinterwatch.signals.settings import (
    BED_HEIGHT,
    RUNNING,
    SPEED,
    STALE_SECONDS,
    Signal,
    SignalSettings,
)
from sinterwatch.signals.values import in_millimetres

GRACE_SECONDS = 5  # a signal that is unknown for less than this is not lost


@dataclass(frozen=True)
class SignalState:
    value: SignalValue | None = None
    problem: str | None = None  # why it is unknown
    unit: str | None = None
    sampled: datetime | None = None  # of a laboratory result
    is_laboratory: bool = False
    lost: bool = False  # unknown for long enough to alarm


@dataclass
class _Entry:
    signal: Signal
    lost_at: float
    expires: float
    last: Reading | None = None  # the last with a value
    problem: str | None = None
    heard: bool = False
    arrived_stale: bool = False

    def is_news(self, reading: Reading, wall_time: datetime) -> bool:
        last = self.last
        if last and self.signal.settings.is_laboratory and last.time and reading.time:
            # A sample that is dated in the future by mistake must not hide all later ones.
            return reading.time >= last.time or last.time > wall_time
        # What the broker delivers again is no younger for it.
        return not (last and reading.repeated and reading.value == last.value)

    def state(self, now: float) -> SignalState:
        last, unit, is_laboratory = self.last, self.signal.unit, self.signal.settings.is_laboratory
        if last and not self.problem and now < self.expires:
            return SignalState(last.value, None, unit, last.time, is_laboratory)
        problem = self.problem or self._why_stale()
        return SignalState(None, problem, unit, None, is_laboratory, now >= self.lost_at)

    def _why_stale(self) -> str:
        limit = f"{self.signal.settings.valid_seconds:g} s"
        if self.arrived_stale:
            return (
                f"the value was over {limit} old on arrival: check the sender's clock and time zone"
            )
        return f"no new value for {limit}" if self.last else "no value has arrived"


class CameraSignals:
    def __init__(self, camera: str, settings: Mapping[str, SignalSettings], now: float) -> None:
        self._entries = {}
        for name, each in settings.items():
            never_stale = each.valid_seconds == math.inf and not each.is_laboratory
            wait = STALE_SECONDS if never_stale else each.valid_seconds
            self._entries[name] = _Entry(Signal(camera, name, each), now + wait, now + wait)
        self._strand_topic: dict[str, Reading] = {}

    def on_reading(self, reading: Reading, now: float, wall_time: datetime) -> None:
        entry = self._entries[reading.name]
        entry.heard, entry.problem = True, reading.problem
        if reading.problem:
            entry.lost_at = min(entry.lost_at, now + GRACE_SECONDS)
            return
        if reading.value is not None and entry.is_news(reading, wall_time):
            age = max((wall_time - reading.time).total_seconds(), 0) if reading.time else 0
            entry.last, entry.expires = reading, now - age + entry.signal.settings.valid_seconds
            entry.arrived_stale = entry.expires <= now and not reading.repeated
        entry.lost_at = entry.expires

    def on_strand_topic(self, readings: Sequence[Reading], *, only_changes: bool = False) -> None:
        """Its word holds until the next, and gives way to a configured signal of the same name."""
        kept = self._strand_topic if only_changes else {}
        new = {each.name: each for each in readings if each.name not in self._entries}
        self._strand_topic = kept | new

    def states(self, now: float) -> dict[str, SignalState]:
        return {
            name: SignalState(each.value, each.problem, lost=bool(each.problem))
            for name, each in self._strand_topic.items()
        } | {name: entry.state(now) for name, entry in self._entries.items()}

    def values(self, now: float) -> dict[str, SignalValue | None]:
        """For a verdict. A laboratory result is left out, since it describes earlier pallets."""
        return {name: s.value for name, s in self.states(now).items() if not s.is_laboratory}

    def strand(self, now: float) -> StrandSignal | None:
        """None where the plant does not say whether the strand runs."""
        values = self.values(now)
        running, speed = values.get(RUNNING), values.get(SPEED)
        if not isinstance(speed, float):
            return None if running is None else StrandSignal(running=bool(running))
        return StrandSignal(running=running is not False and speed > 0, speed=speed)

    def bed_height_mm(self, now: float) -> float | None:
        entry = self._entries.get(BED_HEIGHT)
        height = entry.state(now).value if entry else None
        return in_millimetres(entry.signal, height) if entry and isinstance(height, float) else None

    def awaited(self, now: float) -> set[str]:
        """Those that have had no time to come since the start."""
        return {
            name
            for name, entry in self._entries.items()
            if not entry.heard and now < entry.lost_at < math.inf
        }
