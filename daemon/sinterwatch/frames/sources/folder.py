"""Replay a folder of frame files, or follow one that a camera is still writing to."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sinterwatch.errors import InputError
from sinterwatch.frames.files import comes_after, find_frames
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.reader import DEFAULT_FPS, read_frames
from sinterwatch.frames.settings import NO_FRAMES, SourceSettings
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.follow import Follower
from sinterwatch.frames.sources.pace import Pace
from sinterwatch.frames.sources.profile import CameraProfile

BREAK_SECONDS = 5.0  # longer than the gate bridges


class FolderSource:
    """`after` is the last frame that an earlier, interrupted replay dealt with."""

    def __init__(
        self, settings: SourceSettings, after: str | None, follower: Follower | None
    ) -> None:
        self._follower = follower
        self._settings = settings
        self._after = after
        self._profile = CameraProfile(settings)

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        settings, follower = self._settings, self._follower
        default_fps = 0.0 if follower else DEFAULT_FPS
        pace = Pace(default_fps if settings.fps is None else settings.fps)
        clock = ReplayClock(settings.fps)
        for item in follower.frames() if follower else self._replay():
            if not isinstance(item, Gap):
                pace.wait()
            if isinstance(item, Frame):
                own = item.clock or (item.time.timestamp() if follower else 0.0)
                item = self._profile.try_apply(replace(item, clock=clock.advance(own)))
            yield item

    def close(self) -> None:
        """No file stays open between frames."""

    def _replay(self) -> Iterator[Frame | Unreadable]:
        settings = self._settings
        while True:
            paths = find_frames(settings.path)
            if not paths:
                raise InputError(
                    f'{settings.path} {NO_FRAMES}; to wait for frames, set at_end = "follow"'
                )
            last, _, number = (self._after or "").rpartition("#")
            if number.isdecimal() and Path(last) in paths:  # it was inside a sequence
                yield from read_frames(Path(last), settings.unit, settings.fps, int(number))
                self._after = last
            for path in paths:
                if comes_after(path, self._after):
                    yield from read_frames(path, settings.unit, settings.fps)
            self._after = None
            if self._settings.at_end != "loop":
                return


class ReplayClock:
    """Seconds that only go forward: by the frames' own times if they have any, else by a step."""

    def __init__(self, fps: float | None) -> None:
        self._step = 1 / (fps or DEFAULT_FPS)
        self._now = -self._step
        self._own = 0.0
        self._offset = 0.0

    def advance(self, own: float) -> float:
        if own > self._own and self._own:
            self._now = max(own + self._offset, self._now + 0.001)
        else:
            # Going back in time, the next recording begins: it must not look like a fall.
            is_another = 0 < own < self._own - BREAK_SECONDS
            self._now += BREAK_SECONDS if is_another else self._step
            if own != self._own:  # equal times are frames stamped within one second
                self._offset = self._now - own
        self._own = own
        return self._now
