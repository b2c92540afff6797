"""The search for one discharge's clearest frame."""

from typing import NamedTuple

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.heat import JUMP_SECONDS, Heat, slab_level
from sinterwatch.sinter.settings import KeyFrameSettings
from sinterwatch.sinter.thumbnail import Thumbnail

EXPECTED_SHARE = 0.5  # of the last face's pattern: a stretch with less is taken to be hidden
HIDDEN_FLOOR = 0.1  # keeps one dark stretch from outweighing all the others
TINY = 1e-9


class FaceView(NamedTuple):
    frame: Frame
    thumbnail: Thumbnail
    heat: Heat
    face_heat: np.ndarray  # (STRETCHES,)


class FaceSearch:
    def __init__(
        self,
        first: FaceView,
        settings: KeyFrameSettings,
        last_pattern: np.ndarray,
        max_seconds: float,
    ) -> None:
        self.best = first
        self.fell_at = first.frame.clock - JUMP_SECONDS
        self._settings = settings
        self._last_pattern = last_pattern
        self._max_seconds = max_seconds
        self._hottest = first.face_heat  # what each stretch has shown at its best
        self._level_at_fall = slab_level(first.heat.new_peaks)

    @property
    def ends_at(self) -> float:
        waited = self.best.frame.clock + self._settings.search_seconds
        return min(waited, self.fell_at + self._max_seconds)

    @property
    def pattern(self) -> np.ndarray:
        """(STRETCHES,) the face's heat across the width, from 0 to 1."""
        return np.minimum(self._hottest / (slab_level(self._hottest) + TINY), 1)

    def see(self, view: FaceView) -> None:
        settings, clock = self._settings, view.frame.clock
        self._hottest = np.maximum(self._hottest, view.face_heat)
        level = slab_level(view.heat.new_peaks)
        if level > 2 * self._level_at_fall:  # what began the search was only a first glimmer
            self.fell_at, self._level_at_fall = clock - JUMP_SECONDS, level
        # A later frame is too cool to measure, but it still shows how much the dust hid.
        if clock > self.fell_at + max(settings.dust_seconds, settings.search_seconds):
            return
        clarity = self.clarity(self.best)
        # Rather than end on a frame that cannot be used, go on looking.
        given_up = clarity < settings.min_clarity and clock >= self.ends_at
        if given_up or self.clarity(view) >= clarity:
            self.best = view

    def clarity(self, view: FaceView) -> float:
        """The share of its best heat that each stretch shows, in a harmonic mean."""
        expected = EXPECTED_SHARE * self._last_pattern * slab_level(self._hottest)
        full = np.maximum(self._hottest, expected) + TINY
        shares, weights = view.face_heat / full, full**2
        return float(weights.sum() / (weights / (shares + HIDDEN_FLOOR)).sum() - HIDDEN_FLOOR)
