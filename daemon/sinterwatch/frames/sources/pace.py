"""The pace of a replay or a simulation."""

import time

MOST_CATCHING_UP = 0.25  # seconds; after a longer hold-up it goes on from now, and does not rush


class Pace:
    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due: float | None = None

    def wait(self) -> None:
        now = time.monotonic()
        due = now if self._due is None else max(self._due, now - MOST_CATCHING_UP)
        if due > now:
            time.sleep(due - now)
        self._due = due + self._interval
