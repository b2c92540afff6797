"""Brokers that drop, refuse or lag."""

import json
import signal
import socket
import threading

import pytest

from sinterwatch.mqtt.publisher import VERDICT_WINDOW
from tests.support.broker import Broker, wait_until
from tests.support.plant import EVENTS, RESULTS, STATE, STATUS


@pytest.fixture
def broker(tmp_path):
    (rules := tmp_path / "rules").write_text("topic readwrite #\n")
    settings = f"allow_anonymous true\nacl_file {rules}\nmax_packet_size 20000"
    yield (broker := Broker(tmp_path / "broker", settings).start())
    broker.close()


def test_what_a_broker_drops_silently_is_noticed_and_sent_again(
    broker, start_link, tmp_path, monkeypatch
):
    def allow(pattern):
        (tmp_path / "rules").write_text(f"topic readwrite {pattern}\n")
        broker.process.send_signal(signal.SIGHUP)

    monkeypatch.setattr("sinterwatch.mqtt.round_trip.RETURN_SECONDS", 0.5)
    listener, link = broker.subscriber(), start_link().settle()
    allow("other/#")
    wait_until(lambda: "Reloading config" in (tmp_path / "broker" / "broker.log").read_text())
    link.stage("events", {"id": "before it is noticed"})
    link.until(lambda: link.transport.problem)
    assert "sinterwatch/status does not come back" in link.transport.problem
    link.stage("events", {"id": "after"})
    link.until(lambda: len(link.outbox.pending) == 2)
    assert not listener.bodies(EVENTS)
    allow("#")
    link.settle()
    heard = [event["id"] for event in listener.wait_for(EVENTS, count=2)]
    assert list(dict.fromkeys(heard)) == ["before it is noticed", "after"]


def test_a_message_that_closes_the_connection_holds_up_only_its_topic(broker, start_link):
    listener, link = broker.subscriber(), start_link()
    link.stage("bof/rejected", "x" * 30_000)
    link.stage("bof/results", {"id": "behind it"})
    link.until(lambda: listener.bodies(RESULTS) and len(link.outbox.pending) == 1)
    assert link.transport.problem.endswith("at each message on sinterwatch/bof/rejected")
    assert [each.topic for each in link.outbox.pending.values()] == ["bof/rejected"]


def test_heartbeats_and_pictures_do_not_wait_for_an_absent_subscriber(broker, start_link):
    link, present, away = start_link().settle(), broker.subscriber(), broker.subscriber()
    away.client.disconnect()
    away.client.loop_stop()
    link.transport.send_picture("strand1", b"\xff\xd8")
    beats = len(present.bodies(STATUS))
    link.until(lambda: len(present.bodies(STATUS)) > beats + 3)
    assert b"\xff\xd8" in [heard.body for heard in present.heard]
    link.stage("events", {})
    link.settle()
    away.heard.clear()
    away.client.reconnect()
    away.client.loop_start()
    away.wait_for(EVENTS)
    assert away.heard[0].topic == EVENTS


def test_a_result_overtakes_a_backlog_of_verdicts_which_stay_in_order(broker, start_link):
    listener, link = broker.subscriber(), start_link()
    for number in range(300):
        link.stage("sinter/strand1/state", {"n": number}, retain=True)
    link.stage("bof/results", {})
    link.stage("bof/latest/BOF.1", {}, retain=True)
    link.settle()
    assert [each["n"] for each in listener.wait_for(STATE, count=300)] == list(range(300))
    order = [heard.topic for heard in listener.heard if heard.topic in (STATE, RESULTS)]
    assert order.index(RESULTS) <= VERDICT_WINDOW
    retained = broker.retained()
    assert retained[STATE] == {"n": 299}
    assert "sinterwatch/bof/latest/BOF.1" in retained


def test_a_slow_name_lookup_does_not_look_like_a_stuck_worker(broker, start_link, monkeypatch):
    answered, look_up = threading.Event(), socket.getaddrinfo

    def slowly(*arguments):
        answered.wait()
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    link = start_link()
    link.until(lambda: link.steps["mqtt-main"] >= 2)
    assert not link.transport.sending
    answered.set()
    link.settle()


def test_no_payload_on_any_topic_ends_a_connection(broker, start_link):
    link = start_link().settle()
    payloads = [b"", b"\xff", b"[" * 5000, b"null", json.dumps({"started": 1e300})]
    topics = ["status", "alarms/daemon/check.dot", "commands", "sinter/strand1/strand", "bof/heats"]
    for topic in topics:
        for payload in payloads:
            broker.publish(f"sinterwatch/{topic}", payload)
    link.until(lambda: len(link.inputs) == 3 * len(payloads)).settle()
    assert link.failure is None
