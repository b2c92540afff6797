"""One camera's published state. Whenever no valid verdict stands, it is `unknown`, with why."""

import json
import logging
import time

from pydantic import ValidationError

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.frames.frame import CameraInfo, Frame
from sinterwatch.messages.envelope import explain
from sinterwatch.messages.sinter import NE107, Health, Quality, StrandSignal, Verdict
from sinterwatch.metrics.counters import Metrics
from sinterwatch.overview import CameraOverview, ModelInfo
from sinterwatch.service.streams.alarms import AlarmDesk
from sinterwatch.service.streams.camera_worker import CameraWorker
from sinterwatch.service.unit_of_work import Ledger
from sinterwatch.sinter.camera_record import differences, known
from sinterwatch.sinter.verdicts import is_fault

log = logging.getLogger(__name__)

# A "stopped" that the plant forgot to withdraw must not suppress alarms for ever.
DISBELIEVE_STOP_AFTER_SECONDS, DISBELIEVE_STOP_AFTER_PALLETS = 300, 5


class CameraDesk:
    def __init__(
        self, name: str, worker: CameraWorker, ledger: Ledger, alarms: AlarmDesk, metrics: Metrics
    ) -> None:
        self.topic = f"sinter/{name}/state"
        self._name = name
        self._worker = worker
        self._ledger = ledger
        self._alarms = alarms
        self._metrics = metrics
        self._health = Health(status=NE107.FUNCTION_CHECK, condition="starting")
        self._strand: StrandSignal | None = None
        worker.strand_stopped = not alarms.system.strand_running(name)
        self._stopped_at, self._pallets_since_stop = time.monotonic(), 0
        self._key: tuple[Frame | None, Verdict | None] = (None, None)
        self._expires: float | None = None
        self._say_waiting()

    def on_verdict(self, verdict: Verdict, frame: Frame | None) -> None:
        self._publish(verdict)
        self._alarms.tell(AlarmSystem.on_verdict, verdict)
        self._ledger.afterwards(self._count, verdict, time.monotonic())
        if frame is not None:
            self._key = (frame, verdict)
            self._watch_camera(frame.camera)
            self._question_stop()

    def on_health(self, health: Health) -> None:
        was_fault, self._health = is_fault(self._health), health
        fields = {"camera": self._name, "condition": health.condition, "reason": health.reason}
        if is_fault(health):
            log.warning("camera fault", extra=fields)
            self._say_unknown("camera_fault", health.reason)
        elif was_fault:
            log.info("camera recovered", extra={"camera": self._name})
            self._say_waiting()
        self._alarms.tell(AlarmSystem.on_health, self._name, health)

    def on_strand(self, payload: bytes) -> None:
        try:
            # An empty payload withdraws a retained signal.
            self._set_strand(StrandSignal.model_validate_json(payload) if payload else None)
        except ValidationError as error:
            fields = {"camera": self._name, "cause": explain(error)}
            log.warning("strand signal unreadable", extra=fields)

    def tick(self) -> None:
        if self._expires is not None and time.monotonic() >= self._expires:
            ended = self._worker.ended
            self._say_unknown("stale", "the replay has ended" if ended else "no new key frame")

    def stop(self) -> None:
        self._say_unknown("stopped", "the daemon has stopped")

    def overview(self) -> CameraOverview:
        setup, counts = self._worker.setup, self._worker.capture.counts
        camera, model = setup.cameras[self._name], setup.judges[self._name].recogniser
        key_frame, key_verdict = self._key
        return CameraOverview(
            origin=camera.origin,
            face=camera.face,
            normal=camera.normal,
            model=ModelInfo(model.id, model.classes, model.simulated) if model else None,
            health=self._health,
            strand=self._strand,
            verdict=self._verdict,
            key_frame=key_frame,
            key_verdict=key_verdict,
            preview=self._worker.preview,
            frames_taken=counts.taken,
            frames_dropped=counts.dropped,
            frames_unreadable=counts.unreadable,
            reconnections=counts.reconnections,
            archive_problem=self._worker.archivist.problem,
        )

    def _publish(self, verdict: Verdict) -> None:
        self._verdict = verdict
        payload = self._ledger.publish(self.topic, verdict, retain=True)
        self._ledger.journal.add_verdict(verdict, payload)
        self._expires = None
        if verdict.valid_until:
            self._expires = time.monotonic() + (verdict.valid_until - verdict.time).total_seconds()

    def _count(self, verdict: Verdict, received: float) -> None:
        self._metrics.verdict(verdict)
        self._metrics.latency("commit", time.monotonic() - received, self._name)

    def _say_unknown(self, quality: Quality, reason: str) -> None:
        judge = self._worker.setup.judges[self._name]
        self._publish(judge.unknown(quality, reason, health=self._health))

    def _say_waiting(self) -> None:
        if self._worker.strand_stopped:
            self._say_unknown("strand_stopped", "the plant says that the strand is stopped")
        else:
            self._say_unknown("starting", "waiting for a key frame")

    def _set_strand(self, signal: StrandSignal | None) -> None:
        self._strand, stopped = signal, signal is not None and not signal.running
        self._alarms.tell(AlarmSystem.on_strand, self._name, not stopped)
        if stopped != self._worker.strand_stopped:
            self._worker.strand_stopped = stopped
            self._stopped_at, self._pallets_since_stop = time.monotonic(), 0
            if not is_fault(self._health):
                self._say_waiting()

    def _question_stop(self) -> None:
        camera = self._worker.setup.cameras[self._name]
        self._pallets_since_stop += not camera.many_frames_a_pallet
        if (
            self._worker.strand_stopped
            and self._pallets_since_stop >= DISBELIEVE_STOP_AFTER_PALLETS
            and time.monotonic() - self._stopped_at > DISBELIEVE_STOP_AFTER_SECONDS
        ):
            log.warning("pallets keep falling: ignoring the stop", extra={"camera": self._name})
            self._set_strand(None)

    def _watch_camera(self, seen: CameraInfo) -> None:
        journal, fact = self._ledger.journal, f"camera/{self._name}"
        now = known(seen)
        before = json.loads(journal.get_value(fact) or "{}")
        if change := differences(before, now):
            journal.add_action("daemon", "camera changed", f"{self._name}: {change}")
        journal.set_value(fact, json.dumps(before | now))
        model = self._worker.setup.judges[self._name].recogniser
        change = differences(known(model.camera), now) if model else None
        self._alarms.tell(AlarmSystem.on_camera_change, self._name, change)
