"""The real page, journal, archive and alarm system, around a plant that moves only when told."""

import dataclasses
import threading
from contextlib import closing, contextmanager

import cv2
import httpx
import numpy as np

from sinterwatch.alarms.settings import AlarmSettings, CameraAlarmSettings
from sinterwatch.alarms.system import AlarmSystem, MonitoredCamera
from sinterwatch.archive.store import ArchiveSettings
from sinterwatch.archive.writer import ArchiveWriter
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.labels.store import Labels
from sinterwatch.messages.alarms import CommandReply, Event
from sinterwatch.messages.envelope import utc_now
from sinterwatch.overview import BofOverview, CameraOverview, ModelInfo, Overview
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.health import HEALTHY
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from sinterwatch.web.server import WebServer
from sinterwatch.web.settings import WebSettings
from tests.support.broker import WAIT_SECONDS

CAMERA = "strand1"
CLASSES = ("normal", "over", "under")
SENDER = {"instance": "test", "origin": "simulated"}


class StillPlant:
    def __init__(self, state_dir, classes=CLASSES, size="320x240"):
        state_dir.mkdir(parents=True, exist_ok=True)
        self.state_dir = state_dir
        self.journal = Journal(state_dir, JournalSettings(reserve_megabytes=0))
        self.actions = []
        self.changes = {}  # to the overview
        labels, limits = Labels(state_dir), ArchiveSettings(min_free_gigabytes=0)
        self._writer = ArchiveWriter(labels.archive, limits, labels.locked, lambda camera: None)
        watched = {CAMERA: MonitoredCamera("normal", classes, CameraAlarmSettings())}
        self._alarms = AlarmSystem(AlarmSettings(), watched, True, None, utc_now())
        self._faces = labelled_faces(10_000, 0, Options.of(f"sim://?size={size}"))
        self._judge = VerdictBuilder(
            "test", "simulated", WatchSettings(face=DEFAULT_FACE), None, 180, CAMERA
        )
        self.camera = CameraOverview(
            origin="simulated",
            face=DEFAULT_FACE,
            normal="normal",
            model=ModelInfo("test-model", classes, simulated=True) if classes else None,
            health=HEALTHY,
            strand=None,
            verdict=self._judge.unknown("starting", "waiting for a key frame"),
            key_frame=None,
            key_verdict=None,
            key_face=DEFAULT_FACE,
            preview=None,
            frames_taken=0,
            frames_dropped=0,
            frames_unreadable=0,
            reconnections=0,
        )

    def tip(self, state=None, *, keep=True, taken=None, face=DEFAULT_FACE, **fields):
        """One pallet, judged to be in that state."""
        frame = dataclasses.replace(next(self._faces).frame, time=taken or utc_now())
        if state:
            others = dict.fromkeys(self.camera.model.classes, 0.05)
            judged = {"quality": "good", "reason": None, "state": state, "likeliest": state}
            fields = judged | {"confidence": 0.9, "probabilities": others | {state: 0.9}} | fields
        judge = dataclasses.replace(self._judge, settings=WatchSettings(face=face))
        verdict = judge.verdict(frame, HEALTHY, 30).model_copy(update=fields)
        if keep:
            self._writer.offer(frame, verdict, every_frame=False, face=face)
            self._writer.flush()
        self.journal.add_verdict(verdict, verdict.model_dump_json())
        self._record(self._alarms.on_verdict(verdict, utc_now()))
        self.change_camera(verdict=verdict, key_verdict=verdict, key_frame=frame, preview=frame)
        self.change_camera(key_face=face)
        return verdict

    def raise_alarm(self, state="under"):
        for _ in range(7):
            self.tip(state)
        return self.alarm()

    def alarm(self, name=f"{CAMERA}/abnormal"):
        return next(alarm for alarm in self._alarms.alarms() if alarm.alarm == name)

    def add_heat(self, result, target=None, end_temp=None):
        row = (result.converter or "", result.heat_id, result.time.timestamp())
        heat = "INSERT INTO heats VALUES (NULL, ?, ?, 1, ?, 1, '{}', ?, ?, NULL)"
        self.journal.write(heat, *row, target, result.model_dump_json())
        if end_temp is not None:
            outcome = "INSERT INTO outcomes VALUES (NULL, ?, ?, ?, 1, ?, last_insert_rowid())"
            self.journal.write(outcome, *row, end_temp)
        self.journal.commit()

    def change_camera(self, **fields):
        self.camera = dataclasses.replace(self.camera, **fields)

    def overview(self):
        overview = Overview(
            time=utc_now(),
            instance="test",
            cameras={CAMERA: self.camera},
            bof=BofOverview(ModelInfo("test-bof", (), simulated=True), {}, None),
            alarms=self._alarms.alarms(),
            max_shelving_seconds=8 * 3600,
            broker_connected=True,
            outbox_depth=0,
            journal_writable=True,
            disk_free_bytes=10**11,
            workers={"dispatcher": True},
        )
        return dataclasses.replace(overview, **self.changes)

    def command(self, command):
        refusal, transitions = self._alarms.execute(command, utc_now())
        self._record(transitions)
        self.record_action(command.user, command.action, command.alarm)
        return CommandReply(outcome="refused" if refusal else "done", reason=refusal, **SENDER)

    def record_action(self, user, action, detail):
        self.actions.append((user, action, detail))
        self.journal.add_action(user, action, detail)
        self.journal.commit()

    def signals(self):
        return []

    def configured_model(self, camera):
        return None

    def validate_model(self, camera, bundle):
        return Recogniser.load(bundle)

    def _record(self, transitions):
        for transition in transitions:
            event = Event(**dict(transition), **SENDER)
            self.journal.add_event(event, event.model_dump_json())
        self.journal.commit()


@contextmanager
def serving(plant, **settings):
    settings = WebSettings(**{"listen": "127.0.0.1:0"} | settings)
    server = WebServer(settings, plant, plant.state_dir)
    server.listen(settings.listen)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def colourful(answer):
    picture = cv2.imdecode(np.frombuffer(answer.content, np.uint8), cv2.IMREAD_COLOR)
    return np.ptp(picture, axis=2).max() > 100


def visitor(server, **options):
    """A client that sends forms as the page's own would."""
    url = server.url.rstrip("/")
    usual = {"follow_redirects": True, "trust_env": False, "timeout": WAIT_SECONDS}
    return closing(httpx.Client(base_url=url, headers={"origin": url}, **usual | options))
