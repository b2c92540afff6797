"""The delivery guarantee, against real Mosquitto and the real process. Kills are in test_chaos."""

import errno
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.broker import wait_until
from tests.support.network import Relay
from tests.support.plant import (
    COMMANDS,
    EVENTS,
    HEATS,
    REJECTED,
    RESULTS,
    STATE,
    STATUS,
    assert_each_told_once,
    bof_section,
    camera_section,
    command,
    heat_records,
    query,
    wait_for_results,
)

EXCURSIONS = "under:8,normal:8"


@pytest.fixture
def config(sim_sinter_bundle, sim_bof_bundle):
    return camera_section(sim_sinter_bundle, EXCURSIONS) + bof_section(sim_bof_bundle)


def send(broker, records):
    for record in records:
        broker.publish(HEATS, record)


def settle(daemon, listener, records):
    wait_for_results(listener, records)
    assert daemon.stop() == 0
    assert query(daemon, "SELECT * FROM outbox") == []
    (last,) = query(daemon, "SELECT id FROM verdicts ORDER BY seq DESC LIMIT 1")[0]
    listener.wait_for(STATE, id=last)
    return assert_each_told_once(listener, daemon, records)


@pytest.mark.parametrize("forget", [False, True], ids=["sessions kept", "sessions lost"])
def test_broker_restart(broker, start_daemon, config, forget):
    # Through a relay, so that the listener is back first: a broker that has forgotten it cannot
    # keep anything for it.
    relay = Relay(broker.port)
    listener, records = broker.subscriber(), heat_records(60)
    quick = {"SINTERWATCH_MQTT__PORT": str(relay.port), "SINTERWATCH_MQTT__KEEPALIVE_SECONDS": "2"}
    daemon = start_daemon(config, env=quick)
    listener.wait_for(STATUS, state="online")
    send(broker, records[:30])
    wait_for_results(listener, records[:30])
    latest = broker.retained("sinterwatch/bof/latest/+")

    relay.stalled = True
    broker.stop(forget=forget)
    events_before = query(daemon, "SELECT count(*) FROM events")
    wait_until(lambda: query(daemon, "SELECT count(*) FROM events") > events_before)
    broker.start()
    wait_until(
        lambda: broker.publish("sinterwatch/back", {}) or listener.bodies("sinterwatch/back")
    )
    beats = len(listener.bodies(STATUS, state="online"))
    relay.stalled = False
    listener.wait_for(STATUS, state="online", count=beats + 1)

    wait_until(lambda: broker.retained("sinterwatch/bof/latest/+") == latest)
    send(broker, records[30:])
    settle(daemon, listener, records)
    assert len(latest) == 2
    assert broker.retained(STATE)[STATE]["quality"] == "stopped"
    relay.close()


def test_silent_stall(broker, start_daemon, config):
    relay = Relay(broker.port)
    listener, records = broker.subscriber(), heat_records(80)
    quick = {"SINTERWATCH_MQTT__PORT": str(relay.port), "SINTERWATCH_MQTT__KEEPALIVE_SECONDS": "2"}
    daemon = start_daemon(config, env=quick)
    listener.wait_for(STATUS, state="online")
    send(broker, records[:40])
    relay.stalled = True
    send(broker, records[40:])
    daemon.wait_for_log("broker unreachable")
    listener.wait_for(STATUS, state="offline")
    wait_until(lambda: daemon.metric("sinterwatch_outbox_messages") > 10)
    resumed = time.time()
    relay.stalled = False
    settle(daemon, listener, records)

    states = [heard for heard in listener.heard if heard.topic == STATE]
    times = [state["time"] for state in {h.body["id"]: h.body for h in states}.values()]
    assert times == sorted(times)
    held_up = [h for h in states if h.at > resumed > _seconds(h.body["time"])]
    assert held_up, "what happened during the stall is told afterwards, with its own time"
    relay.close()


def _seconds(text):
    return datetime.fromisoformat(text).timestamp()


def test_backlog_of_ten_thousand(broker, start_daemon, sim_bof_bundle):
    listener, records = broker.subscriber(), heat_records(10_000)
    daemon = start_daemon(bof_section(sim_bof_bundle))
    listener.wait_for(STATUS, state="online")
    assert daemon.stop() == 0
    [listener.publish(HEATS, record) for record in records][-1].wait_for_publish(120)
    daemon.start()
    wait_for_results(listener, records, timeout=300)
    wait_until(lambda: not query(daemon, "SELECT 1 FROM outbox"))
    assert daemon.stop() == 0
    assert_each_told_once(listener, daemon, records)
    assert [r["heat_id"] for r in listener.bodies(RESULTS)] == [r["heat_id"] for r in records]


def test_two_thousand_bad_records_before_a_good_one(broker, start_daemon, sim_bof_bundle):
    listener, (good,) = broker.subscriber(), heat_records(1)
    daemon = start_daemon(bof_section(sim_bof_bundle))
    listener.wait_for(STATUS, state="online")
    bad = [b"\xff\xfe", "[" * 5000, "{}", '{"heat_id": 1}', "null", good | {"hm_temp": "NaN?"}]
    for number in range(1999):
        listener.publish(HEATS, bad[number % len(bad)])
    listener.publish(HEATS, " " * 2_000_000)
    listener.publish(HEATS, good)
    listener.wait_for(RESULTS, heat_id=good["heat_id"])
    assert len({rejection["id"] for rejection in listener.bodies(REJECTED)}) == 2000
    assert daemon.metric("sinterwatch_heats_total", outcome="rejected") == 2000
    assert listener.bodies(EVENTS, event="raised", alarm="bof/rejections")
    assert daemon.log.count("record rejected") < 100


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(path):
    with path.open("ab", buffering=0) as file, pytest.raises(OSError) as full:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC


def test_disk_that_fills(broker, small_disk, start_daemon, config):
    listener, records = broker.subscriber(), heat_records(90)
    head = f'state_dir = "{small_disk}"\nmqtt.commands = true\njournal.reserve_megabytes = 4\n'
    daemon = start_daemon(head + config)
    daemon.state_dir = small_disk
    listener.wait_for(STATUS, state="online")
    filler = small_disk / "filler"

    fill(filler)
    send(broker, records[:10])
    wait_for_results(listener, records[:10])
    daemon.wait_for_log("using its reserve")

    wait_until(lambda: fill(filler) or "journal cannot be written" in daemon.log)
    send(broker, records[10:])
    (alarm,) = listener.wait_for(EVENTS, alarm="daemon/journal", event="raised")
    broker.publish(COMMANDS, order := command("acknowledge", alarm))
    listener.wait_for(f"{COMMANDS}/replies", id=order["id"], outcome="done")
    of_strand = lambda event: event["alarm"].startswith("strand1/")  # noqa: E731
    listener.wait_for(EVENTS, of_strand, count=len(listener.bodies(EVENTS, of_strand)) + 1)
    assert len(listener.bodies(RESULTS)) == 10

    filler.unlink()
    settle(daemon, listener, records)
    assert (small_disk / "journal.sqlite3").exists()


def test_clock_steps(broker, start_daemon, config, tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if library is None:
        pytest.skip("needs Debian's faketime")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    # libfaketime 0.9.10 breaks the system call behind time.sleep.
    (tmp_path / "sitecustomize.py").write_text(
        "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds)"
    )
    faked = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    listener, records = broker.subscriber(), heat_records(60)
    daemon = start_daemon(config, env=faked)
    listener.wait_for(STATUS, state="online")
    for number, step in enumerate(["+3650d", "-400d", "+0"]):
        send(broker, records[20 * number : 20 * number + 20])
        offset.with_suffix(".new").write_text(step)
        offset.with_suffix(".new").replace(offset)
        daemon.wait_for_log("the system clock has jumped", count=number + 1)
        listener.wait_for(
            STATE, quality="good", count=len(listener.bodies(STATE, quality="good")) + 3
        )
    events = settle(daemon, listener, records)
    assert not [event for event in events if "no_verdict" in event["alarm"]]
    assert not [event for event in events if "silent" in event["alarm"]]
    assert not listener.bodies(STATE, quality="stale")
    assert query(daemon, "SELECT count(*) FROM heats") == [(60,)]
