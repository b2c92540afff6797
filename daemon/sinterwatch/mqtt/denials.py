"""Finds the topics at which the broker closes the connection, so that they hold up no others.

MQTT 3.1.1 has no other way to refuse a message. After a lost connection, each topic that was in
flight is a suspect, and its next message goes alone.
"""

import time
from collections import Counter
from collections.abc import Iterable

STRIKES = 2  # one could be chance
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 30, 600  # each new try costs a reconnection


class Denials:
    def __init__(self) -> None:
        self.suspects: set[str] = set()
        self._strikes: Counter[str] = Counter()
        self._paused_until: dict[str, float] = {}

    @property
    def denied(self) -> list[str]:
        return sorted(self._paused_until)

    def is_paused(self, topic: str) -> bool:
        return time.monotonic() < self._paused_until.get(topic, 0)

    def on_lost(self, in_flight: Iterable[str], closed_at: str | None) -> None:
        """`closed_at` is the suspect that went alone just before the connection closed."""
        self.suspects.update(in_flight)
        if closed_at:
            self._strikes[closed_at] += 1
            if (tries := self._strikes[closed_at] - STRIKES) >= 0:
                pause = min(FIRST_PAUSE_SECONDS * 2**tries, MAX_PAUSE_SECONDS)
                self._paused_until[closed_at] = time.monotonic() + pause

    def on_accepted(self, topic: str) -> None:
        self.suspects.discard(topic)
        del self._strikes[topic]
        self._paused_until.pop(topic, None)
