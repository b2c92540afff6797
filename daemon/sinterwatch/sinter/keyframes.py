"""The gate: once per cycle, the fresh face is the hottest whole face.

New heat starts a search, and the frame that shows most of it across the whole width ends it.
Every limit is a ratio of the site's own pictures, so unit, gain and offset do not matter.
"""

import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.grain import GrainMemory
from sinterwatch.sinter.heat import JUMP_SECONDS, STRETCHES, Heat, HeatMeter
from sinterwatch.sinter.settings import KeyFrameSettings
from sinterwatch.sinter.thumbnail import Thumbnail

GAP_SECONDS = 3.0  # longer than a shutter pause
MIN_WATCHED_SECONDS = 0.5  # a face that was still getting hotter may be only partly bare
SLAB_STRETCHES = 3  # a flame or a loose lump is narrower

# A fall makes this share of the picture's heat new. It also bares a slab by a jump of this share
# of a usual face's heat, or most of a face slowly, as when the dust comes first.
MIN_NEW, MIN_JUMP, MIN_SLOW_RISE = 0.35, 0.3, 0.6
# Early in the cycle, lifting dust does much the same, so a fall must be plainer.
MIN_NEW_EARLY, MIN_JUMP_EARLY = 0.7, 0.5
EARLY_SHARES = 0.5, 0.7  # of the period: the least and the most that is early
MAX_SEARCH_SHARE = 0.8  # of the period, so that the next fall finds no search running
PERIOD_TOLERANCE = 0.25
DOUBT_SECONDS = 3  # for which an untimely fall may prove to be the old face, back from behind steam

EXPECTED_SHARE = 0.5  # of the last face's heat pattern: a stretch with less is taken to be hidden
HIDDEN_FLOOR = 0.1  # keeps one dark stretch from outweighing all the others


class Discharge(NamedTuple):
    frame: Frame
    clarity: float  # 1 if the frame shows every part of the face at its best
    period_seconds: float | None


class _Candidate(NamedTuple):
    frame: Frame
    thumbnail: Thumbnail
    heat: Heat
    face_heat: np.ndarray  # (STRETCHES,)


class _Search:
    """The best frame of one discharge so far."""

    def __init__(self, first: _Candidate, last_pattern: np.ndarray) -> None:
        self.best = first
        self.fell_at = first.frame.clock - JUMP_SECONDS
        self.hottest = first.face_heat  # what each stretch has shown at its best
        self._last_pattern = last_pattern
        self._heat_at_fall = _slab(first.heat.new_peaks)

    def see(self, candidate: _Candidate) -> None:
        self.hottest = np.maximum(self.hottest, candidate.face_heat)
        slab = _slab(candidate.heat.new_peaks)
        if slab > 2 * self._heat_at_fall:  # what began the search was only the opening crack
            self.fell_at, self._heat_at_fall = candidate.frame.clock - JUMP_SECONDS, slab

    def clarity(self, candidate: _Candidate) -> float:
        """The share of its best heat that each stretch shows, in a mean that the worst rule."""
        expected = EXPECTED_SHARE * self._last_pattern * _slab(self.hottest)
        full = np.maximum(self.hottest, expected) + 1e-9
        shares, weights = candidate.face_heat / full, full**2
        return float(weights.sum() / (weights / (shares + HIDDEN_FLOOR)).sum() - HIDDEN_FLOOR)


class Gate:
    def __init__(self, settings: KeyFrameSettings, has_corners: bool) -> None:
        self._settings = settings
        self._has_corners = has_corners
        self._meter: HeatMeter | None = None
        self._grain = GrainMemory()
        self._search: _Search | None = None
        self._periods: deque[float] = deque(maxlen=7)
        self._key_peaks: deque[float] = deque(maxlen=5)
        self._highest_peak = 0.0  # stands in for the key frames' until there is one
        self._last_pattern = np.zeros(STRETCHES)
        self._last_fall: float | None = None
        self._resting_until = -math.inf
        self._early_until: float | None = None

    def see(self, frame: Frame, thumbnail: Thumbnail) -> None:
        """Take in a frame. Those that repeat an earlier one are to be left out."""
        clock, meter = frame.clock, self._meter
        if meter is None or not 0 <= clock - meter.clock <= GAP_SECONDS:
            self.interrupt()
            self._meter = HeatMeter(thumbnail)
            self._resting_until = min(
                self._resting_until, clock + self._settings.min_period_seconds
            )
            self._early_until = clock + self._settings.dust_seconds
            self.forget_last_fall()
            return
        heat = meter.see(thumbnail)
        self._highest_peak = max(self._highest_peak, heat.peak)
        if self._search is not None or self._has_fallen(heat, meter):
            search = self._consider(
                _Candidate(frame, thumbnail, heat, heat.of_face(self._has_corners))
            )
            if self._is_doubtful(search, clock) and self._grain.knows(thumbnail, heat):
                self._search = None
                meter.reset()
        elif heat.new_peaks.mean() < MIN_NEW / 2 * heat.peak:
            self._grain.remember(thumbnail)

    def take(self, clock: float) -> Discharge | None:
        """The discharge whose search has ended by this time, once."""
        search = self._search
        if search is None or search.best.frame.clock <= clock < self._end_of(search):
            return None
        self._search = None
        best, fell_at = search.best, search.fell_at
        period = None if self._last_fall is None else round(fell_at - self._last_fall, 2)
        if period is not None:
            self._periods.append(period)
        self._last_fall = fell_at
        self._resting_until = fell_at + self._settings.min_period_seconds
        self._early_until = fell_at + self._early_seconds()
        self._key_peaks.append(best.heat.peak)
        self._last_pattern = np.minimum(search.hottest / (_slab(search.hottest) + 1e-9), 1)
        self._grain.see_key(best.thumbnail, best.heat)
        if self._meter is not None:
            self._meter.reset()
        return Discharge(best.frame, round(search.clarity(best), 3), period)

    def interrupt(self) -> None:
        """The view is lost, so what comes into view next is no fall."""
        meter, search, self._meter = self._meter, self._search, None
        if meter and search and meter.clock - search.best.frame.clock < MIN_WATCHED_SECONDS:
            self._search = None

    def forget_last_fall(self) -> None:
        """The time to the next fall will be no period: the strand stood, or went unseen."""
        self._last_fall = None

    def forget_usual_heat(self) -> None:
        """No fall is seen any more. Perhaps the faces are much dimmer than they were."""
        self._key_peaks.clear()
        self._highest_peak = 0

    def _has_fallen(self, heat: Heat, meter: HeatMeter) -> bool:
        if meter.clock < self._resting_until:
            meter.reset()
            return False
        usual = statistics.median(self._key_peaks or [self._highest_peak])
        new, jump = heat.new_peaks.mean(), _slab(heat.jumps)
        slow_rise = new > MIN_SLOW_RISE * usual
        if self._early_until is None:
            return bool(new > MIN_NEW * heat.peak and (jump > MIN_JUMP * usual or slow_rise))
        # Just after a start, lifting dust may well bare a face that has had no verdict.
        plain = jump > MIN_JUMP_EARLY * usual or (slow_rise and not self._key_peaks)
        if new > MIN_NEW_EARLY * heat.peak and plain:
            return True
        if meter.clock >= self._early_until:
            self._early_until = None
            meter.reset()
        return False

    def _is_doubtful(self, search: _Search, clock: float) -> bool:
        """Whether the search has just begun, at a time when no fall was due."""
        if clock > search.fell_at + DOUBT_SECONDS:
            return False
        if self._last_fall is None or not self._periods:
            return True
        cycles = (search.fell_at - self._last_fall) / statistics.median(self._periods)
        return abs(cycles - 1) > PERIOD_TOLERANCE

    def _consider(self, candidate: _Candidate) -> _Search:
        settings, clock = self._settings, candidate.frame.clock
        search = self._search = self._search or _Search(candidate, self._last_pattern)
        search.see(candidate)
        # A later frame is too cool to measure, but it still shows how much the dust hid.
        if clock > search.fell_at + max(settings.dust_seconds, settings.search_seconds):
            return search
        clarity = search.clarity(search.best)
        given_up = clarity < settings.min_clarity and clock >= self._end_of(search)
        if given_up or search.clarity(candidate) >= clarity:
            search.best = candidate
        return search

    def _end_of(self, search: _Search) -> float:
        period = statistics.median(self._periods or [math.inf])
        latest = search.fell_at + max(MAX_SEARCH_SHARE * period, self._settings.min_period_seconds)
        return min(search.best.frame.clock + self._settings.search_seconds, latest)

    def _early_seconds(self) -> float:
        if not self._periods:
            return self._settings.dust_seconds
        shortest, longest = np.multiply(EARLY_SHARES, statistics.median(self._periods))
        return float(np.clip(self._settings.dust_seconds, shortest, longest))


def _slab(stretches: np.ndarray) -> float:
    """The value that a slab's width of stretches reaches."""
    return float(np.sort(stretches)[-SLAB_STRETCHES])
