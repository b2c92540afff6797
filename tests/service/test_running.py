"""The real process: starting, reloading, commands, and its manners towards others."""

import csv
import io
import json
import shutil
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from sinterwatch.simulator.converter import simulate_heats
from sinterwatch.simulator.faces import write_labelled_faces
from sinterwatch.simulator.options import Options
from tests.support.broker import wait_until
from tests.support.daemon import sinterwatch
from tests.support.plant import (
    COMMANDS,
    EVENTS,
    HEATS,
    OUTCOMES,
    REJECTED,
    RESULTS,
    STATE,
    STATUS,
    bof_section,
    camera_section,
    command,
    heat_records,
    query,
    wait_for_results,
)

REPLIES = f"{COMMANDS}/replies"


def of_sinter(event):
    return "verdict" in event["evidence"]


@pytest.fixture
def faces(tmp_path):
    write_labelled_faces(tmp_path / "faces", 12, 3, Options.of("sim://?size=320x240"))
    return tmp_path / "faces"


def test_it_waits_for_its_broker_and_connects_to_nothing_else(
    broker, start_daemon, sim_sinter_bundle, sim_bof_bundle
):
    broker.stop()
    daemon = start_daemon(camera_section(sim_sinter_bundle) + bof_section(sim_bof_bundle))
    wait_until(lambda: daemon.metric("sinterwatch_verdicts_total", state="normal"))
    assert daemon.metric("sinterwatch_broker_connected") == 0
    broker.start().subscriber().wait_for(STATUS, state="online")
    assert daemon.log.count("broker unreachable") == 1

    process = psutil.Process(daemon.process.pid)
    family = (process, *process.children(recursive=True))
    links = [link for each in family for link in each.net_connections()]
    peers = {link.raddr for link in links if link.raddr and link.laddr.port != daemon.metrics_port}
    own = {link.laddr for link in links}  # paho wakes itself through a pair of sockets
    assert peers - own == {("127.0.0.1", broker.port)}
    assert not [each.path for each in process.memory_maps() if "sklearn" in each.path]


def test_telemetry_is_off_before_onnxruntime_is_imported():
    script = "import sinterwatch, os, sys; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], env={}, text=True).split()
    assert words[0] == "1" and "onnxruntime" not in words


@pytest.mark.parametrize(
    ("setting", "message"),
    [("", "trained on simulated data"), ("allow_simulated = true\nnormal = 'ok'", "no class 'ok'")],
)
def test_a_bundle_that_does_not_fit_stops_the_start(
    start_daemon, sim_sinter_bundle, faces, setting, message
):
    config = f'[cameras.strand1]\nsource = "{faces}"\nmodel = "{sim_sinter_bundle}"\n{setting}'
    daemon = start_daemon(config, wait=False)
    assert daemon.process.wait(90) == 2
    assert message in daemon.log and len(daemon.log.splitlines()) == 1


def test_a_replay_told_to_exit_first_sends_every_verdict(broker, start_daemon, faces):
    listener = broker.subscriber()
    config = (
        f'mqtt.pictures = true\n[cameras.strand1]\nsource = "{faces}"\nat_end = "exit"\nfps = 0'
    )
    assert start_daemon(config).process.wait(90) == 0
    listener.wait_for(STATUS, state="offline")
    verdicts = listener.bodies(STATE, quality="no_model", state="unknown")
    assert len(verdicts) == 12 and all(verdict["red_layer"] for verdict in verdicts)
    assert not listener.bodies(EVENTS, event="raised")
    pictures = [heard.body for heard in listener.heard if heard.topic.endswith("/picture")]
    assert pictures[0].startswith(b"\xff\xd8")


def test_a_verdict_expires(broker, start_daemon, faces):
    listener = broker.subscriber()
    start_daemon(f'[cameras.strand1]\nsource = "{faces}"\nfps = 0\nvalid_seconds = 1')
    listener.wait_for(STATE, state="unknown", quality="stale", reason="the replay has ended")


def test_a_bad_bundle_stops_only_its_own_stream_until_a_reload(
    broker, start_daemon, tmp_path, sim_sinter_bundle, sim_bof_bundle
):
    bof = shutil.copytree(sim_bof_bundle, tmp_path / "bof")
    (graph := next(bof.glob("*.onnx"))).write_bytes(b"damaged")
    listener, records = broker.subscriber(), heat_records(30)
    daemon = start_daemon(camera_section(sim_sinter_bundle) + bof_section(bof))
    listener.wait_for(STATUS, state="online")
    listener.wait_for(EVENTS, alarm="bof/model", event="raised")
    for record in records:
        broker.publish(HEATS, record)
    listener.wait_for(STATE, quality="good")
    assert not listener.bodies(RESULTS)

    shutil.copyfile(sim_bof_bundle / graph.name, graph)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for_results(listener, records)
    listener.wait_for(EVENTS, alarm="bof/model", active=False)


def test_a_reload_loses_no_frame_and_a_bad_one_changes_nothing(
    broker, start_daemon, tmp_path, sim_sinter_bundle, faces
):
    camera = f'[cameras.strand1]\nsource = "{faces}"\nat_end = "loop"\nallow_simulated = true\n'
    listener = broker.subscriber()
    daemon = start_daemon(camera)
    listener.wait_for(STATE, quality="no_model")
    daemon.config.write_text(f'{camera}model = "{sim_sinter_bundle}"')
    daemon.process.send_signal(signal.SIGHUP)
    model = listener.wait_for(STATE, quality="good")[0]["model"]

    for number, mistake in enumerate([f'model = "{tmp_path}/nowhere"', "modle = 1"], start=1):
        daemon.config.write_text(camera + mistake)
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("reload refused", count=number)
    assert "nowhere" in daemon.log and "did you mean model?" in daemon.log
    listener.wait_for(EVENTS, alarm="daemon/config", event="raised")
    listener.wait_for(STATE, model=model, count=len(listener.bodies(STATE, model=model)) + 13)
    frames = [verdict["frame"] for verdict in listener.bodies(STATE) if verdict["frame"]]
    assert frames == (frames[:12] * len(frames))[: len(frames)] and len(set(frames)) == 12


def test_commands_and_alarm_state_across_restarts(broker, start_daemon, sim_sinter_bundle):
    listener = broker.subscriber()
    camera = camera_section(sim_sinter_bundle, states="under")
    daemon = start_daemon(camera)
    (alarm,) = listener.wait_for(EVENTS, of_sinter, event="raised")

    def answer(order, **options):
        broker.publish(COMMANDS, order, **options)
        return listener.wait_for(REPLIES, id=order["id"])[0]

    assert "commands are off" in answer(command("acknowledge", alarm))["reason"]
    assert daemon.stop() == 0
    broker.publish(COMMANDS, retained := command("acknowledge", alarm), retain=True)
    daemon.config.write_text(f"mqtt.commands = true\n{camera}")
    daemon.start()
    assert "retained" in listener.wait_for(REPLIES, id=retained["id"])[0]["reason"]
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    for refused in (
        command("acknowledge", alarm, time=yesterday),
        command("acknowledge", alarm, occurrence=99),
        command("shelve", alarm, seconds=86_400),
        command("silence", alarm),
    ):
        assert answer(refused)["outcome"] == "refused"
    for action in ("acknowledge", "shelve"):
        order = command(action, alarm)
        assert answer(order)["outcome"] == "done"
    broker.publish(COMMANDS, order)
    first, again = listener.wait_for(REPLIES, id=order["id"], count=2)
    assert first == again

    assert daemon.stop() == 0
    verdicts = len(listener.bodies(STATE, quality="good"))
    daemon.start()
    listener.wait_for(STATE, quality="good", count=verdicts + 8)
    told = [event["state"] for event in listener.bodies(EVENTS, alarm=alarm["alarm"])]
    assert told == ["unacknowledged", "acknowledged", "shelved"]
    assert len(listener.bodies(f"sinterwatch/alarms/{alarm['alarm']}")) == 3
    assert ("shift-a", "shelve") in query(daemon, "SELECT user, action FROM actions")

    exported = sinterwatch("export", "alarms", "--config", daemon.config).stdout
    rows = [row for row in csv.DictReader(io.StringIO(exported)) if row["alarm"] == alarm["alarm"]]
    assert [row["state"] for row in rows] == told
    since = ("--since", yesterday[:10])
    exported = sinterwatch("export", "verdicts", "--config", daemon.config, *since).stdout
    assert float(list(csv.DictReader(io.StringIO(exported)))[3]["probability_under"]) > 0

    assert daemon.stop() == 0
    daemon.config.write_text("")
    daemon.start()
    wait_until(lambda: not [topic for topic in broker.retained() if "strand1" in topic])


def test_a_stopped_strand_suppresses_its_alarm(broker, start_daemon, sim_sinter_bundle):
    listener = broker.subscriber()
    start_daemon(camera_section(sim_sinter_bundle, states="under"))
    (alarm,) = listener.wait_for(EVENTS, of_sinter, event="raised")
    broker.publish("sinterwatch/sinter/strand1/strand", {"running": False, "speed": 0})
    listener.wait_for(EVENTS, alarm=alarm["alarm"], state="suppressed")
    listener.wait_for(STATE, state="unknown", quality="strand_stopped")
    verdicts = len(listener.bodies(STATE, state="under"))
    broker.publish("sinterwatch/sinter/strand1/strand", {"running": True})
    listener.wait_for(STATE, state="under", count=verdicts + 1)


def test_heats_outcomes_and_the_way_back_to_training(
    broker, start_daemon, sim_bof_bundle, tmp_path
):
    listener, records = broker.subscriber(), heat_records(400)
    daemon = start_daemon(bof_section(sim_bof_bundle))
    listener.wait_for(STATUS, state="online")
    readings = [
        {"HEAT_ID": h["heat_id"], "end_temp": h["end_temp"]} for h in simulate_heats(400, 7)
    ]
    broker.publish(OUTCOMES, readings[:100])
    broker.publish(HEATS, records)
    broker.publish(OUTCOMES, readings[100:])
    broker.publish(HEATS, records[0])
    broker.publish(HEATS, records[0] | {"oxygen": records[0]["oxygen"] + 50})
    broker.publish(OUTCOMES, {"heat_id": "cold", "end_temp": 0})
    assert "implausible" in listener.wait_for(REJECTED, heat_id="cold")[0]["reason"]

    revisions = listener.bodies(RESULTS, heat_id=records[0]["heat_id"])
    assert [result["revision"] for result in revisions] == [1, 2]
    latest = broker.retained("sinterwatch/bof/latest/+").values()
    assert {result["heat_id"] for result in latest} == {r["heat_id"] for r in records[-2:]}
    assert 0.5 < wait_until(lambda: daemon.metric("sinterwatch_bof_hit_ratio")) < 1

    table = tmp_path / "heats.csv"
    sinterwatch("export", "heats", "--config", daemon.config, "--out", table)
    assert len(table.read_text().splitlines()) == 401
    columns = ("--id", "heat_id", "--actual", "end_temp", "--target", "target_temp")
    sinterwatch("train", "bof", table, "--out", tmp_path / "again", *columns)
    assert json.loads(sinterwatch("inspect", tmp_path / "again", "--json").stdout)["simulated"]


def test_a_late_heat_is_scored_but_raises_no_alarm(broker, start_daemon, sim_bof_bundle):
    listener, (late, fresh) = broker.subscriber(), heat_records(2)
    start_daemon(bof_section(sim_bof_bundle))
    listener.wait_for(STATUS, state="online")
    for record, age in ((late, timedelta(hours=3)), (fresh, timedelta(0))):
        when = (datetime.now(UTC) - age).isoformat()
        broker.publish(
            HEATS, record | {"scrap_weight": record["scrap_weight"] + 6000, "time": when}
        )
    assert all(result["labels"]["too_cold"] for result in listener.wait_for(RESULTS, count=2))
    (event,) = listener.wait_for(EVENTS, event="raised", priority="low")
    assert event["alarm"] == f"bof-{fresh['converter']}/too_cold"


def test_daemons_share_a_broker_but_not_a_prefix_or_a_folder(broker, start_daemon):
    listener = broker.subscriber()
    plant = start_daemon(camera_section())
    (online, *_) = listener.wait_for(STATUS, state="online")
    start_daemon('mqtt.prefix = "trial"', name="trial")
    listener.wait_for("trial/status", state="online")

    copy = start_daemon(camera_section(), name="copy", wait=False)
    assert copy.process.wait(90) == 2
    assert f"held by the running instance {online['instance']}" in copy.log
    twin = sinterwatch("run", "--config", plant.config, status=2)
    assert "another daemon is using the state folder" in twin.stderr

    checked = sinterwatch("check", "--config", plant.config, env=plant.env)
    assert "in use by the running daemon" in checked.stdout
    assert {body["instance"] for body in listener.bodies("sinterwatch/#")} == {online["instance"]}
    assert not listener.bodies(STATUS, state="offline")


def test_check_names_each_thing_that_is_wrong(broker, tmp_path, faces):
    broker.stop()
    config = tmp_path / "sinterwatch.toml"
    config.write_text(
        f'mqtt.port = {broker.port}\n[cameras.good]\nsource = "{faces}"\n'
        '[cameras.bad]\nsource = "no-such-folder"\nmodel = "no-such-bundle"'
    )
    lines = sinterwatch("check", "--config", config, status=2).stdout.splitlines()
    failed = [line.split(":")[0].split(maxsplit=1)[1] for line in lines if "FAILED" in line]
    assert failed == ["broker", "bad model", "bad source"]
    assert any("320x240 frames in celsius" in line for line in lines)
    assert not (tmp_path / "state").exists()


def test_systemd_is_told_and_logs_can_be_json(broker, start_daemon):
    broker.stop()  # no reason to starve the watchdog
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # the kernel picks a name in the abstract namespace
        systemd.settimeout(90)
        address = "@" + systemd.getsockname()[1:].decode()
        daemon = start_daemon('log.format = "json"', env={"NOTIFY_SOCKET": address})

        def hear(assignment):
            while assignment not in (lines := systemd.recv(4096).decode().splitlines()):
                pass
            return lines

        assert "broker unreachable" in hear("READY=1")[1]
        hear("WATCHDOG=1")
        daemon.process.send_signal(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        daemon.process.terminate()
        hear("STOPPING=1")
    assert daemon.process.wait(90) == 0
    assert json.loads(daemon.log.splitlines()[-1])["message"] == "daemon stopped"
