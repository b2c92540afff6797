"""Watches one camera's frames, and passes on those that deserve a verdict."""

import math
from dataclasses import dataclass

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.health import HEALTHY, SATURATED, STARTING, HealthMonitor, is_saturated
from sinterwatch.sinter.keyframes import Discharge, Gate
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.thumbnail import Thumbnail


@dataclass(frozen=True, slots=True)
class SelectedFrame:
    frame: Frame
    health: Health
    period_seconds: float | None  # since the discharge before, where both were seen


class FrameSelector:
    """Time is `frame.clock` alone, so a replay gives the same sightings at any pace."""

    def __init__(self, settings: WatchSettings, *, every_frame: bool, replay_folder: bool) -> None:
        self.health = STARTING
        self.strand_stopped = False
        self._settings = settings
        self._every_frame = every_frame
        self._each_is_a_pallet = every_frame and replay_folder
        self._gate = Gate(settings.key_frames)
        self._checkup = HealthMonitor(settings.health)
        self._period: float | None = None

    def see(self, frame: Frame) -> SelectedFrame | None:
        if self._each_is_a_pallet:
            self.health = SATURATED if self._is_clipped(frame) else HEALTHY
            return SelectedFrame(frame, self.health, None)
        glimpse = Thumbnail.of(frame, self._settings.face)
        if self._checkup.see(frame, glimpse, self.strand_stopped):
            self._gate.see(frame, glimpse)
        if self.strand_stopped or self.health.condition == "no_discharge":
            self._gate.forget_last_fall()
        key = self._conclude(self._gate.take(frame.clock))
        return SelectedFrame(frame, self.health, self._period) if self._every_frame else key

    def flush(self) -> SelectedFrame | None:
        """At the end of a replay: the discharge whose clearest face was still being sought."""
        return None if self._every_frame else self._conclude(self._gate.take(math.inf))

    def _conclude(self, discharge: Discharge | None) -> SelectedFrame | None:
        if discharge is not None:
            self._checkup.see_key(discharge.frame, discharge.glimpse)
            self._period = discharge.period_seconds
        self.health = self._checkup.health
        return discharge and SelectedFrame(discharge.frame, self.health, self._period)

    def _is_clipped(self, frame: Frame) -> bool:
        if frame.pixels.dtype == np.uint8:  # a stored picture may be drawn on white
            return False
        return is_saturated(frame, Thumbnail.of(frame, self._settings.face), self._settings.health)
