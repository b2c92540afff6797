"""The camera's stream with its real dispatcher, journal and alarms, but no capture or broker."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from sinterwatch.capture.memory import CaptureState, MemoryUpdate
from sinterwatch.journal import export
from sinterwatch.journal.history import History
from sinterwatch.journal.retention import Retention
from sinterwatch.messages.inputs import StrandInput
from sinterwatch.service.streams import camera, camera_memory
from sinterwatch.service.streams.camera import CameraInput, CameraStream, FrameVerdict
from sinterwatch.service.streams.camera_memory import load_memory
from sinterwatch.simulator.source import film
from sinterwatch.sinter.health import HealthState
from sinterwatch.sinter.selector import FrameSelector
from tests.support.core import Core
from tests.support.plant import camera_section
from tests.support.strand import site

STOPPED, RUNNING = b'{"running": false}', b'{"running": true}'


class Strand:
    """One camera, on a steady clock that moves only when told."""

    def __init__(self, folder, monkeypatch):
        self.now, self._folder, self._pallets = time.monotonic(), folder, 0
        self._frame = next(film(site("")))
        monkeypatch.setattr(camera, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.restart()

    def restart(self):
        def stream(setup, context, alarms):
            context = replace(context, archive=SimpleNamespace(problem=None, dropped=0))
            return CameraStream("strand1", setup, context, alarms)

        self.core = Core(self._folder, camera_section(), stream)

    def say(self, payload, retained=False):
        self.core.step(StrandInput("strand1", payload, retained))

    def post(self, event):
        self.core.step(CameraInput("strand1", event))

    def watch(self, seconds, pallets=True):
        for _ in range(0, seconds, 30):
            verdict = self.core.setup.builders["strand1"].verdict(self._frame)
            self.now += 30
            self._pallets += pallets
            self.post(FrameVerdict(verdict, self._frame, self._pallets))

    @property
    def stopped(self):
        stopped = self.core.streams[0].strand_stopped
        assert self.core.alarms.system.strand_running("strand1") != stopped
        return stopped


@pytest.fixture
def strand(tmp_path, monkeypatch):
    return Strand(tmp_path, monkeypatch)


def test_a_forgotten_stop_stays_ignored_until_the_plant_or_the_camera_gives_cause(strand):
    strand.say(STOPPED)
    strand.watch(900, pallets=False)  # frames alone, as an every-frame camera gives them
    strand.restart()
    assert strand.stopped
    strand.watch(330)
    assert not strand.stopped

    for _ in range(2):
        strand.say(STOPPED, retained=True)
        strand.watch(300, pallets=False)
        assert not strand.stopped
        strand.restart()
    for _ in range(10):  # a gateway that repeats a stuck value
        strand.say(STOPPED)
        assert not strand.stopped
        strand.watch(60)

    strand.say(STOPPED)
    strand.watch(120, pallets=False)
    assert strand.stopped
    strand.watch(330)
    strand.say(RUNNING)
    strand.say(STOPPED)
    assert strand.stopped


def test_an_every_frame_camera_counts_pallets_under_a_stop(strand):
    selector = FrameSelector(
        strand.core.setup.cameras["strand1"], every_frame=True, replay_folder=False
    )
    selector.strand_stopped = True
    counts = [selector.see(frame).pallets for frame in film(site("pallets=3&fps=3"))]
    assert sorted(set(counts)) == [0, 1, 2, 3]


def test_what_the_capture_remembers_outlasts_a_restart(strand, monkeypatch):
    monkeypatch.setattr(camera_memory, "REMEMBERED_FACES", 2)
    state = CaptureState(health=HealthState("fouling", fouled=True), folder="file:///a")
    faces = tuple((0.2, 0.7, float(brightness)) for brightness in range(3))
    strand.post(MemoryUpdate(state, faces=faces, files_done=(2**63 - 1, -(2**63), 7)))
    strand.post(MemoryUpdate(files_forgotten=(7,)))
    strand.restart()
    memory = load_memory(strand.core.journal, "strand1")
    assert (memory.state, tuple(memory.faces)) == (state, faces[1:])
    assert list(memory.files) == [2**63 - 1, -(2**63)]
    strand.post(MemoryUpdate(forget_faces=True))
    assert not load_memory(strand.core.journal, "strand1").faces


def test_a_replays_verdicts_are_filed_and_kept_under_the_frames_own_time(tmp_path):
    def stream(setup, context, alarms):
        context = replace(context, archive=SimpleNamespace(problem=None, dropped=0))
        return CameraStream("strand1", setup, context, alarms)

    core = Core(tmp_path, '[cameras.strand1]\nsource = "recording.mp4"', stream)
    taken = datetime(2020, 3, 2, 6, tzinfo=UTC)
    frame = replace(next(film(site(""))), time=taken)
    verdict = core.setup.builders["strand1"].verdict(frame)
    core.step(CameraInput("strand1", FrameVerdict(verdict, frame)))
    retention = Retention(core.journal, core.setup.config.journal)
    core.journal.commit(lambda: retention.prune(time.time()))

    history, start = History(tmp_path), taken.timestamp()
    assert history.verdict(verdict.id).time == taken
    assert [row[0] for row in export.verdicts(core.journal.database, start, start + 1)[1]] == [
        "2020-03-02T06:00:00Z"
    ]
    assert history.trend("strand1", start, 60, 1)[0].thickness == verdict.red_layer.thickness
    assert core.dispatcher.overview({}).cameras["strand1"].verdict == verdict  # and is current
