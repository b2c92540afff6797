"""Signals from gateways' own topics. A flood or a refusal here leaves the other clients alone."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing

from sinterwatch.messages.inputs import Reading, SignalInput
from sinterwatch.mqtt.clients import RETRY_DENIED_SECONDS, Callbacks, ReconnectingClient
from sinterwatch.mqtt.connection import BrokerError, Connection, Delivery, RefusedError
from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.topics import matches
from sinterwatch.signals.payloads import Payload
from sinterwatch.signals.settings import Signal
from sinterwatch.signals.values import unknown


class SignalClient(ReconnectingClient):
    """Laboratory results wait at the broker while the daemon is away. Live values must not."""

    def __init__(
        self, presence: Presence, signals: Sequence[Signal], post: Callable[[SignalInput], None]
    ) -> None:
        super().__init__(presence, Callbacks(*[lambda *_: None] * 6), [])
        self._signals, self._post = signals, post
        self._durable = signals[0].settings.is_laboratory
        self.name = "laboratory" if self._durable else "signals"
        self._refused: dict[str, float] = {}  # by topic, when to ask again

    def _new_connection(self) -> Connection:
        settings, role = self._presence.settings, f"{self._presence.instance}-{self.name}"
        return Connection(settings, role, self._receive, keep_session=self._durable, prefix="")

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        for topic in sorted(_topics(self._signals) - self._refused.keys()):
            self._ask_for(connection, topic)

    def _maintain(self, connection: Connection) -> None:
        for topic in [topic for topic, due in self._refused.items() if time.monotonic() > due]:
            self._ask_for(connection, topic)

    def _ask_for(self, connection: Connection, topic: str) -> None:
        try:
            connection.subscribe([topic], qos=int(self._durable))
            self._refused.pop(topic, None)
        except RefusedError as error:
            self._refused[topic] = time.monotonic() + RETRY_DENIED_SECONDS
            self._post(SignalInput(_refusals(self._signals, topic, error)))

    def _on_failure(self, error: BrokerError) -> None:
        if not self._durable:
            problem = "no value has arrived since the broker connection was lost"
            self._post(SignalInput([unknown(each, problem) for each in self._signals]))
        super()._on_failure(error)

    def _receive(self, delivery: Delivery) -> None:
        if readings := _readings(self._signals, delivery):
            self._post(SignalInput(readings, ack=delivery.ack))
        else:
            delivery.ack()


def signal_clients(
    presence: Presence, signals: Sequence[Signal], post: Callable[[SignalInput], None]
) -> list[SignalClient]:
    ours = [each for each in signals if each.settings.topic]
    groups = ([s for s in ours if s.settings.is_laboratory == kind] for kind in (False, True))
    return [SignalClient(presence, group, post) for group in groups if group]


def listen_briefly(
    settings: MqttSettings, signals: Sequence[Signal], seconds: float
) -> dict[tuple[str, str], Reading]:
    """By camera and name, each signal's reading, if one comes in that time."""
    found: dict[tuple[str, str], Reading] = {}

    def keep(readings: Sequence[Reading]) -> None:
        found.update({(each.camera, each.name): each for each in readings})

    role, deadline = f"look-{uuid.uuid4().hex[:8]}", time.monotonic() + seconds
    connection = Connection(settings, role, lambda each: keep(_readings(signals, each)), prefix="")
    with closing(connection):
        connection.open()
        for topic in sorted(_topics(signals)):
            try:
                connection.subscribe([topic], qos=0)
            except RefusedError as error:
                keep(_refusals(signals, topic, error))
        while len(found) < len(signals) and time.monotonic() < deadline:
            connection.poll(0.2)
    return found


def _topics(signals: Sequence[Signal]) -> set[str]:
    return {each.settings.topic for each in signals if each.settings.topic}


def _refusals(signals: Sequence[Signal], topic: str, error: RefusedError) -> list[Reading]:
    return [unknown(each, str(error)) for each in signals if each.settings.topic == topic]


def _readings(signals: Sequence[Signal], delivery: Delivery) -> list[Reading]:
    payload = Payload(delivery.payload, retained=delivery.retained)
    ours = {  # RabbitMQ returns each dot as a slash
        topic
        for topic in _topics(signals)
        if matches(topic, delivery.topic) or matches(topic.replace(".", "/"), delivery.topic)
    }
    return [r for each in signals if each.settings.topic in ours for r in payload.readings(each)]
