"""The strand's alarm over simulated weeks of 40 s pallets, beside a plain count of 5 in 7.

The burn is one number: normal within 0.5 of 0, under-sintered below that and over-sintered above.
It drifts, and leaves the normal range in excursions. The model sees it with an error that lasts
several pallets. `vote_probability` is tuned on some seeds, and measured on others.
Then real models take frames of bad burns and of camera problems to their alarms.
"""

from collections import deque
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import fmean

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

from sinterwatch.alarms.settings import CameraAlarmSettings
from tests.support.alarms import PALLET_SECONDS, START, ControlRoom, camera, verdict
from tools.benchmarks import _bad_burns
from tools.benchmarks._common import show

WEEK = 7 * 86_400 // PALLET_SECONDS
EDGE = 0.5
GRACE = 7  # pallets after an excursion in which an alarm is late, not false
STATES = ("under", "normal", "over")
CANDIDATES = (0.72, 0.74, 0.76, 0.78, 0.8, 0.82)
TUNING_SEEDS, MEASURING_SEEDS = range(10), range(1000, 1030)
SITES = range(401, 407)


@dataclass(frozen=True)
class Conditions:
    error: float = 0.24  # in the burn that the model sees: 5 in 7 gives about 5 false alarms a day
    persistence: float = 0.7  # that error's correlation from one pallet to the next
    boldness: float = 1  # the model's log odds over the true ones
    longest_ramp: int = 8  # pallets that an excursion takes to develop


@dataclass(frozen=True)
class Week:
    probabilities: np.ndarray  # (pallets, STATES)
    excursions: list[range]


@dataclass
class Score:
    weeks: int = 0
    false: int = 0
    repeated: int = 0  # raised again within one excursion
    caught: list[bool] = field(default_factory=list)
    delays: list[int] = field(default_factory=list)  # pallets, counting the first bad one

    def add(self, raised: list[int], excursions: list[range]) -> None:
        self.weeks += 1
        self.false += len(raised)
        for span in excursions:
            inside = [pallet for pallet in raised if span.start <= pallet < span.stop + GRACE]
            self.false -= len(inside)
            self.repeated += len(inside[1:])
            self.caught.append(bool(inside) and inside[0] in span)
            if self.caught[-1]:
                self.delays.append(inside[0] - span.start + 1)

    def __str__(self) -> str:
        return (
            f"{self.false / self.weeks / 7:.2f} false a day, {self.repeated} repeated, "
            f"{fmean(self.caught):.1%} caught, after {fmean(self.delays):.2f} pallets"
        )


def simulate_week(seed: int, conditions: Conditions) -> Week:
    rng = np.random.default_rng(seed)

    def drift(persistence: float, deviation: float) -> np.ndarray:
        steps = rng.normal(0, deviation * np.sqrt(1 - persistence**2), WEEK)
        return lfilter([1], [1, -persistence], steps)

    burn, excursions = EDGE * np.tanh(drift(0.97, 0.15) / EDGE), []
    start = int(rng.integers(60, 300))
    while start < WEEK - 100:
        steps = rng.integers(1, conditions.longest_ramp + 1)
        ramp = np.arange(1, steps) / steps
        shape = np.r_[ramp, np.ones(rng.integers(10, 60)), ramp[::-1]]
        stretch = burn[start : start + len(shape)]
        stretch += shape * (rng.choice([-1, 1]) * rng.uniform(0.7, 1.3) - stretch)
        bad = start + np.flatnonzero(abs(stretch) > EDGE)
        excursions.append(range(bad[0], bad[-1] + 1))
        start += len(shape) + int(rng.integers(60, 300))

    seen = burn + drift(conditions.persistence, conditions.error) + drift(0, 0.1)
    # The logistic curve with this slope is the nearest to the error's normal distribution.
    slope = conditions.boldness * 1.7 / np.hypot(conditions.error, 0.1)
    log_odds = slope * np.column_stack([-seen - EDGE, np.zeros(WEEK), seen - EDGE])
    return Week(softmax(log_odds, axis=1), excursions)


def raised_by_the_daemon(week: Week, **settings) -> list[int]:
    system, raised = ControlRoom(camera(**settings)).system, []
    verdicts = [verdict(letter) for letter in "u.o"]
    for pallet, row in enumerate(week.probabilities.tolist()):
        probabilities = {"probabilities": dict(zip(STATES, row, strict=True))}
        said = verdicts[row.index(max(row))].model_copy(update=probabilities)
        transitions = system.on_verdict(said, START + timedelta(seconds=PALLET_SECONDS * pallet))
        raised += [pallet for each in transitions if each.event == "raised"]
    return raised


def raised_by_five_in_seven(week: Week) -> list[int]:
    latest, active, raised = deque(maxlen=7), False, []
    for pallet, state in enumerate(week.probabilities.argmax(axis=1).tolist()):
        latest.append(STATES[state] != "normal")
        if not active and latest.count(True) >= 5:
            raised.append(pallet)
        active = latest.count(True) >= 5 or (active and latest.count(False) < 5)
    return raised


def compare(seeds: range, conditions: Conditions, **settings) -> tuple[Score, Score]:
    """The daemon's score, and that of 5 in 7 on the same weeks."""
    ours, plain = Score(), Score()
    for seed in seeds:
        week = simulate_week(seed, conditions)
        ours.add(raised_by_the_daemon(week, **settings), week.excursions)
        plain.add(raised_by_five_in_seven(week), week.excursions)
    return ours, plain


def tune(seeds: range) -> float:
    """The fewest false alarms that come no later than by 5 in 7, with a little to spare."""
    false_alarms = {}
    for probability in CANDIDATES:
        ours, plain = compare(seeds, Conditions(), vote_probability=probability)
        print(f"  {probability}: {ours}", flush=True)
        if fmean(ours.delays) <= fmean(plain.delays) - 0.1:
            false_alarms[probability] = ours.false
    print(f"  5 in 7: {plain}")
    return min(false_alarms, key=false_alarms.__getitem__)


def run(quick: bool) -> None:
    seeds = MEASURING_SEEDS[: 3 if quick else None]
    if not quick:
        print(f"Tuning on {len(TUNING_SEEDS)} weeks:")
        best, shipped = tune(TUNING_SEEDS), CameraAlarmSettings().vote_probability
        show("best vote_probability", str(best), str(shipped), best == shipped)

    ours, plain = compare(seeds, Conditions())
    print(f"On {len(seeds)} other weeks, with {len(ours.caught)} excursions:")
    print(f"  weighted sum: {ours}\n  5 in 7: {plain}")
    share, caught = ours.false / plain.false, fmean(ours.caught)
    later = fmean(ours.delays) - fmean(plain.delays)
    show("false alarms, as a share of 5 in 7's", f"{share:.2f}", "at most 0.5", share <= 0.5)
    show("pallets later than 5 in 7", f"{later:+.2f}", "none", later <= 0)
    show("excursions caught while they last", f"{caught:.1%}", "97%", caught >= 0.97)
    for name, conditions in {
        "excursions start at once": Conditions(longest_ramp=1),
        "errors last twice as long": Conditions(persistence=0.85),
        "errors are independent": Conditions(persistence=0),
        "the model is twice too sure": Conditions(boldness=2),
        "the model is half as sure as it should be": Conditions(boldness=0.5),
    }.items():
        ours, plain = compare(seeds[: len(seeds) // 3], conditions)
        print(f"If {name}:\n  weighted sum: {ours}\n  5 in 7: {plain}", flush=True)
    _bad_burns.report(SITES[: 1 if quick else None])
