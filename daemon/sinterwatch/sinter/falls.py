"""Whether cake has just fallen.

A fall shows in two ways: the face gains contrast, and its grain is replaced by another. Either
is enough, since a dull face after a hot one gains nothing. Dust does neither: it dims the grain
that is there, and gives back less contrast than it took. Every limit is a ratio of the site's own
pictures, so unit, gain and offset do not matter, and it rises with the site's noise and shaking.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from sinterwatch.sinter.thumbnail import COLUMNS, ROWS, Thumbnail

FALL_SECONDS = 1.0  # each frame is compared with the one this long before
BLOCK = 8  # cells a side, over which dust is taken to be even
LOCAL_STRETCHES = 4  # of the 12 across the width: a lump and its edges may touch so many

LEAST_GAIN = 0.12
LEAST_RENEWAL = 0.25
LEAST_RENEWAL_IN_DUST = 0.6  # wisps are a grain of their own
AS_FRESH = 0.97  # a face that was behind dust has cooled by more
SAME_GRAIN = 0.1
GAIN_OVER_USUAL = 4
NEW_GRAIN_OVER_NOISE = 2
USUAL_SECONDS, NOISE_SECONDS = 60, 5
SETTLED_SECONDS = 3
SETTLED = (0.92, 1.01)  # contrast, against that of a second before
TINY = 1e-12


class _Moment(NamedTuple):
    clock: float
    thumbnail: np.ndarray
    grain: np.ndarray
    variances: np.ndarray  # of each stretch across the width


class _Change(NamedTuple):
    gain: float  # of contrast, as a share
    renewal: float  # the share of the grain that is new
    new_grain: float  # the same as a power, which noise adds to however dim the face is


class FallDetector:
    """Follows one unbroken run of pictures."""

    def __init__(self, dust_seconds: float, first: Thumbnail) -> None:
        self.fresh_contrast: float | None = None  # of the last key frame
        self._dust_seconds = dust_seconds
        self._started = first.clock
        self._moments = deque([_moment(first)])  # from FALL_SECONDS ago until now
        self._contrasts = deque([(first.clock, first.contrast)])  # from before any dust until now
        self._changes: deque[_Change] = deque(maxlen=USUAL_SECONDS)  # one a second
        self._usual = _Change(math.inf, 1, math.inf)  # nothing counts until the site is known
        self._falls_renew_grain = False

    @property
    def clock(self) -> float:
        return self._moments[-1].clock

    def see(self, glimpse: Thumbnail) -> bool:
        now = _moment(glimpse)
        while len(self._moments) > 1 and self._moments[1].clock <= now.clock - FALL_SECONDS:
            self._moments.popleft()
        before = self._moments[0]
        change = _compare(before, now)
        renewed = self._is_renewed(change, before.clock)
        fell = renewed or self._is_brighter(change, glimpse, before.clock)
        self._falls_renew_grain |= renewed

        if not self._changes or int(now.clock) != int(self.clock):
            self._learn(change)
        self._moments.append(now)
        self._contrasts.append((now.clock, glimpse.contrast))
        while self._contrasts[0][0] < before.clock - self._dust_seconds:
            self._contrasts.popleft()
        return fell

    def motion(self, seconds: float) -> float:
        """How much the latest picture changed within that time, in its own unit."""
        now = self._moments[-1]
        earlier = (past for past in reversed(self._moments) if past.clock <= now.clock - seconds)
        change = now.thumbnail - next(earlier, self._moments[0]).thumbnail
        return float(change.std())

    def _learn(self, change: _Change) -> None:
        self._changes.append(change)
        changes = np.abs(self._changes)
        # The lower third, since at a dusty site the quiet moments may be the fewer.
        gain, renewal, _ = np.quantile(changes, 1 / 3, axis=0).tolist()
        self._usual = _Change(gain, renewal, float(np.median(changes[-NOISE_SECONDS:, 2])))

    def _is_renewed(self, change: _Change, since: float) -> bool:
        usual = self._usual
        if change.new_grain <= NEW_GRAIN_OVER_NOISE * usual.new_grain:
            return False
        least = LEAST_RENEWAL if self._had_settled(since) else LEAST_RENEWAL_IN_DUST
        return change.renewal > usual.renewal + least * (1 - usual.renewal)

    def _is_brighter(self, change: _Change, now: Thumbnail, since: float) -> bool:
        if change.gain < max(LEAST_GAIN, GAIN_OVER_USUAL * self._usual.gain):
            return False
        if self._falls_renew_grain and change.renewal < SAME_GRAIN:
            return False  # the same face, through a wiped window or at another exposure
        if now.clock - self._started < self._dust_seconds and not self._had_settled(since):
            return False  # the run may have begun in dust, which is now lifting
        before_dust = max(contrast for clock, contrast in self._contrasts if clock <= since)
        fresh = AS_FRESH * (self.fresh_contrast or before_dust)
        return now.contrast > min((1 + LEAST_GAIN) * before_dust, fresh)

    def _had_settled(self, clock: float) -> bool:
        """Whether the face was only cooling, slowly. Dust comes, goes and billows."""
        if clock - self._started < SETTLED_SECONDS:
            return False
        each_second = clock + np.arange(-SETTLED_SECONDS, 1)
        contrasts = np.interp(each_second, *np.transpose(self._contrasts))
        ratios = contrasts[1:] / contrasts[:-1]
        return bool(SETTLED[0] < ratios.min() and ratios.max() < SETTLED[1])


def _moment(glimpse: Thumbnail) -> _Moment:
    thumbnail = glimpse.cells
    # Grain is fine detail along the width. Every face has layers, so detail down it says little.
    smoothed = cv2.blur(thumbnail, (1, 3))
    grain = cv2.subtract(smoothed, cv2.blur(smoothed, (7, 1)))
    variances = _block_means(np.square(thumbnail - thumbnail.mean())).mean(axis=0)
    return _Moment(glimpse.clock, thumbnail, grain, variances)


def _compare(old: _Moment, new: _Moment) -> _Change:
    widespread = _widespread(new.variances - old.variances)
    ratio = new.variances[widespread].sum() / (old.variances[widespread].sum() + TINY)

    # What is left of the new grain when the old one is dimmed or brightened to fit each block.
    power = _block_means(new.grain * new.grain)
    shared = np.maximum(_block_means(old.grain * new.grain), 0)
    unexplained = (power - shared**2 / (_block_means(old.grain * old.grain) + TINY)).sum(axis=0)
    widespread = _widespread(unexplained)
    new_grain = float(unexplained[widespread].sum())
    renewal = new_grain / float(power[:, widespread].sum() + TINY)
    return _Change(math.sqrt(ratio) - 1, renewal, new_grain)


def _widespread(change: np.ndarray) -> np.ndarray:
    return np.argsort(change)[:-LOCAL_STRETCHES]


def _block_means(cells: np.ndarray) -> np.ndarray:
    blocks = COLUMNS // BLOCK, ROWS // BLOCK
    return cv2.resize(cells, blocks, interpolation=cv2.INTER_AREA).astype(float)
