"""Signals through the real dispatcher, journal, alarms, metrics and export."""

import json
import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from sinterwatch.journal.export import verdicts
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import Reading, SignalInput, StrandInput
from sinterwatch.messages.sinter import Verdict, state_code
from sinterwatch.metrics.gauges import read_gauges
from sinterwatch.service.streams import camera, signals
from sinterwatch.service.streams.camera import CameraInput, CameraStream, FrameVerdict
from sinterwatch.service.streams.signals import SignalStream
from sinterwatch.signals.values import reading_of
from sinterwatch.simulator.source import film
from tests.support.core import Core
from tests.support.plant import camera_section
from tests.support.strand import site

SIGNALS = """
signals.running.topic = "run"
signals.speed = { topic = "speed", unit = "m/min" }
signals.bed_height = { topic = "bed", unit = "m" }
"""
LABORATORY = """
signals.feo = { topic = "lab", path = "v", time_path = "t", lag_seconds = 3600 }
signals.basicity = { table = "lab.csv", lag_seconds = 3600, time_zone = "UTC" }
"""


class Strand:
    def __init__(self, folder, monkeypatch, text):
        self.now, self._folder, self._text = time.monotonic(), folder, text
        self._frame = next(film(site("")))
        for module in (camera, signals):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.restart()

    def restart(self):
        def make_camera(setup, context, alarms):
            context = replace(context, archive=SimpleNamespace(problem=None))
            self.camera = CameraStream("strand1", setup, context, alarms)
            return self.camera

        streams = (make_camera, lambda *parts: SignalStream(*parts, [self.camera]))
        self.core = Core(self._folder, camera_section() + self._text, *streams)

    def send(self, at=None, repeated=False, **values):
        ours = [each for each in self.core.setup.config.signals if each.name in values]
        self.core.step(
            SignalInput([reading_of(s, values[s.name], at, repeated=repeated) for s in ours])
        )

    def wait(self, seconds):
        self.now += seconds
        self.core.step()

    def pallet(self, **changes):
        verdict = self.core.setup.builders["strand1"].verdict(self._frame)
        event = FrameVerdict(verdict.model_copy(update=changes), self._frame)
        self.core.step(CameraInput("strand1", event))
        return json.loads(self.core.pending("sinter/strand1/state")[-1])

    def exported(self):
        database, config = self.core.journal.database, self.core.setup.config
        header, rows = verdicts(database, 0, float("inf"), config.signals)
        return [
            row for cells in rows if (row := dict(zip(header, cells, strict=True)))["frame_time"]
        ]

    def metric(self, name):
        families = read_gauges(self.core.dispatcher.overview({}), utc_now())
        samples = [
            s for each in families if each.name == f"sinterwatch_{name}" for s in each.samples
        ]
        return {each.labels["signal"]: each.value for each in samples}

    @property
    def lost(self):
        alarm = self.core.alarm("strand1/signal_lost")
        return alarm.evidence["signals"] if alarm.present else []


def test_signals_reach_verdict_export_and_metrics_until_they_are_stale(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, SIGNALS)
    strand.send(running=1, speed="2,1", bed_height=0.7)
    written = strand.core.journal.database.total_changes
    for step in range(50):
        strand.send(speed=2 + step / 100)
    assert strand.core.journal.database.total_changes == written

    verdict = strand.pallet()
    assert verdict["signals"] == {"running": True, "speed": 2.49, "bed_height": 0.7}
    for burn in (verdict["red_layer"], *verdict["red_layer"]["zones"]):
        assert burn["thickness_mm"] == pytest.approx(700 * burn["thickness"], abs=0.06)
    assert verdict["red_layer"]["thickness_mm"] > 0
    assert strand.metric("signal_value") == verdict["signals"]

    strand.wait(40)
    strand.send(running=1)
    strand.send(speed=2.49, repeated=True)
    strand.wait(21)
    verdict = strand.pallet()
    assert verdict["signals"] == {"running": True, "speed": None, "bed_height": None}
    assert verdict["red_layer"]["thickness_mm"] is None
    assert strand.lost == ["speed", "bed_height"]
    assert strand.metric("signal_value") == {"running": 1}
    assert strand.metric("signal_lost") == {"running": 0, "speed": 1, "bed_height": 1}
    assert [row["signal_speed"] for row in strand.exported()] == [2.49, None]

    strand.restart()
    strand.wait(1)
    assert strand.lost
    strand.send(running=1, speed=2, bed_height=0.7)
    assert not strand.lost


def test_only_a_known_stop_suppresses(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, SIGNALS)
    for values, stopped in (
        ({"running": 0}, True),
        ({"running": "garbled"}, False),
        ({"running": 1, "speed": 0}, True),
        ({"speed": 2}, False),
        ({"running": 0}, True),
    ):
        strand.send(**values)
        assert strand.camera.strand_stopped == stopped, values
    assert not strand.lost  # it was unknown for only a moment
    strand.wait(61)
    assert not strand.camera.strand_stopped

    strand.send(running=0, at=utc_now() - timedelta(hours=1))
    assert not strand.camera.strand_stopped
    strand.send(running=0)
    strand.restart()
    strand.wait(1)
    assert strand.camera.strand_stopped
    strand.wait(60)
    assert not strand.camera.strand_stopped


def test_the_strand_topic_takes_the_usual_shapes(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, "")
    tags = b'{"values": [{"id": "Plc.Strand.Run", "v": 0, "q": %s}]}'
    for stop in (b"0", b"false", b'{"Running": false}', b'{"speed": 0}', tags % b"true"):
        strand.core.step(StrandInput("strand1", stop))
        assert strand.camera.strand_stopped, stop
        strand.core.step(StrandInput("strand1", b'{"running": true, "speed": 2.1}'))
        strand.wait(1000)
        assert strand.pallet()["signals"] == {"running": True, "speed": 2.1}
    for unknown in (b"what?", b"{}", tags % b"false"):
        strand.core.step(StrandInput("strand1", b"0"), StrandInput("strand1", unknown))
        assert not strand.camera.strand_stopped
        assert strand.core.dispatcher.overview({}).cameras["strand1"].strand is None
        assert strand.lost == ["running"]


def test_laboratory_results_join_the_pallets_that_they_describe(tmp_path, monkeypatch):
    strand, start = Strand(tmp_path, monkeypatch, LABORATORY), utc_now() - timedelta(hours=6)
    for minutes in (0, 10, 16, 60, 120):
        assert strand.pallet(time=start + timedelta(minutes=minutes))["signals"] == {}
    for minutes, value in ((180, 9.0), (60, 7.0), (60, 7.5)):  # late, and then corrected
        strand.send(feo=value, at=start + timedelta(minutes=minutes))
    assert strand.metric("signal_value") == {"feo": 9.0}
    taken = f"{start + timedelta(hours=2):%d.%m.%Y %H:%M}"
    (tmp_path / "lab.csv").write_text(f"Time;Basicity\n{taken};1,85\nsoon;1,9\n")
    strand.restart()
    strand.wait(3600)
    assert not strand.lost
    rows = strand.exported()
    assert [row["lab_feo"] for row in rows] == [7.5, 7.5, None, None, 9.0]
    assert [row["lab_basicity"] for row in rows] == [None, None, None, 1.85, None]
    assert abs(rows[0]["lab_feo_time"] - start - timedelta(hours=1)) < timedelta(seconds=1)


def test_state_codes():
    states = ("unknown", "normal", "under", "Over-sintered", "overcast")
    assert [state_code(state) for state in states] == [0, 1, 2, 3, 4]
    assert [state_code(state, normal="gut") for state in ("gut", "normal")] == [1, 4]
    stored = {"instance": "a", "origin": "live", "quality": "good", "state": "over"}
    assert Verdict.model_validate(stored).state_code == 3


def stored_results(strand):
    return [float(v) for (v,) in strand.core.journal.database.execute("SELECT value FROM samples")]


def test_on_a_full_disk_results_are_not_acknowledged_and_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("sinterwatch.journal.journal.MAX_WAITING_HISTORY", 3)
    strand, acks, start = Strand(tmp_path, monkeypatch, LABORATORY), [], utc_now()
    feo, database = strand.core.setup.config.signals[0], strand.core.journal.database
    database.execute("PRAGMA query_only = ON")
    strand.core.step(SignalInput([reading_of(feo, 7, start)], True, ack=lambda: acks.append(7)))
    for value in range(10, 20):  # at QoS 0, which nothing holds back
        strand.send(feo=value, at=start + timedelta(seconds=value))
    assert (acks, stored_results(strand)) == ([], [])

    database.execute("PRAGMA query_only = OFF")
    strand.wait(1)
    strand.wait(1)
    stored = stored_results(strand)
    assert (acks, stored[0], stored[-2:]) == ([7], 7, [18, 19])
    assert len(stored) <= 1 + 3


def test_a_sample_dated_in_the_future_does_not_hide_later_ones(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, LABORATORY)
    strand.send(feo=7, at=utc_now() + timedelta(days=3650))
    strand.send(feo=8, at=utc_now())
    assert strand.metric("signal_value") == {"feo": 8}


def test_values_that_arrive_too_old_point_to_the_clock(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, SIGNALS)
    strand.send(speed=2, at=utc_now() - timedelta(hours=1))
    assert "clock and time zone" in strand.core.alarm("strand1/signal_lost").message


def test_a_source_that_works_again_ends_the_alarm_and_keeps_the_result(tmp_path, monkeypatch):
    strand = Strand(tmp_path, monkeypatch, LABORATORY)
    strand.send(feo=8, at=utc_now())
    for problem, lost in (("refused", ["feo"]), (None, [])):
        strand.core.step(SignalInput([Reading("strand1", "feo", None, problem)]))
        strand.wait(10)
        assert strand.lost == lost
    assert strand.metric("signal_value") == {"feo": 8}
