"""The pace of a replay or a simulation."""

import time

MAX_CATCH_UP_SECONDS = 0.25  # after a longer delay it goes on from now, and does not rush


class Pace:
    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due: float | None = None

    def wait(self) -> None:
        now = time.monotonic()
        due = now if self._due is None else max(self._due, now - MAX_CATCH_UP_SECONDS)
        if due > now:
            time.sleep(due - now)
        self._due = due + self._interval
