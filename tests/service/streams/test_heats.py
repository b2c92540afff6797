"""The heat stream with its real dispatcher, journal, alarms and bundle, but no broker."""

import json
import tracemalloc
from dataclasses import replace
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


def test_tonnes_for_kilograms_alarm_as_bad_records_and_not_as_hot_heats(core):
    records = [each | {"converter": "B", "time": None} for each in heat_records(5)]
    for record in records:
        core.step(heats(record | {"scrap_weight": record["scrap_weight"] / 1000}))
        core.step()
    results = [json.loads(each) for each in core.pending("bof/results")]
    assert all("scrap_weight" in each["out_of_range"] for each in results)
    assert max(each["probabilities"]["too_hot"] for each in results) > 0.9
    (event,) = (e for e in map(json.loads, core.pending("events")) if e["alarm"].startswith("bof"))
    assert event["alarm"] == "bof/rejections"
    assert "scrap_weight" in event["evidence"]["reason"]


def test_a_new_grade_is_no_bad_record(core):
    core.step(heats([each | {"grade": "new"} for each in heat_records(5)]))
    core.step()
    assert all("grade" in json.loads(r)["out_of_range"] for r in core.pending("bof/results"))
    assert "bof/rejections" not in active(core)


@pytest.mark.parametrize("fault", [{"heat_id": None}, {"hm_temp": "hot"}, {"time": "soon"}])
def test_rejections_are_counted_for_their_converter(core, fault):
    for record in heat_records(5):
        core.step(heats([record | {"converter": "B"} | fault, record | {"converter": "A"}]))
    core.step()
    assert {json.loads(each)["converter"] for each in core.pending("bof/rejected")} == {"B"}
    assert "bof/rejections" in active(core)


@pytest.mark.parametrize(("bad", "good"), [(None, []), ("B", []), ("B", ["A"])])
def test_rejected_outcomes_alarm_although_the_heats_are_good(core, bad, good):
    def send(record, converter, end_temp):
        outcome = {"heat_id": record["heat_id"], "converter": converter, "end_temp": end_temp}
        core.step(RecordsInput("outcomes", json.dumps(outcome).encode(), "key"))
        core.step()

    for record in heat_records(5):
        assert "bof/rejections" not in active(core)
        send(record, bad, 1923)  # in kelvin
        core.step(heats([record | {"converter": name} for name in (bad, *good)]))
        for name in good:
            send(record, name, 1650)
    core.step()
    core.alarms.restore()
    core.step()
    alarm = core.alarm("bof/rejections")
    assert alarm.active and "5 or more outcomes in a row" in alarm.message
    assert "1923 is implausible" in alarm.evidence["reason"]
    send(record, bad, 1650)
    assert "bof/rejections" not in active(core)


@pytest.mark.parametrize(("limit", "value"), [("MAX_MESSAGES", 2), ("MAX_BYTES", 2500)])
def test_overflow_drops_only_what_is_not_durable_and_says_so(core, monkeypatch, limit, value):
    monkeypatch.setattr(f"sinterwatch.service.streams.waiting_records.{limit}", value)
    monkeypatch.setattr("sinterwatch.service.streams.heats.GROUP_SECONDS", 60)
    core.dispatcher.apply(replace(core.setup, classifier=None))
    records = heat_records(9)
    for index, record in enumerate(records):
        payload = json.dumps(record).ljust(1000).encode()
        core.step(RecordsInput("heats", payload, str(index), durable=index < 3))
    core.dispatcher.apply(core.setup)
    core.step()
    core.step()
    scored = [json.loads(each)["heat_id"] for each in core.pending("bof/results")]
    assert scored == [each["heat_id"] for each in records[:3] + records[-2:]]
    (rejection,) = core.pending("bof/rejected")
    assert "4 messages sent at QoS 0 were lost" in rejection


def test_an_oversize_message_waits_without_its_payload(core):
    core.dispatcher.apply(replace(core.setup, classifier=None))
    acks = []
    tracemalloc.start()
    core.step(RecordsInput("heats", b" " * 3_000_000, "key", ack=lambda: acks.append(True)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000
    core.dispatcher.apply(core.setup)
    core.step()
    core.step()
    assert acks and "over the limit" in core.pending("bof/rejected")[0]


@pytest.mark.parametrize(("failing", "rejected"), [([1], 1), (range(1, 11), 13)])
def test_a_record_that_raises_is_rejected_and_holds_up_no_other(
    core, monkeypatch, failing, rejected
):
    records, acks, classify = heat_records(15), [], core.setup.classifier.classify

    def faulty(record, **sender):
        if record.heat_id in [records[index]["heat_id"] for index in failing]:
            raise ZeroDivisionError
        return classify(record, **sender)

    monkeypatch.setattr(core.setup.classifier, "classify", faulty)
    core.step(*(heats(part, ack=lambda: acks.append(1)) for part in (records[:14], records[14:])))
    for _ in range(30):
        core.step()
    assert (len(acks), len(core.pending("bof/rejected"))) == (2, rejected)
    assert len(core.pending("bof/results")) == 15 - rejected
