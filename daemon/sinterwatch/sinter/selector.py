"""Watches one camera's frames, and passes on those that deserve a verdict."""

import math
from dataclasses import dataclass

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Health
from sinterwatch.sinter.health import (
    HEALTHY,
    SATURATED,
    STARTING,
    HealthMonitor,
    is_still_saturated,
)
from sinterwatch.sinter.keyframes import Gate, KeyFrame
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.thumbnail import Thumbnail
from sinterwatch.sinter.tracking import locate_face


@dataclass(frozen=True, slots=True)
class SelectedFrame:
    frame: Frame
    health: Health
    period_seconds: float | None  # since the discharge before, where both were seen
    clarity: float | None = None  # of a key frame
    pallets: int = 0  # that the selector has seen so far
    files_passed: tuple[int, ...] = ()  # of a followed folder: they are done with this verdict


class FrameSelector:
    """Time is `frame.clock` alone, so a replay selects the same frames at any pace."""

    def __init__(self, settings: WatchSettings, *, every_frame: bool, replay_folder: bool) -> None:
        self.health = STARTING
        self.strand_stopped = False
        self._settings = settings
        self._every_frame = every_frame
        self._each_is_a_pallet = every_frame and replay_folder
        self._gate = Gate(settings.key_frames, has_corners=settings.face.corners is not None)
        self.monitor = HealthMonitor(settings.health)
        self._period: float | None = None
        self._pallets = 0

    @property
    def is_searching(self) -> bool:
        """Whether a pallet has fallen whose key frame is not yet chosen."""
        return self._gate.is_searching

    def see(self, frame: Frame) -> SelectedFrame | None:
        if self._each_is_a_pallet:
            return self._see_still(frame)
        thumbnail = Thumbnail.with_margin(frame, self._settings.face)
        is_live = self.monitor.see(frame, thumbnail, self.strand_stopped)
        if self.health.condition == "obscured":
            self._gate.interrupt()
        if is_live:
            self._gate.see(frame, thumbnail)
        if self.strand_stopped or self.health.condition == "no_discharge":
            self._gate.forget_last_fall()
        key = self._conclude(self._gate.take(frame.clock))
        if self._every_frame:
            return SelectedFrame(frame, self.health, self._period, None, self._pallets)
        return key

    def flush(self) -> SelectedFrame | None:
        """At the end of a replay: the discharge whose clearest face was still being sought."""
        self._gate.interrupt()
        return None if self._every_frame else self._conclude(self._gate.take(math.inf))

    def _conclude(self, key: KeyFrame | None) -> SelectedFrame | None:
        if key is not None:
            frame, clarity, self._period = key
            face = Thumbnail.of(frame, locate_face(frame, self._settings.face))
            if self.monitor.see_key(frame, face, clarity >= self._settings.key_frames.min_clarity):
                self._pallets += 1
            else:
                key = None
        before, self.health = self.health, self.monitor.health
        if self.health.condition == "no_discharge" != before.condition:
            self._gate.forget_usual_heat()
        if key is None:
            return None
        return SelectedFrame(key.frame, self.health, self._period, key.clarity, self._pallets)

    def _see_still(self, frame: Frame) -> SelectedFrame:
        """Only a followed folder's new files come in order. Any other is judged by itself."""
        thumbnail = Thumbnail.of(frame, self._settings.face)
        if frame.followed and not frame.followed.is_old:
            self._pallets += self.monitor.see_still(frame, thumbnail, self.strand_stopped)
            self.health = self.monitor.health
        else:
            self._pallets += not frame.followed
            clipped = is_still_saturated(frame, thumbnail, self._settings.health)
            self.health = SATURATED if clipped else HEALTHY
        return SelectedFrame(frame, self.health, None, None, self._pallets)
