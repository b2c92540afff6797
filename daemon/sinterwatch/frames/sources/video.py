"""Replay a video file."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count

import cv2

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.limits import check_size
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.ffmpeg import next_picture, open_video
from sinterwatch.frames.sources.pace import Pace
from sinterwatch.frames.sources.profile import CameraProfile
from sinterwatch.tables.times import find_time

_READ_SECONDS = 30
_USUAL_FPS = 25.0


class VideoSource:
    """A frame's path is `FILE#NUMBER`. `after` is the last that an interrupted replay gave."""

    def __init__(self, settings: SourceSettings, after: str | None = None) -> None:
        self._settings = settings
        self._profile = CameraProfile(settings)
        self._played = int(after.rpartition("#")[2]) if after else 0
        self._video = self._open()
        self._rate = self._video.get(cv2.CAP_PROP_FPS)
        if not 0 < self._rate < 1000:
            self._rate = _USUAL_FPS
        self.length = int(self._video.get(cv2.CAP_PROP_FRAME_COUNT))
        # With no time in its name, a recording ended when its file was last written.
        ended = datetime.fromtimestamp(settings.path.stat().st_mtime, UTC)
        duration = timedelta(seconds=max(self.length, 0) / self._rate)
        self._start = find_time(settings.path.stem) or ended - duration

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        settings = self._settings
        pace = Pace(self._rate if settings.fps is None else settings.fps)
        earlier_laps = 0.0
        while True:
            seconds = -1 / self._rate
            for number in count(1):
                if (picture := next_picture(self._video)) is None:
                    break
                stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                seconds = stamp if stamp > seconds else seconds + 1 / self._rate
                if number <= self._played:
                    yield Gap()
                    continue
                pace.wait()
                time = self._start + timedelta(seconds=seconds)
                path = f"{settings.path}#{number}"
                frame = Frame(picture, "colour", time, earlier_laps + seconds, path=path)
                yield (item := self._profile.try_apply(frame))
                if isinstance(item, Unreadable):  # every other frame would say the same
                    return
            if number == 1:
                raise InputError(f"{settings.path} contains no frame that can be decoded")
            # The length is only an estimate in some containers.
            if seconds < 0.95 * self.length / self._rate - 1:
                cause = f"the video ends early, after {number - 1} of {self.length} frames"
                yield Unreadable(f"{settings.path}#{number}", cause)
            if settings.at_end != "loop":
                return
            earlier_laps += seconds + 1 / self._rate
            self._played = 0
            self._video = self._open()

    def close(self) -> None:
        self._video.release()

    def _open(self) -> cv2.VideoCapture:
        path = self._settings.path
        if not path.is_file():
            raise InputError(f"{path}: there is no such file; check the path")
        video = open_video(f"file:{path}", _READ_SECONDS, live=False)
        if not video.isOpened():
            raise InputError(
                f"{path}: the file is incomplete, damaged or not a video; copy it again"
            )
        check_size(
            int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        )
        return video
