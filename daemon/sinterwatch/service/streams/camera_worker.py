"""One camera's thread: takes key frames from its capture process, and judges them."""

import logging
import time
from dataclasses import dataclass

from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.capture.capture import Capture, Preview, ReplayEnded
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.config.sections import CameraSettings
from sinterwatch.drawing.pictures import annotated_jpeg
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.sinter import Health, Verdict
from sinterwatch.metrics.counters import Metrics
from sinterwatch.service.inbox import Inbox
from sinterwatch.service.setup import Setup
from sinterwatch.sinter.selector import SelectedFrame

log = logging.getLogger(__name__)

SECONDS_BETWEEN_PICTURES = 1


@dataclass(frozen=True, slots=True)
class Judged:
    camera: str
    verdict: Verdict
    frame: Frame | None


@dataclass(frozen=True, slots=True)
class HealthChanged:
    camera: str
    health: Health


@dataclass(frozen=True, slots=True)
class Picture:
    camera: str
    jpeg: bytes


class CameraWorker:
    def __init__(
        self, name: str, setup: Setup, inbox: Inbox, archivist: ArchiveWriter, metrics: Metrics
    ) -> None:
        # Other threads replace these two, and each step reads them afresh.
        self.setup = setup
        self.strand_stopped = False
        self.preview: Frame | None = None
        self.ended = False
        self._name = name
        self._inbox = inbox
        self.archivist = archivist
        self._metrics = metrics
        self._captured_with = setup.cameras[name]
        self._next_picture = 0.0
        self.capture = Capture(name, self._captured_with)

    def step(self) -> None:
        self._follow(self.setup.cameras[self._name])
        self.capture.set_strand_stopped(self.strand_stopped)
        self._inbox.wait_for_room()
        match self.capture.next_event(0.5):
            case SelectedFrame() as sighting:
                self._judge(sighting, self.setup)
            case Health() as health:
                self._inbox.post(HealthChanged(self._name, health))
            case Preview(frame=frame):
                self.preview = frame
            case Unreadable() as file:
                fields = {"camera": self._name, "file": file.path, "cause": file.cause}
                log.warning("frame unreadable", extra=fields)
                verdict = self.setup.judges[self._name].unreadable(file)
                self._inbox.post(Judged(self._name, verdict, None))
            case ReplayEnded():
                log.info("replay ended", extra={"camera": self._name})
                self.ended = True

    def close(self) -> None:
        self.capture.close()

    def _judge(self, sighting: SelectedFrame, setup: Setup) -> None:
        frame, camera, began = sighting.frame, setup.cameras[self._name], time.monotonic()
        verdict = setup.judges[self._name].verdict(
            frame, sighting.health, sighting.period_seconds, strand_stopped=self.strand_stopped
        )
        self._metrics.latency("judge", time.monotonic() - began, self._name)
        self.archivist.offer(frame, verdict, every_frame=camera.every_frame, face=camera.face)
        self._inbox.post(Judged(self._name, verdict, frame))
        if setup.config.mqtt.pictures and began >= self._next_picture:
            self._next_picture = began + SECONDS_BETWEEN_PICTURES
            self._inbox.post(Picture(self._name, annotated_jpeg(frame, verdict, camera.face)))

    def _follow(self, camera: CameraSettings) -> None:
        """Restart the capture only for a change that it cannot take as it runs."""
        old, self._captured_with = self._captured_with, camera
        if camera is old:
            return
        # Where every frame is taken, the face is not looked for, and no frame need be lost for it.
        ignored = {"face"} if camera.every_frame else set()
        names = CaptureSettings.model_fields.keys() - ignored
        if any(getattr(camera, name) != getattr(old, name) for name in names):
            log.info("capture restarted with new settings", extra={"camera": self._name})
            self.capture.close()
            self.capture, self.ended = Capture(self._name, camera), False
