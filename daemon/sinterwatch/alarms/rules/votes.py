"""Pallets vote on each of a camera's conditions, so that one wrong verdict decides nothing."""

from collections import Counter
from datetime import datetime

from sinterwatch.messages.sinter import RedLayer

# A vote is FINE, the name of what is wrong, or None: it takes its turn and counts for neither.
Vote = str | None
Ballot = dict[str, Vote]  # by condition
FINE = ""

Limits = tuple[float, float] | None


def tally(votes: list[Vote], raise_votes: int, clear_votes: int) -> bool | None:
    """True to raise, False to clear, None to leave the alarm as it is."""
    fine = votes.count(FINE)
    if len(votes) - fine - votes.count(None) >= raise_votes:
        return True
    return False if fine >= clear_votes else None


def faults(votes: list[Vote]) -> Counter[str]:
    return Counter(vote for vote in votes if vote)


def judge_layer(layer: RedLayer, thickness: Limits, peak_celsius: Limits) -> str:
    for value, limits, too_low, too_high in (
        (layer.thickness, thickness, "thin", "thick"),
        (layer.peak_celsius, peak_celsius, "cool", "hot"),
    ):
        if limits and not limits[0] <= value <= limits[1]:
            return too_low if value < limits[0] else too_high
    return FINE


class Pool:
    """Turns the many frames that a stream shows of one pallet into one ballot."""

    def __init__(self) -> None:
        self._opened: datetime | None = None
        self._votes: dict[str, Counter[Vote]] = {}

    def add(self, ballot: Ballot, seconds: float, now: datetime) -> Ballot:
        """The commonest votes once `seconds` have passed, and until then none."""
        self._opened = min(self._opened or now, now)
        for condition, vote in ballot.items():
            self._votes.setdefault(condition, Counter())[vote] += 1
        if (now - self._opened).total_seconds() < seconds:
            return {}
        pooled = {condition: _commonest(votes) for condition, votes in self._votes.items()}
        self._opened, self._votes = now, {}
        return pooled


def _commonest(votes: Counter[Vote]) -> Vote:
    # Frames split between several faults still outvote the fine ones.
    wrong = Counter({vote: count for vote, count in votes.items() if vote})
    return (wrong if 2 * wrong.total() > votes.total() else votes).most_common(1)[0][0]
