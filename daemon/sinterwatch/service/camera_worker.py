"""One camera's thread: it makes verdicts of its capture's key frames, and posts them as inputs."""

import logging
import time

from sinterwatch.capture.capture import Capture
from sinterwatch.capture.channel import Preview, ReplayEnded
from sinterwatch.capture.memory import MemoryUpdate
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.drawing.pictures import annotated_jpeg
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Unreadable, is_old
from sinterwatch.journal.outbox import MAX_SUPERSEDED
from sinterwatch.messages.sinter import Health, Verdict
from sinterwatch.service.streams.base import Context
from sinterwatch.service.streams.camera import (
    CameraEvent,
    CameraInput,
    CameraStream,
    CaptureStatus,
    FrameVerdict,
)
from sinterwatch.service.streams.camera_memory import load_memory
from sinterwatch.sinter.selector import SelectedFrame
from sinterwatch.sinter.settings import FaceSettings

log = logging.getLogger(__name__)

SECONDS_BETWEEN_PICTURES = 1
MAX_REPLAY_BACKLOG = MAX_SUPERSEDED // 2  # well short of where the outbox drops verdicts


class CameraWorker:
    """It only reads its stream's `setup` and `strand_stopped`. The stream does not know it."""

    def __init__(self, stream: CameraStream, context: Context) -> None:
        self._name, self._stream, self._context = stream.name, stream, context
        self._settings = stream.setup.cameras[self._name]
        self._memory = load_memory(context.work.journal, self._name)
        self._capture = self._start_capture()
        self._in_old_files = False
        self._status, self._ended = CaptureStatus(), False
        self._next_picture = 0.0

    def step(self) -> None:
        self._follow_settings()
        self._capture.set_strand_stopped(self._stream.strand_stopped)
        self._context.inbox.wait_for_room()
        if self._outruns_the_broker():
            time.sleep(0.05)
            return
        match self._capture.next_event(0.5):
            case SelectedFrame() as selected:
                self._classify(selected)
            case Health() | Preview() as event:
                self._post(event)
            case MemoryUpdate() as update:
                self._memory.apply(update)
                self._post(update)
            case Unreadable() as file:
                fields = {"camera": self._name, "file": file.path, "cause": file.cause}
                log.warning("frame unreadable", extra=fields)
                self._post_verdict(self._stream.setup.builders[self._name].unreadable(file), file)
            case ReplayEnded():
                log.info("replay ended", extra={"camera": self._name})
                self._ended = True
        if (status := CaptureStatus(self._capture.counts, self._ended)) != self._status:
            self._status = status
            self._post(status)

    def close(self) -> None:
        self._capture.close()

    def _outruns_the_broker(self) -> bool:
        """A recording waits for a slow link, but not for a broker that is away or refuses."""
        work = self._context.work
        draining = work.transport.sending and not work.transport.problem
        behind = len(work.outbox.pending) > MAX_REPLAY_BACKLOG
        return self._settings.is_recording and draining and behind

    def _start_capture(self) -> Capture:
        stopped = self._stream.strand_stopped
        return Capture(self._name, self._settings, self._memory, strand_stopped=stopped)

    def _post_verdict(
        self, verdict: Verdict, event: SelectedFrame | Unreadable, face: FaceSettings | None = None
    ) -> None:
        item: Frame | Unreadable
        item, pallets = (
            (event, 0) if isinstance(event, Unreadable) else (event.frame, event.pallets)
        )
        old, update = is_old(item), MemoryUpdate.for_verdict(event)
        if old and not self._in_old_files:
            fields = {"camera": self._name, "file": verdict.frame, "dated": verdict.time}
            log.info("old files are only stored in the history", extra=fields)
        self._in_old_files = old
        self._memory.apply(update)
        frame = item if isinstance(item, Frame) and not old else None
        self._post(FrameVerdict(verdict, frame, pallets, old, update, face))

    def _post(self, event: CameraEvent) -> None:
        self._context.inbox.post(CameraInput(self._name, event))

    def _classify(self, selected: SelectedFrame) -> None:
        setup, stopped = self._stream.setup, self._stream.strand_stopped
        frame, camera, began = selected.frame, setup.cameras[self._name], time.monotonic()
        verdict = setup.builders[self._name].verdict(
            frame,
            selected.health,
            selected.period_seconds,
            selected.clarity,
            strand_stopped=stopped and not is_old(frame),
        )
        self._context.metrics.latency("judge", time.monotonic() - began, self._name)
        archive = self._context.archive
        archive.offer(frame, verdict, every_frame=camera.every_frame, face=camera.face)
        self._post_verdict(verdict, selected, camera.face)
        if setup.config.mqtt.pictures and not is_old(frame) and began >= self._next_picture:
            self._next_picture = began + SECONDS_BETWEEN_PICTURES
            edges = camera.red_layer.zone_edges
            self._post(annotated_jpeg(frame, verdict, camera.face, zone_edges=edges))

    def _follow_settings(self) -> None:
        """Restart the capture only for a change that it cannot take as it runs."""
        old, camera = self._settings, self._stream.setup.cameras[self._name]
        if camera is old:
            return
        self._settings = camera
        # Where every frame is taken, the face is not looked for, and no frame need be lost for it.
        ignored = {"face"} if camera.every_frame else set()
        names = CaptureSettings.model_fields.keys() - ignored
        if any(getattr(camera, name) != getattr(old, name) for name in names):
            log.info("capture restarted with new settings", extra={"camera": self._name})
            self._capture.close()
            self._capture, self._ended = self._start_capture(), False
