"""The heat desk with its real journal, alarms and bundle, but no broker."""

import json
from datetime import timedelta
from types import SimpleNamespace

import pytest

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.config.load import load_config
from sinterwatch.journal.journal import Journal
from sinterwatch.metrics.counters import Metrics
from sinterwatch.mqtt.clients import HEATS
from sinterwatch.mqtt.connection import Delivery
from sinterwatch.service.setup import load_setup
from sinterwatch.service.streams.alarms import AlarmDesk
from sinterwatch.service.streams.heats import HeatDesk
from sinterwatch.service.unit_of_work import Ledger
from tests.support.plant import bof_section, camera_section, heat_records


@pytest.fixture
def desks(tmp_path, sim_bof_bundle):
    config = tmp_path / "sinterwatch.toml"
    config.write_text(
        f"journal.reserve_megabytes = 0\n{camera_section()}{bof_section(sim_bof_bundle)}"
    )
    setup = load_setup(load_config(config))
    ledger, metrics = Ledger(Journal(tmp_path, setup.config.journal)), Metrics(lambda: None)
    alarms = AlarmDesk(setup, ledger, metrics, pin=lambda verdict: None)
    return HeatDesk(setup, ledger, alarms, metrics), alarms, ledger


def deliver(heats, records):
    payload, connection = json.dumps(records).encode(), SimpleNamespace(closed=True)
    heats.receive(Delivery(HEATS, payload, False, False, False, connection, 1, 1))


def results(ledger):
    return sum(message.topic == "bof/results" for message in ledger.outbox.pending.values())


def active(alarms):
    return {alarm.alarm for alarm in alarms.system.alarms() if alarm.active}


def test_heats_that_wait_for_the_disk_do_not_hide_a_silent_camera(desks, monkeypatch):
    heats, alarms, ledger = desks
    ledger.journal.database.execute("PRAGMA query_only = ON")
    deliver(heats, heat_records(1))
    heats.work()
    later = alarms.now() + timedelta(hours=1)
    monkeypatch.setattr(alarms, "now", lambda: later)
    heats.work()
    alarms.tell(AlarmSystem.tick)
    assert "strand1/no_verdict" in active(alarms)

    ledger.journal.database.execute("PRAGMA query_only = OFF")
    ledger.commit()
    heats.work()
    assert results(ledger) == 1


def test_a_backlog_of_batches_does_not_hold_the_hub_until_it_is_done(desks, monkeypatch):
    heats, _, ledger = desks
    monkeypatch.setattr("sinterwatch.service.streams.heats.GROUP_SECONDS", 0)
    records = heat_records(6)
    deliver(heats, records[:3]), deliver(heats, records[3:])
    assert [(heats.work(), results(ledger)) for _ in range(2)] == [(True, 3), (False, 6)]


def test_a_new_model_does_not_inherit_the_accuracy_alarm(desks):
    heats, alarms, _ = desks
    alarms.tell(AlarmSystem.on_accuracy, 200, {"too_cold": 0.4}, {"too_cold": 0.1})
    assert "bof/accuracy" in active(alarms)
    heats.apply(heats.setup)
    heats.tick(listening=True)
    assert "bof/accuracy" not in active(alarms)
