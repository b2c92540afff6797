"""Whether a followed folder's file shows the strand as it is now."""

import math

MAX_AGE_SECONDS = 120  # two of the longest usual pallets
JITTER_SECONDS = 15  # from a file's date until it is noticed
# Files that keep arriving with one delay are new, and their clock or time zone is wrong.
STEADY_FILES, STEADY_SECONDS = 3, 60


class FileAge:
    """Times are Unix seconds. `dated` is on the camera's clock, and the others on ours."""

    def __init__(self) -> None:
        self._clock_error = 0.0
        self._newest_age, self._newest_at = math.inf, 0.0
        self._delay, self._steady_since, self._steady_files = math.inf, 0.0, 0

    def learn(self, dated: float, arrived: float) -> None:
        if abs(arrived - dated - self._delay) > JITTER_SECONDS:
            self._delay, self._steady_since, self._steady_files = arrived - dated, arrived, 0
        self._steady_files += 1
        if self._steady_files >= STEADY_FILES and arrived - self._steady_since >= STEADY_SECONDS:
            self._clock_error = self._delay

    def is_old(self, dated: float, now: float) -> bool:
        """A file is also old once a newer one has been taken."""
        age = min(now - dated, now - dated - self._clock_error, key=abs)
        # `abs`, so that a step back of our clock does not make every later file old.
        newest_age = self._newest_age + abs(now - self._newest_at)
        if abs(age) > MAX_AGE_SECONDS or age > newest_age + JITTER_SECONDS:
            return True
        self._newest_age, self._newest_at = min(max(age, 0), newest_age), now
        return False
