"""The gate: once per cycle, the fresh face is the hottest whole face.

New heat starts a search, and the frame that shows most of it across the whole width is the key
frame. Every limit is a ratio of the site's own pictures, so unit, gain and offset do not matter.
"""

import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.grain import GrainMemory
from sinterwatch.sinter.heat import STRETCHES, Heat, HeatMeter, slab_level
from sinterwatch.sinter.search import FaceSearch, FaceView
from sinterwatch.sinter.settings import KeyFrameSettings
from sinterwatch.sinter.thumbnail import MARGIN_ROWS, ROWS, Thumbnail

GAP_SECONDS = 3.0  # longer than a shutter pause
MIN_WATCHED_SECONDS = 0.5  # a face that was still getting hotter may be only partly bare
# Without corners, the face is taken to fill a quarter of the picture's height.
FACE_ROWS, FACE_ROWS_WITHOUT_CORNERS = ROWS - MARGIN_ROWS, ROWS // 4

# A fall makes this share of the picture's heat new. It also bares a slab by a jump of this share
# of a usual face's heat, or most of a face slowly, as when the dust comes first.
MIN_NEW, MIN_JUMP, MIN_SLOW_RISE = 0.35, 0.3, 0.6
# Early in the cycle, lifting dust does much the same, so a fall must be plainer.
MIN_NEW_EARLY, MIN_JUMP_EARLY = 0.7, 0.5

EARLY_SHARES = 0.5, 0.7  # of the period: the least and the most that is early
MAX_SEARCH_SHARE = 0.8  # of the period, so that the next fall finds no search running
PERIOD_TOLERANCE = 0.25
DOUBT_SECONDS = 3  # for which an untimely fall may prove to be the old face, back from behind steam


class KeyFrame(NamedTuple):
    frame: Frame
    clarity: float  # 1 if the frame shows every part of the face at its best
    period_seconds: float | None


class Gate:
    def __init__(self, settings: KeyFrameSettings, has_corners: bool) -> None:
        self._settings = settings
        self._face_rows = FACE_ROWS if has_corners else FACE_ROWS_WITHOUT_CORNERS
        # In the top third of the face no red layer lies, but the opening crack glows.
        self._first_row = FACE_ROWS // 3 if has_corners else 0
        self._meter: HeatMeter | None = None
        self._grain = GrainMemory()
        self._search: FaceSearch | None = None
        self._found: KeyFrame | None = None
        self._periods: deque[float] = deque(maxlen=7)
        self._key_peaks: deque[float] = deque(maxlen=5)
        self._highest_peak = 0.0  # stands in for the key frames' until there is one
        self._last_pattern = np.zeros(STRETCHES)
        self._last_fall: float | None = None
        self._resting_until = -math.inf
        self._early_until: float | None = None

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def see(self, frame: Frame, thumbnail: Thumbnail) -> None:
        """Take in a frame. Those that repeat an earlier one are to be left out."""
        meter = self._meter
        if meter is None or not 0 <= frame.clock - meter.clock <= GAP_SECONDS:
            self._restart(thumbnail)
            return
        heat = meter.see(thumbnail)
        self._highest_peak = max(self._highest_peak, heat.peak)
        if self._search is None and not self._has_fallen(heat, meter):
            if heat.new_peaks.mean() < MIN_NEW / 2 * heat.peak:
                self._grain.remember(thumbnail)
            return
        # Further from the red layer than half a face, grate bars and lumps glow.
        view = FaceView(frame, thumbnail, heat, heat.of_face(self._face_rows // 2))
        search = self._search = self._search or self._new_search(view)
        search.see(view)
        if self._is_doubtful(search, frame.clock) and self._grain.knows(thumbnail, heat):
            self._search = None
            meter.reset()

    def take(self, clock: float) -> KeyFrame | None:
        """The key frame whose search has ended by this time, once."""
        if self._search and clock >= self._search.ends_at:
            self._end_search(self._search)
        found, self._found = self._found, None
        return found

    def interrupt(self) -> None:
        """The view is lost. The search ends, and what comes into view next is no fall."""
        meter, search = self._meter, self._search
        if meter and search and meter.clock - search.best.frame.clock >= MIN_WATCHED_SECONDS:
            self._end_search(search)
        self._meter = self._search = self._last_fall = None

    def forget_last_fall(self) -> None:
        """The time to the next fall will be no period: the strand stood."""
        self._last_fall = None

    def forget_usual_heat(self) -> None:
        """No fall is seen any more. Perhaps the faces are much dimmer than they were."""
        self._key_peaks.clear()
        self._highest_peak = 0

    def _restart(self, first: Thumbnail) -> None:
        self.interrupt()
        self._meter = HeatMeter(first, self._first_row)
        if self._resting_until > first.clock + self._settings.min_period_seconds:  # a new clock
            self._resting_until, self._early_until = -math.inf, None

    def _has_fallen(self, heat: Heat, meter: HeatMeter) -> bool:
        if meter.clock < self._resting_until:
            meter.reset()
            return False
        usual = statistics.median(self._key_peaks or [self._highest_peak])
        new, jump = float(heat.new_peaks.mean()), slab_level(heat.jumps)
        if self._early_until is None:
            rose = jump > MIN_JUMP * usual or new > MIN_SLOW_RISE * usual
            return rose and new > MIN_NEW * heat.peak
        if jump > MIN_JUMP_EARLY * usual and new > MIN_NEW_EARLY * heat.peak:
            return True
        if meter.clock >= self._early_until:  # the dust is gone, and the heat that it hid is old
            self._early_until = None
            meter.reset()
        return False

    def _is_doubtful(self, search: FaceSearch, clock: float) -> bool:
        """Whether the search has just begun, at a time when no fall was due."""
        if clock > search.fell_at + DOUBT_SECONDS:
            return False
        if self._last_fall is None or not self._periods:
            return True
        cycles = (search.fell_at - self._last_fall) / statistics.median(self._periods)
        return abs(cycles - 1) > PERIOD_TOLERANCE

    def _new_search(self, first: FaceView) -> FaceSearch:
        settings = self._settings
        period = statistics.median(self._periods or [settings.dust_seconds / EARLY_SHARES[1]])
        max_seconds = max(MAX_SEARCH_SHARE * period, settings.min_period_seconds)
        return FaceSearch(first, settings, self._last_pattern, max_seconds)

    def _end_search(self, search: FaceSearch) -> None:
        best, fell_at = search.best, search.fell_at
        period = None if self._last_fall is None else round(fell_at - self._last_fall, 2)
        if period is not None:
            self._periods.append(period)
        self._search, self._last_fall = None, fell_at
        self._found = KeyFrame(best.frame, round(search.clarity(best), 3), period)
        self._resting_until = fell_at + self._settings.min_period_seconds
        self._early_until = fell_at + self._early_seconds()
        self._key_peaks.append(best.heat.peak)
        self._last_pattern = search.pattern
        self._grain.see_key(best.thumbnail, best.heat)
        if self._meter is not None:
            self._meter.reset()

    def _early_seconds(self) -> float:
        if not self._periods:
            return self._settings.dust_seconds
        shortest, longest = np.multiply(EARLY_SHARES, statistics.median(self._periods))
        return float(np.clip(self._settings.dust_seconds, shortest, longest))
