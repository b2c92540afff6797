"""Replay a folder of frame files, or follow one that a camera is still writing to."""

from collections.abc import Iterator
from dataclasses import replace

from sinterwatch.errors import InputError
from sinterwatch.frames.files import comes_after, find_frames, try_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.follow import Follower
from sinterwatch.frames.sources.pace import Pace
from sinterwatch.frames.sources.profile import CameraProfile

DEFAULT_FPS = 9.0


class FolderSource:
    """`after` is the last file that an earlier, interrupted replay dealt with."""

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
        clock = _ReplayClock(1 / (settings.fps or DEFAULT_FPS))
        for item in follower.frames() if follower else self._replay():
            if not isinstance(item, Gap):
                pace.wait()
            if isinstance(item, Frame):
                own = item.clock or (item.time.timestamp() if follower else 0.0)
                item = replace(self._profile.apply(item), clock=clock.advance(own))
            yield item

    def close(self) -> None:
        """No file stays open between frames."""

    def _replay(self) -> Iterator[Frame | Unreadable]:
        while True:
            paths = find_frames(self._settings.path)
            if not paths:
                raise InputError(
                    f'{self._settings.path} holds no frames; to wait, set at_end = "follow"'
                )
            yield from (try_frame(path) for path in paths if comes_after(path, self._after))
            self._after = None
            if self._settings.at_end != "loop":
                return


class _ReplayClock:
    """Seconds that only go forward: by the frames' own times if they have any, else by a step."""

    def __init__(self, step: float) -> None:
        self._step = step
        self._now = -step
        self._own = 0.0
        self._offset = 0.0

    def advance(self, own: float) -> float:
        if own > self._own and self._own:
            self._now = max(own + self._offset, self._now + 0.001)
        else:
            self._now += self._step
            if own != self._own:  # equal times are frames stamped within one second
                self._offset = self._now - own
        self._own = own
        return self._now
