"""The schedule of the simulated strand: each pallet's times and random draws."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sinterwatch.simulator.cake import ACROSS, CENTRE, Cake, random_lane
from sinterwatch.simulator.dust import THICKENING_SECONDS, DustCloud
from sinterwatch.simulator.options import Options

FIRST_FALL = 6.0
MAX_TURN_SHARE = 0.6  # of the period
FULL_LENGTH_PERIOD = 24  # on a faster strand, slabs and dust take less time in proportion
SLIDE_SECONDS = 1.3  # until a slab has left the pallet
FALL_SECONDS = 2.0  # until it is deep in the chute
COOLING_SECONDS = 22
COOLED_SHARE = 0.45  # the hot cake behind the face keeps it from cooling further for a while
BURNOUT_SECONDS = 900
LANE_CHANCE = 0.05
SCRIPTED_LANE = (0.3, 0.2)


class Slab(NamedTuple):
    """A piece of cake that comes away at `start`. Its sides are shares of the bed's width."""

    start: float
    left: float
    right: float


@dataclass(frozen=True)
class Run:
    """The strand's movement by one pallet, from one discharge to the next."""

    start: float
    seconds: float  # without the stops
    stops: tuple[tuple[float, float], ...]

    def progress(self, clock: float) -> float:
        stopped = sum(min(clock, end) - start for start, end in self.stops if start < clock)
        return min(max((clock - self.start - stopped) / self.seconds, 0), 1)

    def clock_at(self, progress: float) -> float:
        clock = self.start + progress * self.seconds
        for start, end in self.stops:
            if start < clock:
                clock += end - start
        return clock


@dataclass(frozen=True)
class Pallet:
    number: int
    run: Run  # which ends as the first slab slides
    turn_share: float  # the last part of the run, in which the pallet turns
    tip_angle: float  # radians, when the first slab slides
    slabs: tuple[Slab, ...]  # in order of time
    dust: tuple[DustCloud, ...]
    cake: Cake  # the face that it lays bare
    break_offsets: tuple[float, ...]  # metres from the pallet's rear edge to that face's corners
    loose_lump: Slab  # comes off that face later, which is no discharge

    @property
    def start(self) -> float:
        return self.slabs[0].start

    @property
    def turn_start(self) -> float:
        return self.run.clock_at(1 - self.turn_share)

    @property
    def gone(self) -> float:
        return self.slabs[-1].start + SLIDE_SECONDS

    def slabs_in_view(self, clock: float) -> list[Slab]:
        return [slab for slab in self.slabs if clock < slab.start + FALL_SECONDS]

    def glow(self, clock: float | np.ndarray, across: np.ndarray = ACROSS) -> np.ndarray:
        """The share of its heat that the fresh face still shows: (*clock.shape, *across.shape).

        Each part cools from when its slab has left. In the crack, it faces cake as hot as itself.
        """
        clocks = np.asarray(clock)[..., None]
        bared = np.empty_like(across, dtype=float)
        for start, left, right in self.slabs:
            bared[(left <= across) & (across < right)] = start + SLIDE_SECONDS
        start, left, right = self.loose_lump
        bared = np.where((left <= across) & (across < right) & (clocks >= start), start, bared)
        age = np.maximum(clocks - bared, 0)
        skin = COOLED_SHARE + (1 - COOLED_SHARE) * np.exp(-age / COOLING_SECONDS)
        return np.asarray(skin * np.exp(-age / BURNOUT_SECONDS), np.float32)


def pallets(options: Options, cakes: Iterator[Cake] | None = None) -> Iterator[Pallet]:
    """The pallets in order, without end. Numbers -1 and 0 fell before the camera started."""
    rng = np.random.default_rng([options.seed, 0])
    burns = itertools.chain([0.0, 0.0], _burns(options, np.random.default_rng([options.seed, 1])))
    lead_in = max(options.period, 20)
    start = FIRST_FALL - 3 * lead_in
    for number, burn in enumerate(burns, start=-1):
        speed_drift = 1 + 0.08 * math.sin(number / 17)
        seconds = options.period * speed_drift * rng.uniform(0.94, 1.06) if number > 1 else lead_in
        stops = [(fault.start, fault.end) for fault in options.faults if fault.kind == "stop"]
        if number > 1 and rng.random() < options.stops:
            halt = start + seconds * rng.uniform(0.2, 1)
            stops.append((halt, halt + rng.uniform(30, 100)))
        run = Run(start, seconds, _merged(stops, start))
        start = run.clock_at(1)

        lane = random_lane(rng) if rng.random() < LANE_CHANCE and not options.states else None
        if options.fault_at("lane", start):
            lane = SCRIPTED_LANE
        cake = Cake(burn, int(rng.integers(2**32)), lane)
        if cakes is not None and number > 0:
            cake = next(cakes)
        yield _random_pallet(rng, options, number, run, cake)


def shutter_pauses(options: Options) -> Iterator[tuple[float, float]]:
    """The start and end of each calibration, through which the camera repeats its last frame."""
    rng = np.random.default_rng([options.seed, 2])
    end = 0.0
    while True:
        start = end + (options.shutter or math.inf) * rng.uniform(0.7, 1.3)
        end = start + rng.uniform(0.5, 2)
        yield start, end


def _random_pallet(
    rng: np.random.Generator, options: Options, number: int, run: Run, cake: Cake
) -> Pallet:
    start, time_scale = run.clock_at(1), min(options.period / FULL_LENGTH_PERIOD, 1)
    late = number > 0 and rng.random() < options.doubles
    count = max(int(rng.integers(1, options.slabs + 1)), 2 if late else 1)
    waits = [0, *rng.uniform(0.2, 1, count - 1)]
    if late:
        waits[-1] = rng.uniform(2, 4)
    starts = (start + time_scale * np.cumsum(waits)).tolist()
    sides = [0, *((np.arange(1, count) + rng.uniform(-0.25, 0.25, count - 1)) / count).tolist(), 1]
    places = rng.permutation(count)
    slabs = tuple(Slab(t, sides[i], sides[i + 1]) for t, i in zip(starts, places, strict=True))

    # Slabs that fall close together raise one cloud. A late slab raises a second, thinner one.
    impacts = [(starts[-2], 1), (starts[-1], 0.5)] if late else [(starts[-1], 1)]
    dust = tuple(
        DustCloud(
            arrival=impact + options.dust_delay * rng.uniform(0.75, 1.25) - THICKENING_SECONDS,
            seconds=time_scale * rng.uniform(3, 10),
            optical_depth=-share * math.log(1 - min(options.dust * rng.uniform(0.7, 1.25), 0.92)),
        )
        for impact, share in impacts
    )
    shift, skew, lean = np.clip(rng.standard_normal(3), -2, 2) * (0.06, 0.03, 0.025)
    offsets = shift + skew * np.array([-1, 1, 1, -1]) + lean * np.array([1, 1, -1, -1])
    turn = min(options.turn * rng.uniform(0.92, 1.08) / run.seconds, MAX_TURN_SHARE)
    tip_angle = math.radians(rng.uniform(22, 30))
    # Most faces are gone before their loose lump comes.
    lump_start, lump_left = start + rng.uniform(7, 127), rng.uniform(0.1, 0.83)
    lump = Slab(lump_start, lump_left, lump_left + 0.06)
    return Pallet(number, run, turn, tip_angle, slabs, dust, cake, tuple(offsets.tolist()), lump)


def _merged(stops: list[tuple[float, float]], since: float) -> tuple[tuple[float, float], ...]:
    """The parts of the stops that lie after `since`, in order and with no overlap."""
    merged = []
    for start, end in sorted(stops):
        if end > since:
            merged.append((max(start, since), end))
            since = end
    return tuple(merged)


def _burns(options: Options, rng: np.random.Generator) -> Iterator[float]:
    for state, count in itertools.cycle(options.states):
        yield from (CENTRE[state] + rng.uniform(-0.12, 0.12) for _ in range(count))
    # With no script the burn wanders slowly, and is drawn back to normal as an operator would.
    burn = 0.0
    while True:
        yield burn
        burn = float(np.clip(0.975 * burn + rng.normal(0, 0.125), -1.45, 1.45))
