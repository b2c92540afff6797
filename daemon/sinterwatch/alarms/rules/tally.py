"""One condition's count of votes, so that no single wrong verdict decides an alarm."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from sinterwatch.alarms.rules.votes import FINE, Vote


class Quorum(NamedTuple):
    window: int
    to_raise: int
    to_clear: int


@dataclass
class Tally:
    votes: list[str] = field(default_factory=list)  # the window's, oldest first
    unexplained: list[bool] = field(default_factory=list)  # bad, though no graver condition was
    cusum: float = 0.0  # cumulative sum of the weighted votes, from 0 to `to_raise`

    @property
    def faults(self) -> Counter[str]:
        return Counter(vote for vote in self.votes if vote)

    def add(self, vote: Vote, quorum: Quorum, *, explained: bool = False) -> None:
        window, to_raise, _ = quorum
        self.votes = [*self.votes, vote.fault][-window:]
        self.unexplained = [*self.unexplained, bool(vote.fault) and not explained][-window:]
        # At equal weights the sum grows with `to_raise` bad pallets per window, and not with fewer.
        step = 1 if vote.fault else -to_raise / (window - to_raise + 1)
        self.cusum = min(max(self.cusum + step * vote.weight, 0), to_raise)

    def by_count(self, quorum: Quorum) -> bool | None:
        """True to raise, False to clear, None to leave the alarm as it is."""
        fine = self.votes.count(FINE)
        if len(self.votes) - fine >= quorum.to_raise:
            return True
        return False if fine >= quorum.to_clear else None

    def by_weight(self, quorum: Quorum) -> bool | None:
        if self.cusum >= quorum.to_raise:
            return True
        return False if not self.cusum and self.votes.count(FINE) >= quorum.to_clear else None
