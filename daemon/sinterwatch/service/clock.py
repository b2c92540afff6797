"""The wall clock, except that it steps only in `follow`, so that timers can step with it."""

import time
from datetime import UTC, datetime


class Clock:
    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.monotonic() + self._offset, UTC)

    def follow(self) -> float:
        """Catch up with the wall clock, and return the step in seconds."""
        before, self._offset = self._offset, time.time() - time.monotonic()
        return self._offset - before
