"""The gate that makes one discharge of a pallet's falls, and picks its clearest face."""

import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.falls import FallDetector
from sinterwatch.sinter.settings import KeyFrameSettings
from sinterwatch.sinter.thumbnail import Thumbnail

GAP_SECONDS = 3.0  # longer than a shutter pause
MOST_BACKDATING = 1.5  # so that some of the search is left, however long the picture stood
STILL_SECONDS = 0.3
MOTION_PENALTY = 10
REST_SHARE = 0.4  # of the usual period: under a half, so that one missed fall cannot become a habit


class Discharge(NamedTuple):
    frame: Frame
    glimpse: Thumbnail
    period_seconds: float | None


@dataclass
class _Search:
    until: float
    clarity: float
    best: Discharge


class Gate:
    def __init__(self, settings: KeyFrameSettings) -> None:
        self._settings = settings
        self._detector: FallDetector | None = None
        self._search: _Search | None = None
        self._periods: deque[float] = deque(maxlen=7)
        self._last_fall: float | None = None
        self._resting_until = -math.inf

    def see(self, frame: Frame, glimpse: Thumbnail) -> None:
        """Take in a frame. Those that are frozen, or show nothing, are to be left out."""
        detector = self._detector
        if detector is None or not 0 <= glimpse.clock - detector.clock <= GAP_SECONDS:
            self._detector = FallDetector(self._settings.dust_seconds, glimpse)
            self._resting_until = min(self._resting_until, glimpse.clock + self._rest_seconds())
            self.forget_last_fall()
            return
        # Behind a shutter pause, the fall may be as old as the picture before.
        previous = max(detector.clock, glimpse.clock - MOST_BACKDATING)
        if detector.see(glimpse) and self._search is None and previous >= self._resting_until:
            best = Discharge(frame, glimpse, self._count_fall(previous))
            self._search = _Search(previous + self._settings.search_seconds, 0, best)
        if search := self._search:
            # Dust takes contrast away. Tumbling cake adds some, but it moves.
            motion = detector.motion(STILL_SECONDS) / glimpse.contrast
            clarity = glimpse.contrast / (1 + MOTION_PENALTY * motion)
            if clarity > search.clarity:
                search.clarity = clarity
                search.best = search.best._replace(frame=frame, glimpse=glimpse)

    def take(self, clock: float) -> Discharge | None:
        """The discharge whose search has ended by this time, once."""
        search = self._search
        if search is None or 0 < search.until - clock <= self._settings.search_seconds:
            return None
        self._search = None
        if self._detector is not None:
            self._detector.fresh_contrast = search.best.glimpse.contrast
        return search.best

    def forget_last_fall(self) -> None:
        """The time to the next fall will be no period: the strand stood, or went unseen."""
        self._last_fall = None

    def _count_fall(self, clock: float) -> float | None:
        period = None if self._last_fall is None else round(clock - self._last_fall, 2)
        if period is not None:
            self._periods.append(period)
        self._last_fall = clock
        self._resting_until = clock + self._rest_seconds()
        return period

    def _rest_seconds(self) -> float:
        usual = REST_SHARE * statistics.median(self._periods or [0])
        return max(self._settings.min_period_seconds, min(usual, self._settings.dust_seconds))
