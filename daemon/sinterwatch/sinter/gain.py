"""Tells whether a video's gain is automatic, in which case its colours stand for no temperature.

A face cools and dust passes, so on a fixed span the hottest spot rises and falls. Automatic gain
keeps it at the top of the palette, and the coldest spot at the bottom, with little cut off.
"""

from collections import deque

import numpy as np

from sinterwatch.frames.frame import Frame

MIN_SECONDS, MAX_SECONDS = 15, 120  # one sample is taken per second
SAMPLE_ROWS = 72
MIN_CHANGE = 6  # levels; a colour bar, a logo or a border changes by less
BOTTOM, TOP, CUT_OFF = 20, 225, 250  # levels
MAX_CUT_OFF_SHARE = 0.02
SHARES_TO_CLEAR_AND_RAISE = 0.6, 0.85  # of the samples, that use the whole palette


class GainMonitor:
    def __init__(self) -> None:
        self.is_automatic = False
        self._samples: deque[np.ndarray] = deque(maxlen=MAX_SECONDS)
        self._second: int | None = None
        self._unjudged = 0

    def see(self, frame: Frame) -> None:
        """Its pixels are a palette's levels."""
        if int(frame.clock) == self._second:
            return
        self._second = int(frame.clock)
        step = max(len(frame.pixels) // SAMPLE_ROWS, 1)
        sample = frame.pixels[::step, ::step].flatten()
        if self._samples and len(sample) != len(self._samples[0]):
            self._samples.clear()
        self._samples.append(sample)
        self._unjudged += 1
        if self._unjudged >= MIN_SECONDS:
            self._unjudged = 0
            self._judge(np.array(self._samples))

    def _judge(self, samples: np.ndarray) -> None:
        scene = samples[:, np.ptp(samples, axis=0) >= MIN_CHANGE]
        if scene.size < samples.size / 10:  # a still picture shows nothing either way
            return
        at_top, cut_off = ((scene >= level).mean(axis=1) for level in (TOP, CUT_OFF))
        whole = (at_top > 0) & (cut_off <= MAX_CUT_OFF_SHARE) & (scene.min(axis=1) <= BOTTOM)
        to_clear, to_raise = SHARES_TO_CLEAR_AND_RAISE
        self.is_automatic = bool(whole.mean() >= (to_clear if self.is_automatic else to_raise))
