"""What one pallet says about each of a camera's conditions."""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sinterwatch.messages.sinter import BurnFront, RedLayer, Verdict

FINE = ""
MAX_WEIGHT = 1.6  # votes, however sure a pallet is
MIN_PROBABILITY = 0.005
MIN_FRONT_LOG_ODDS = 1  # under this, the front alone does not tell two classes apart
UNTRAINED_DEVIATIONS = 7  # from normal to a burn on a side where training had no class
# Neither dirt nor a moved camera makes a layer this thick.
SURELY_THICK = 0.45

Limits = tuple[float, float] | None


class Vote(NamedTuple):
    fault: str  # what is wrong, or FINE
    weight: float = 1.0


def state_vote(verdict: Verdict, normal: str, vote_probability: float) -> Vote | None:
    """The class that the network and the burn front point to, weighted by its log odds.

    Each of the two checks the other: a dirty window misleads the network and not the front, and
    the network knows classes that the front cannot see.
    """
    front = _front_scores(verdict.burn_front, normal)
    front_alone = verdict.quality != "good" or (verdict.burn_front and verdict.burn_front.dim)
    if front_alone:
        scores = front
    elif not verdict.probabilities or normal not in verdict.probabilities:
        return Vote(FINE if verdict.state == normal else verdict.state)
    else:
        scores = {c: math.log(max(p, MIN_PROBABILITY)) for c, p in verdict.probabilities.items()}
        if scores.keys() <= front.keys():
            # The mean and not the sum, since both come from one picture.
            scores = {name: (score + front[name]) / 2 for name, score in scores.items()}
    if not scores:
        thick = verdict.red_layer and verdict.red_layer.thickness > SURELY_THICK
        return Vote("under") if thick and verdict.likeliest not in (None, normal) else None

    fault = max((name for name in scores if name != normal), key=scores.__getitem__)
    log_odds = scores[fault] - scores[normal]
    if front_alone and abs(log_odds) < MIN_FRONT_LOG_ODDS:
        return None
    weight = abs(log_odds) / math.log(vote_probability / (1 - vote_probability))
    return Vote(fault if log_odds > 0 else FINE, min(weight, MAX_WEIGHT))


def _front_scores(front: BurnFront | None, normal: str) -> dict[str, float]:
    """Each class's log likelihood, less a constant."""
    if front is None or normal not in front.deviations:
        return {}
    deviations, from_normal = dict(front.deviations), front.deviations[normal]
    for name, side in (("under", 1), ("over", -1)):
        if not any(side * (from_normal - each) > 1 for each in front.deviations.values()):
            deviations.setdefault(name, from_normal - side * UNTRAINED_DEVIATIONS)
    return {name: -(deviation**2) / 2 for name, deviation in deviations.items()}


def layer_vote(layer: RedLayer, thickness: Limits, peak_celsius: Limits) -> Vote:
    for value, limits, too_low, too_high in (
        (layer.thickness, thickness, "thin", "thick"),
        (layer.peak_celsius, peak_celsius, "cool", "hot"),
    ):
        if limits and not limits[0] <= value <= limits[1]:
            return Vote(too_low if value < limits[0] else too_high)
    return Vote(FINE)


class FrameVotes:
    """Turns the many frames that a stream shows of one pallet into one vote per condition."""

    def __init__(self) -> None:
        self._opened: datetime | None = None
        self._faults: dict[str, Counter[str]] = {}

    def add(self, votes: Mapping[str, Vote], seconds: float, now: datetime) -> dict[str, Vote]:
        """The commonest votes once `seconds` have passed, and until then none."""
        self._opened = min(self._opened or now, now)
        for condition, vote in votes.items():
            self._faults.setdefault(condition, Counter())[vote.fault] += 1
        if (now - self._opened).total_seconds() < seconds:
            return {}
        commonest = {condition: _commonest(each) for condition, each in self._faults.items()}
        self._opened, self._faults = now, {}
        return commonest


def _commonest(counts: Counter[str]) -> Vote:
    # Frames split between several faults still outvote the fine ones.
    faults = Counter({fault: count for fault, count in counts.items() if fault})
    return Vote((faults if 2 * faults.total() > counts.total() else counts).most_common(1)[0][0])
