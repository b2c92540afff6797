"""Live video: RTSP, MJPEG over HTTP, or a capture device."""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime

import cv2

from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.limits import check_size
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources import tls
from sinterwatch.frames.sources.base import Gap, Unreadable
from sinterwatch.frames.sources.ffmpeg import next_picture, open_video
from sinterwatch.frames.sources.profile import CameraProfile

_WAITING_FRAMES = 4
_OPEN_SECONDS = 15  # the first picture must wait for a key frame of the codec


class StreamSource:
    """A thread drains the stream, since frames that are left in it come seconds late.

    That thread does all that can hang, so the caller is never held past the time limits.
    """

    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._profile = CameraProfile(settings)
        self._changed = threading.Condition()
        self._waiting: deque[Frame] = deque(maxlen=_WAITING_FRAMES)
        self._dropped = 0
        self._failure: Exception | None = None
        self._closing = False
        self._reader = threading.Thread(target=self._read, name="stream", daemon=True)
        self._reader.start()

    def frames(self) -> Iterator[Frame | Unreadable | Gap]:
        timeout = self._settings.effective_timeout_seconds + _OPEN_SECONDS
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._failure, timeout)
                if not self._waiting:
                    raise self._failure or self._silent()
                frame, dropped, self._dropped = self._waiting.popleft(), self._dropped, 0
            if dropped:
                yield Gap(dropped)
            yield self._profile.apply(frame)
            timeout = self._settings.effective_timeout_seconds

    def close(self) -> None:
        self._closing = True
        self._reader.join(1)

    def _read(self) -> None:
        try:
            video = self._open_device() if self._settings.kind == "device" else self._connect()
            try:
                self._drain(video)
            finally:
                video.release()
        except Exception as error:  # raised again in the caller's thread
            with self._changed:
                self._failure = error
                self._changed.notify()

    def _drain(self, video: cv2.VideoCapture) -> None:
        while not self._closing:
            if (picture := next_picture(video)) is None:
                raise InputError(f"{self._settings.shown} stopped sending; check the camera")
            check_size(picture.shape[1], picture.shape[0])
            with self._changed:
                self._dropped += len(self._waiting) == _WAITING_FRAMES
                self._waiting.append(Frame(picture, "colour", datetime.now(UTC), time.monotonic()))
                self._changed.notify()

    def _connect(self) -> cv2.VideoCapture:
        settings = self._settings
        url = settings.url_with_password()
        # FFmpeg gives no cause, so find out first whether anything answers at all.
        remedy = "check the address, the cable and the camera's power"
        timeout = settings.effective_timeout_seconds
        ca_file = tls.trusted_certificates(settings) if settings.uses_tls else None
        with (
            explain_os_error(f"{settings.shown} cannot be reached", remedy),
            socket.create_connection(settings.address, timeout) as connection,
        ):
            if ca_file:
                tls.verify(connection, settings, ca_file)
        video = open_video(url, max(timeout, _OPEN_SECONDS), live=True, ca_file=ca_file)
        if not video.isOpened():
            raise InputError(
                f"{settings.shown} answers but gives no video; check the path, user and password"
            )
        return video

    def _open_device(self) -> cv2.VideoCapture:
        path = self._settings.path
        if not path.exists():
            raise InputError(f"{path} does not exist; check that the device is plugged in")
        if not os.access(path, os.R_OK | os.W_OK):
            raise InputError(
                f"{path} cannot be opened (permission denied); add the user to the group video"
            )
        video = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
        if not video.isOpened():
            raise InputError(f"{path} gives no video; check that no other program is using it")
        return video

    def _silent(self) -> InputError:
        return InputError(f"{self._settings.shown} sends no frames; check the camera")
