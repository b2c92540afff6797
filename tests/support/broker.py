"""A real Mosquitto on a free loopback port, and clients that listen to it."""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from functools import cache
from typing import NamedTuple

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

WAIT_SECONDS = int(os.environ.get("TEST_WAIT_SECONDS", "90"))

# paho builds a matcher for each call, and a wait asks about every message 20 times a second.
_matches = cache(topic_matches_sub)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=WAIT_SECONDS, what=None):
    """Return the condition's first true value."""
    deadline, cpu = time.monotonic() + timeout, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if what else condition}"
        # A costly condition must leave the cores to what it waits for.
        time.sleep(min(max(0.05, 10 * (time.thread_time() - cpu)), 0.5))
        cpu = time.thread_time()
    return value


class Heard(NamedTuple):
    topic: str
    body: object  # parsed JSON; None for an empty payload; bytes for anything else
    retained: bool
    at: float  # time.time()


class Subscriber:
    """Keeps all that it hears. Its session outlasts its connection."""

    def __init__(self, port, topic="#", prepare=lambda client: None):
        self.heard = []
        self._subscribed = False
        self.client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.max_inflight_messages_set(200)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: setattr(self, "_subscribed", True)
        self.client.on_message = self._keep
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        wait_until(lambda: self._subscribed)

    def _keep(self, _client, _userdata, message):
        try:
            body = json.loads(message.payload or "null")
        except ValueError, RecursionError:
            body = message.payload
        self.heard.append(Heard(message.topic, body, bool(message.retain), time.time()))

    def bodies(self, topic, where=None, **fields):
        """The JSON objects heard on a topic filter that have these field values."""
        return [
            heard.body
            for heard in list(self.heard)
            if isinstance(heard.body, dict)
            and _matches(topic, heard.topic)
            and all(heard.body.get(name) == value for name, value in fields.items())
            and (where is None or where(heard.body))
        ]

    def wait_for(self, topic, where=None, *, count=1, timeout=WAIT_SECONDS, **fields):
        """Wait for `count` such objects, and return all that there are."""

        def enough():
            found = self.bodies(topic, where, **fields)
            return found if len(found) >= count else None

        def report():
            found = len(self.bodies(topic, where, **fields))
            return f"{found} of {count} on {topic} with {fields}; last: {self.bodies(topic)[-2:]}"

        return wait_until(enough, timeout, report)

    def publish(self, topic, body, retain=False):
        payload = body if isinstance(body, str | bytes) else json.dumps(body)
        return self.client.publish(topic, payload, qos=1, retain=retain)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
        # paho frees its wake-up sockets only with the client, and its select() fails past 1024.
        self.client.on_message = self.client.on_subscribe = None


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.process = None
        self._folder = folder
        self._log = folder / "broker.log"
        self._clients = []
        self._publisher = None
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "mosquitto.conf").write_text(
            f"user root\npersistence true\npersistence_location {folder}/\n"
            "max_queued_messages 100000\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [program, "-c", self._folder / "mosquitto.conf"], stdout=log, stderr=log
            )
        wait_until(self._listening)
        return self

    def _listening(self):
        assert self.process.poll() is None, self._log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, *, forget=False):
        """With `forget`, sessions and retained messages are gone when it starts again."""
        if self.process:
            self.process.terminate()
            self.process.wait()
        if forget:
            (self._folder / "mosquitto.db").unlink(missing_ok=True)

    def subscriber(self, topic="#", prepare=lambda client: None):
        self._clients.append(Subscriber(self.port, topic, prepare))
        return self._clients[-1]

    def publish(self, topic, body, retain=False):
        self._publisher = self._publisher or self.subscriber("nothing")
        wait_until(self._publisher.client.is_connected)
        self._publisher.publish(topic, body, retain).wait_for_publish(WAIT_SECONDS)

    def retained(self, topic="#"):
        """What a subscriber that arrives now is told."""
        late = Subscriber(self.port, topic)
        late.client.subscribe(marker := uuid.uuid4().hex, qos=1)
        late.publish(marker, {})
        wait_until(lambda: any(heard.topic == marker for heard in late.heard))
        late.close()
        return {heard.topic: heard.body for heard in late.heard if heard.retained}

    def close(self):
        for client in self._clients:
            client.close()
        self.stop()
