"""The heat stream with its real dispatcher, journal, alarms and bundle, but no broker."""

import json
from datetime import timedelta

import pytest

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.messages.inputs import RecordsInput
from sinterwatch.service.streams.heats import HeatStream
from tests.support.core import Core
from tests.support.plant import bof_section, camera_section, heat_records


@pytest.fixture
def core(tmp_path, sim_bof_bundle):
    return Core(tmp_path, camera_section() + bof_section(sim_bof_bundle), HeatStream)


def heats(records, **fields):
    return RecordsInput("heats", json.dumps(records).encode(), "key", **fields)


def active(core):
    return {alarm.alarm for alarm in core.dispatcher.overview({}).alarms if alarm.active}


def test_heats_that_wait_for_the_disk_do_not_hide_a_silent_camera(core, monkeypatch):
    acks = []
    core.journal.database.execute("PRAGMA query_only = ON")
    core.step(heats(heat_records(1), ack=lambda: acks.append(True)))
    core.step()
    later = core.context.clock.now() + timedelta(hours=1)
    monkeypatch.setattr(core.context.clock, "now", lambda: later)
    core.step()
    core.step()
    assert "strand1/no_verdict" in active(core)
    assert (acks, core.pending("bof/results")) == ([], [])

    core.journal.database.execute("PRAGMA query_only = OFF")
    core.step()
    core.step()
    assert len(acks) == len(core.pending("bof/results")) == 1


def test_a_failed_group_spares_what_other_streams_had_staged(core):
    core.step(heats(heat_records(1)))
    core.journal.database.execute("PRAGMA query_only = ON")
    core.alarms.notify(AlarmSystem.on_config, "a mistake")
    core.step()
    assert core.pending("alarms/daemon/config") and not core.pending("bof/results")
    assert "daemon/config" in active(core)


def test_a_backlog_of_batches_does_not_hold_the_dispatcher_until_it_is_done(core, monkeypatch):
    monkeypatch.setattr("sinterwatch.service.streams.heats.GROUP_SECONDS", 0)
    records = heat_records(6)
    core.step(heats(records[:3]), heats(records[3:]))
    for answered in (3, 6):
        core.step()
        assert len(core.pending("bof/results")) == answered


def test_a_new_model_does_not_inherit_the_accuracy_alarm(core):
    core.step()
    core.alarms.notify(AlarmSystem.on_accuracy, 200, {"too_cold": 0.4}, {"too_cold": 0.1})
    core.step()
    assert "bof/accuracy" in active(core)
    core.dispatcher.apply(core.setup)
    core.step()
    assert "bof/accuracy" not in active(core)
