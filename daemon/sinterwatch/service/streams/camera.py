"""One camera's published state. Whenever no valid verdict stands, it is `unknown`, with why."""

import json
import logging
import time
from dataclasses import dataclass, field, replace

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.capture.capture import Counts
from sinterwatch.capture.channel import Preview
from sinterwatch.capture.memory import MemoryUpdate
from sinterwatch.frames.frame import CameraInfo, Frame
from sinterwatch.messages.inputs import Input, StrandInput
from sinterwatch.messages.sinter import NE107, Health, Quality, Verdict
from sinterwatch.overview import CameraOverview, ModelInfo, Overview
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.alarms import AlarmStream
from sinterwatch.service.streams.base import Context
from sinterwatch.service.streams.camera_memory import save_update
from sinterwatch.signals.payloads import Payload
from sinterwatch.signals.settings import RUNNING, SPEED
from sinterwatch.signals.state import CameraSignals
from sinterwatch.sinter.camera_record import differences, known
from sinterwatch.sinter.redlayer import with_millimetres
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.strand_state import Status, StrandState
from sinterwatch.sinter.verdicts import is_fault

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class FrameVerdict:
    verdict: Verdict
    frame: Frame | None = None  # None for a file that is old or could not be read
    pallets: int = 0  # that the capture has seen so far
    is_old: bool = False
    update: MemoryUpdate = field(default_factory=MemoryUpdate)
    face: FaceSettings | None = None  # by which the frame was measured


@dataclass(frozen=True, slots=True)
class CaptureStatus:
    counts: Counts = field(default_factory=Counts)
    ended: bool = False


# `bytes` is an annotated JPEG.
CameraEvent = FrameVerdict | Health | Preview | CaptureStatus | MemoryUpdate | bytes


@dataclass(frozen=True)
class CameraInput(Input):
    camera: str
    event: CameraEvent


class CameraStream:
    def __init__(self, name: str, setup: Setup, context: Context, alarms: AlarmStream) -> None:
        self.name, self.setup = name, setup
        self.strand_stopped = not alarms.system.strand_running(name)
        self._context, self._work, self._alarms = context, context.work, alarms
        self._health = Health(status=NE107.FUNCTION_CHECK, condition="starting")
        self.signals = CameraSignals(name, setup.cameras[name].signals, time.monotonic())
        self._said_running: bool | None = None
        self._pallet_count = int(self._work.journal.get_value(f"pallets/{name}") or 0)
        self._strand = StrandState(self._saved_strand_status(), time.monotonic())
        self._pallets = 0
        self._key: FrameVerdict | None = None
        self._preview: Frame | None = None
        self._capture = CaptureStatus()
        self._show_signals()
        self._publish_waiting()

    def handle(self, item: Input) -> bool:
        if not isinstance(item, CameraInput | StrandInput) or item.camera != self.name:
            return False
        match item:
            case StrandInput():
                self._on_strand(item)
            case CameraInput(event=FrameVerdict() as event):
                self._on_verdict(event)
            case CameraInput(event=Health() as health):
                self._on_health(health)
            case CameraInput(event=Preview(frame)):
                self._preview = frame
            case CameraInput(event=CaptureStatus() as status):
                self._capture = status
            case CameraInput(event=MemoryUpdate() as update):
                save_update(self._work.journal, self.name, update)
            case CameraInput(event=bytes(jpeg)):
                self._work.after_commit(self._work.transport.send_picture, self.name, jpeg)
        self._work.after_commit(item.ack)
        return True

    def tick(self) -> None:
        self._strand.tick(time.monotonic())
        self.follow_signals()
        if self._expires is not None and time.monotonic() >= self._expires:
            reason = "the replay has ended" if self._capture.ended else "no new key frame"
            self._publish_unknown("stale", reason)

    def apply(self, setup: Setup) -> None:
        self.setup = setup

    def snapshot(self, overview: Overview) -> Overview:
        setup, key, counts = self.setup, self._key, self._capture.counts
        camera, model = setup.cameras[self.name], setup.builders[self.name].recogniser
        ours = CameraOverview(
            origin=camera.origin,
            face=camera.face,
            red_layer=camera.red_layer,
            normal=camera.normal,
            model=ModelInfo(model.id, model.classes, model.simulated) if model else None,
            health=self._health,
            strand=None if self._strand.status == "stop_ignored" else self._signal,
            verdict=self._verdict,
            key_frame=key.frame if key else None,
            key_verdict=key.verdict if key else None,
            key_face=(key and key.face) or camera.face,
            preview=self._preview,
            frames_taken=counts.taken,
            frames_dropped=counts.dropped,
            frames_unreadable=counts.unreadable,
            reconnections=counts.reconnections,
            archive_problem=self._context.archive.problem,
            keeps_own_times=camera.keeps_own_times,
            many_frames_a_pallet=camera.many_frames_a_pallet,
            replay_ended=self._capture.ended,
            signals=self._signal_states,
            pallets=self._pallet_count,
        )
        return replace(overview, cameras={**overview.cameras, self.name: ours})

    def stop(self) -> None:
        self._publish_unknown("stopped", "the daemon has stopped")

    def follow_signals(self) -> None:
        """A stop from before the start stands until the plant has had time to say it again."""
        self._show_signals()
        deciding = {RUNNING, SPEED} & self.setup.cameras[self.name].signals.keys()
        running = self._signal is None or self._signal.running
        awaited = self._said_running is None and deciding & self.signals.awaited(time.monotonic())
        if deciding and not (running and awaited):
            self._strand.on_signal(
                running, time.monotonic(), repeated=running == self._said_running
            )
            self._said_running = running
        self._follow_strand()

    def _show_signals(self) -> None:
        now = time.monotonic()
        self._signal, self._signal_states = self.signals.strand(now), self.signals.states(now)

    def _on_verdict(self, event: FrameVerdict) -> None:
        verdict, frame = event.verdict, event.frame
        save_update(self._work.journal, self.name, event.update)
        if event.is_old:
            self._work.journal.add_verdict(verdict, verdict.model_dump_json())
            return
        verdict = self._publish(verdict)
        self._alarms.notify(AlarmSystem.on_verdict, verdict)
        self._work.after_commit(self._count, verdict, time.monotonic())
        if frame is not None:
            self._key = replace(event, verdict=verdict)
            self._check_camera(frame.camera)
            before, self._pallets = self._pallets, event.pallets
            has_fallen = event.pallets not in (0, before)  # a new capture counts from 0 again
            if has_fallen or not self.setup.cameras[self.name].many_frames_a_pallet:
                self._pallet_count += 1
                self._work.journal.set_value(f"pallets/{self.name}", str(self._pallet_count))
            if has_fallen:
                self._strand.on_pallet(time.monotonic())
                self._follow_strand()

    def _on_health(self, health: Health) -> None:
        was_fault, self._health = is_fault(self._health), health
        fields = {"camera": self.name, "condition": health.condition, "reason": health.reason}
        if is_fault(health):
            log.warning("camera fault", extra=fields)
            self._publish_unknown("camera_fault", health.reason)
        elif was_fault:
            log.info("camera recovered", extra={"camera": self.name})
            self._publish_waiting()
        self._alarms.notify(AlarmSystem.on_health, self.name, health)

    def _on_strand(self, item: StrandInput) -> None:
        payload = Payload(item.payload)
        readings = payload.strand_readings(self.name) if item.payload else []
        for cause in filter(None, (reading.problem for reading in readings)):
            log.warning("strand signal unreadable", extra={"camera": self.name, "cause": cause})
        self.signals.on_strand_topic(readings, only_changes=payload.has_only_changes)
        self._show_signals()
        running = self._signal is None or self._signal.running
        self._strand.on_signal(running, time.monotonic(), repeated=item.retained)
        self._follow_strand()

    def _publish(self, verdict: Verdict) -> Verdict:
        """Returns it as it was published, with the plant's signals."""
        now, layer = time.monotonic(), verdict.red_layer
        if layer and (bed_mm := self.signals.bed_height_mm(now)):
            layer = with_millimetres(layer, bed_mm)
        context = {"signals": self.signals.values(now), "red_layer": layer}
        self._verdict = verdict = verdict.model_copy(update=context)
        self._work.transport.stage(verdict)
        is_past = self.setup.cameras[self.name].keeps_own_times
        filed = verdict.at_frame_time() if is_past else verdict
        self._work.journal.add_verdict(filed, filed.model_dump_json())
        self._expires: float | None = None
        if verdict.valid_until:
            self._expires = time.monotonic() + (verdict.valid_until - verdict.time).total_seconds()
        return verdict

    def _count(self, verdict: Verdict, received: float) -> None:
        self._context.metrics.verdict(verdict)
        self._context.metrics.latency("commit", time.monotonic() - received, self.name)

    def _publish_unknown(self, quality: Quality, reason: str) -> None:
        builder = self.setup.builders[self.name]
        self._publish(builder.unknown(quality, reason, health=self._health))

    def _publish_waiting(self) -> None:
        if self.strand_stopped:
            self._publish_unknown("strand_stopped", "the plant reports that the strand is stopped")
        else:
            self._publish_unknown("starting", "waiting for a key frame")

    def _saved_strand_status(self) -> Status:
        if self.strand_stopped:
            return "stopped"
        ignored = self._work.journal.get_value(f"strand/{self.name}") == "stop_ignored"
        return "stop_ignored" if ignored else "running"

    def _follow_strand(self) -> None:
        status = self._strand.status
        if status == self._saved_strand_status():
            return
        self._work.journal.set_value(f"strand/{self.name}", status)
        if status == "stop_ignored":
            log.warning(
                "stop signal ignored: pallets are still being discharged",
                extra={"camera": self.name},
            )
        if (stopped := status == "stopped") != self.strand_stopped:
            self.strand_stopped = stopped
            self._alarms.notify(AlarmSystem.on_strand, self.name, not stopped)
            if not is_fault(self._health):
                self._publish_waiting()

    def _check_camera(self, seen: CameraInfo) -> None:
        journal, key = self._work.journal, f"camera/{self.name}"
        now = known(seen)
        before = json.loads(journal.get_value(key) or "{}")
        if change := differences(before, now):
            journal.add_action("daemon", "camera changed", f"{self.name}: {change}")
        journal.set_value(key, json.dumps(before | now))
        model = self.setup.builders[self.name].recogniser
        change = differences(known(model.camera), now) if model else None
        self._alarms.notify(AlarmSystem.on_camera_change, self.name, change)
