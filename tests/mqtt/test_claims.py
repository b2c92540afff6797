"""Whose the prefix is, and who gets its heats."""

import json
import shutil
from datetime import timedelta

import pytest

from sinterwatch.cli.take_over import take_over
from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import SessionLost
from sinterwatch.mqtt.connection import Connection, Delivery
from sinterwatch.mqtt.probes import round_trip
from sinterwatch.mqtt.settings import MqttSettings
from tests.support.link import presence
from tests.support.plant import HEATS, STATUS

ALARM = "alarms/strand1/abnormal"


@pytest.fixture
def run(tmp_path, broker, monkeypatch):
    """Claim the prefix as a daemon does, and stop."""
    monkeypatch.setattr("sinterwatch.mqtt.presence.HEARTBEAT_SECONDS", 0.1)

    def run(name, last_word="offline", **settings):
        daemon = presence(tmp_path / name, broker.port, **settings)
        daemon.claim()
        round_trip(daemon.settings, "status", daemon.status(last_word), retain=True)
        return daemon

    return run


def assert_refused(run, name, **settings):
    with pytest.raises(InputError, match="sinterwatch take-over"):
        run(name, **settings)


def as_0_1_0(daemon, **changes):
    status = json.loads(daemon.status("offline"))
    return {key: status[key] for key in status.keys() - {"claim", "session"}} | changes


@pytest.mark.parametrize("last_word", ["offline", "online"])
def test_copies_are_refused_while_the_plant_is_stopped(run, tmp_path, last_word):
    run("plant", last_word)
    shutil.copytree(tmp_path / "plant", tmp_path / "copied folder")
    for name in ("copy", "copy", "copied folder"):
        assert_refused(run, name)
    assert_refused(run, "replay", live=False)
    run("trial", prefix="trial")
    run("plant")


def test_the_plant_keeps_its_claim_whatever_becomes_of_its_folder_or_name(run, tmp_path):
    claim = run("plant").file.record.claim
    shutil.rmtree(tmp_path / "plant")
    assert run("plant").file.record.claim == claim
    (tmp_path / "plant" / "mqtt.json").write_bytes(b"\xff\0")
    assert run("plant").file.record.claim == claim
    assert run("plant", host_name="renamed").file.record.claim == claim
    assert run("plant", live=False).file.record.claim == claim


def test_replays_come_and_go_and_never_hold_the_prefix(run):
    for name, last_word in [("first", "offline"), ("second", "online"), ("third", "offline")]:
        run(name, last_word, live=False)
    run("plant")


def test_the_status_of_release_0_1_0_holds_the_prefix_for_its_sender(run, broker, tmp_path):
    broker.publish(STATUS, as_0_1_0(presence(tmp_path / "plant", broker.port)), retain=True)
    assert_refused(run, "copy")
    run("plant", host_name="new-container")


def test_after_a_take_over_the_old_machine_is_the_one_refused(run, broker, tmp_path):
    run("old")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    (config := tmp_path / "new.toml").write_text(f'state_dir = "new"\nmqtt.port = {broker.port}')
    take_over(config)
    assert_refused(run, "old")
    shutil.copy(tmp_path / "old" / "mqtt.json", tmp_path / "new")  # the backup, restored late
    run("new")
    assert_refused(run, "old")


def test_a_copy_that_got_in_while_the_broker_knew_nothing_gives_way(run, broker):
    run("plant")
    broker.publish(STATUS, "", retain=True)
    copy, plant = run("copy", "online"), run("plant")

    def heartbeat(sender):
        return Delivery("status", sender.status("online").encode(), False, False, False, print)

    plant.check_conflict(heartbeat(copy))
    with pytest.raises(InputError, match="running instance"):
        copy.check_conflict(heartbeat(plant))
    assert_refused(run, "copy")


def test_a_trial_of_long_ago_is_not_senior_to_the_plant(run, broker):
    run("trial").file.update(held_at=utc_now() - timedelta(days=8))
    broker.publish(STATUS, "", retain=True)
    run("plant")
    assert_refused(run, "trial")


@pytest.mark.parametrize(
    "started", ["0001-01-01T00:00:00+14:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-14:00"]
)
def test_a_status_that_no_daemon_sent_is_ignored(run, broker, tmp_path, started):
    status = as_0_1_0(presence(tmp_path / "other", broker.port), started=started, state="online")
    broker.publish(STATUS, status, retain=True)
    run("plant").check_conflict(
        Delivery("status", json.dumps(status).encode(), *[False] * 3, print)
    )


def test_a_trial_takes_no_heat_and_erases_no_alarm(broker, start_link):
    plant = start_link(client_id="works")
    plant.stage(ALARM, {"active": True}, retain=True)
    plant.settle().stop()
    for number in range(25):
        broker.publish(HEATS, number)
    before = broker.retained()

    copy = start_link("copy", client_id="works")
    assert "take-over" in str(copy.until(lambda: copy.failure).failure)
    trial = start_link("trial", client_id="works", prefix="trial").settle()
    broker.publish("trial/bof/heats", 99)
    assert trial.until(lambda: trial.heats).heats == [99]
    assert copy.heats == []
    assert broker.retained("sinterwatch/#") == before

    plant = start_link(client_id="works")
    assert plant.until(lambda: len(plant.inputs) == 25).heats == list(range(25))


@pytest.mark.parametrize("prefix", ["sinterwatch", "changed"])
def test_the_session_of_release_0_1_0_serves_only_its_own_prefix(
    broker, start_link, tmp_path, prefix
):
    def old_session(receive):
        settings = MqttSettings(port=broker.port, client_id="works")
        (connection := Connection(settings, "heats", receive, keep_session=True)).open()
        connection.subscribe(["bof/heats"])
        return connection

    old_session(print).close()
    for number in range(25):
        broker.publish(HEATS, number)
    old = presence(tmp_path / "plant", broker.port)
    broker.publish(f"{prefix}/status", as_0_1_0(old), retain=True)

    link = start_link(client_id="works", prefix=prefix)
    if prefix == "sinterwatch":
        assert link.until(lambda: len(link.inputs) == 25).heats == list(range(25))
        return
    link.until(lambda: link.inputs).settle()
    assert isinstance(link.inputs[0], SessionLost)
    broker.publish("changed/bof/heats", 99)
    assert link.until(lambda: link.heats).heats == [99]
    waiting = []
    old_session(waiting.append).close()
    assert waiting[0].payload == b"0"


def test_only_a_lost_session_is_reported(broker, start_link):
    link = start_link().settle()
    for forget in (False, True):
        assert link.inputs == []
        broker.stop(forget=forget)
        link.until(lambda: not (link.transport.sending or link.transport.receiving))
        broker.start()
        link.settle()
    assert link.until(lambda: link.inputs).inputs == [SessionLost()]
