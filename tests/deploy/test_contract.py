"""The real daemon behind the shipped broker settings, held to the shipped schemas."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from jsonschema import Draft202012Validator, FormatChecker
from paho.mqtt.client import CallbackAPIVersion, Client, topic_matches_sub

from tests.support.broker import Broker, wait_until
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
)
from tools import schemas

DEPLOY = Path(__file__).parents[2] / "deploy"
FORMATS = FormatChecker([])


@FORMATS.checks("date-time", raises=ValueError)
def has_an_offset(text):
    return not isinstance(text, str) or datetime.fromisoformat(text).tzinfo


def closed(schema):
    """Subscribers are told to ignore unknown fields, but we must not send undeclared ones."""
    return {"additionalProperties": False} | schema if "properties" in schema else schema


def login(user, password=None):
    return lambda client: client.username_pw_set(user, password or f"{user}-password")


@pytest.fixture
def broker(tmp_path):
    broker = Broker(folder := tmp_path / "broker")
    passwords = folder / "sinterwatch.passwords"
    rules = (DEPLOY / "mosquitto" / "sinterwatch.acl").read_text()
    (folder / "sinterwatch.acl").write_text(rules)
    users = re.findall(r"^user (\S+)", rules, re.MULTILINE)
    passwords.write_text("".join(f"{user}:{user}-password\n" for user in users))
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True)
    shipped = (DEPLOY / "mosquitto" / "sinterwatch.conf").read_text()
    shipped = shipped.replace("/etc/mosquitto", str(folder)).replace("1883", str(broker.port))
    (folder / "mosquitto.conf").write_text(f"user root\npersistence_location {folder}/\n{shipped}")
    yield broker.start()
    broker.close()


def test_the_schemas_are_current():
    shipped = {path.name: path.read_text() for path in schemas.FOLDER.iterdir()}
    assert shipped == schemas.schemas(), "run `python -m tools.schemas`"


def test_all_traffic_passes_the_access_rules_and_fits_its_schema(
    broker, start_daemon, sim_sinter_bundle, sim_bof_bundle
):
    viewer, plant, console = (
        broker.subscriber("sinterwatch/#", login(user))
        for user in ("viewer", "plant", "control-room")
    )
    mqtt = 'username = "sinterwatch"\npassword = "sinterwatch-password"\n'
    daemon = start_daemon(
        f"[mqtt]\n{mqtt}commands = true\npictures = true\n"
        + camera_section(sim_sinter_bundle, states="under")
        + bof_section(sim_bof_bundle)
    )
    viewer.wait_for(STATUS, state="online")
    (heat,) = heat_records(1)
    plant.publish(HEATS, heat)
    plant.publish(HEATS, {"heat_id": "with no inputs"})
    plant.publish(
        OUTCOMES, {key: heat[key] for key in ("heat_id", "converter")} | {"end_temp": 1650}
    )
    viewer.wait_for(RESULTS)
    viewer.wait_for(REJECTED)
    wait_until(lambda: query(daemon, "SELECT * FROM outcomes"))
    raised = viewer.wait_for(EVENTS, lambda event: event["alarm"].startswith("strand1/"))[0]
    console.publish(COMMANDS, command("acknowledge", raised))
    viewer.wait_for(f"{COMMANDS}/replies", outcome="done")
    plant.publish("sinterwatch/sinter/strand1/strand", {"running": False, "speed": 0})
    viewer.wait_for(STATE, quality="strand_stopped")
    wait_until(lambda: any(heard.topic.endswith("/picture") for heard in list(viewer.heard)))
    assert daemon.stop() == 0
    viewer.wait_for(STATUS, state="offline")

    traffic = [heard for heard in viewer.heard if not heard.topic.endswith("/picture")]
    checked = 0
    for path in schemas.FOLDER.iterdir():
        schema = json.loads(path.read_text(), object_hook=closed)
        Draft202012Validator.check_schema(schema)
        validator = Draft202012Validator(schema, format_checker=FORMATS)
        for topic in schema["x-topics"]:
            bodies = [h.body for h in traffic if topic_matches_sub(f"sinterwatch/{topic}", h.topic)]
            assert bodies, f"nothing was heard on {topic}"
            for body in bodies:
                validator.validate(body)
            assert not validator.is_valid({})
            checked += len(bodies)
    assert checked == len(traffic)
    assert not viewer.bodies("sinterwatch/alarms/daemon/+")


def test_a_prefix_outside_the_access_rules_shows_everywhere(broker, start_daemon):
    mqtt = '[mqtt]\nusername = "sinterwatch"\npassword = "sinterwatch-password"\n'
    daemon = start_daemon(f'{mqtt}prefix = "other"')
    check = ("check", "--config", daemon.config)
    assert "does not come back" in sinterwatch(*check, env=daemon.env, status=2).stdout
    wait_until(lambda: daemon.metric("sinterwatch_alarm_active", condition="delivery"))
    assert daemon.metric("sinterwatch_delivery_failing") == 1
    assert httpx.get(f"{daemon.web_url}/healthz").status_code == 503
    daemon.kill()

    viewer = broker.subscriber("sinterwatch/#", login("viewer"))
    daemon.config.write_text(mqtt)
    sinterwatch(*check, env=daemon.env)
    daemon.start()
    viewer.wait_for(EVENTS, alarm="daemon/delivery", event="cleared")
    assert httpx.get(f"{daemon.web_url}/healthz").status_code == 200


def test_nobody_else_can_speak_for_the_daemon_or_give_commands(broker):
    watcher = broker.subscriber("sinterwatch/#", login("viewer"))
    for user, topic in [("viewer", HEATS), ("plant", COMMANDS), ("control-room", STATE)]:
        sender = broker.subscriber("nothing", login(user))
        sender.publish(topic, {"from": user}).wait_for_publish(60)
    sender.publish(COMMANDS, {"from": "control-room"})
    watcher.wait_for(COMMANDS, **{"from": "control-room"})
    assert len(watcher.heard) == 1

    for prepare in (login("plant", "a wrong one"), lambda client: None):
        stranger, answers = Client(CallbackAPIVersion.VERSION2), []
        stranger.on_connect = lambda _c, _u, _flags, code, _p, got=answers: got.append(code)
        prepare(stranger)
        stranger.connect("127.0.0.1", broker.port)
        wait_until(lambda client=stranger, got=answers: (client.loop(0.1), got)[1])
        assert answers[0] == "Not authorized"


def test_heats_past_the_default_queue_wait_through_a_broker_restart(broker):
    away = broker.subscriber(HEATS, login("sinterwatch"))
    away.client.disconnect()
    away.client.loop_stop()

    def send(numbers):
        plant = broker.subscriber("nothing", login("plant"))
        for sent in [plant.publish(HEATS, {"heat_id": number}) for number in numbers]:
            sent.wait_for_publish(60)

    send(range(1100))
    broker.stop()
    broker.start()
    send(range(1100, 1200))  # the access rules must still know the absent session's user
    away.client.reconnect()
    away.client.loop_start()
    assert [heat["heat_id"] for heat in away.wait_for(HEATS, count=1200)] == list(range(1200))


def test_the_example_subscriber_trusts_a_state_only_while_both_are_valid(broker, tmp_path):
    daemon = broker.subscriber("nothing", login("sinterwatch"))

    def say(topic, state, seconds):
        until = datetime.now(UTC) + timedelta(seconds=seconds)
        body = {"state": state, "valid_until": until.isoformat().replace("+00:00", "Z")}
        daemon.publish(topic, body, retain=True).wait_for_publish(60)

    expected = []

    def expect(state):
        expected.append(state)
        wait_until(lambda: out.read_text().split() == expected, what=out.read_text)

    say(STATUS, "online", -1)  # as a power cut leaves it
    say(STATE, "over", 600)
    with (out := tmp_path / "printed").open("w") as printed:
        example = subprocess.Popen(
            [sys.executable, DEPLOY / "subscriber.py", "strand1", "--port", str(broker.port)],
            env={"MQTT_USERNAME": "viewer", "MQTT_PASSWORD": "viewer-password"},
            stdout=printed,
        )
    try:
        expect("unknown")
        say(STATE, "normal", 600)
        say(STATUS, "online", 600)
        expect("normal")
        say(STATUS, "offline", 600)
        expect("unknown")
        say(STATUS, "online", 600)
        expect("normal")
        say(STATE, "normal", 1)
        expect("unknown")
        say(STATE, "under", 600)
        expect("under")
        broker.stop()
        expect("unknown")
    finally:
        example.kill()
        example.wait()
