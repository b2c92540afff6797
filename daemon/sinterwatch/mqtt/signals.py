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

Post = Callable[[SignalInput], None]


class SignalClient(ReconnectingClient):
    """Live values. They are of no use later, so the broker keeps none while the daemon is away."""

    name = "signals"
    _qos = 0

    def __init__(self, presence: Presence, signals: Sequence[Signal], post: Post) -> None:
        super().__init__(presence, Callbacks(*[lambda *_: None] * 6), [])
        self._signals, self._post = signals, post
        self._refused: dict[str, float] = {}  # by topic, when to ask again

    def _new_connection(self) -> Connection:
        role = f"{self._presence.instance}-{self.name}"
        return Connection(self._presence.settings, role, self._receive, prefix="")

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        for topic in sorted(_topics(self._signals) - self._refused.keys()):
            self._ask_for(connection, topic)

    def _maintain(self, connection: Connection) -> None:
        for topic in [topic for topic, due in self._refused.items() if time.monotonic() > due]:
            self._ask_for(connection, topic)

    def _ask_for(self, connection: Connection, topic: str) -> None:
        ours = [each for each in self._signals if each.settings.topic == topic]
        try:
            connection.subscribe([topic], qos=self._qos)
        except RefusedError as error:
            self._refused[topic] = time.monotonic() + RETRY_DENIED_SECONDS
            self._report(ours, str(error))
        else:
            if self._refused.pop(topic, None):
                self._on_allowed(ours)

    def _on_allowed(self, signals: Sequence[Signal]) -> None:
        """A live signal stays unknown until its next value."""

    def _on_failure(self, error: BrokerError) -> None:
        self._report_outage()
        super()._on_failure(error)

    def _report_outage(self) -> None:
        self._report(self._signals, "no value has arrived since the broker connection was lost")

    def _report(self, signals: Sequence[Signal], problem: str | None) -> None:
        self._post(SignalInput([Reading(s.camera, s.name, None, problem) for s in signals]))

    def _receive(self, delivery: Delivery) -> None:
        if readings := _readings(self._signals, delivery):
            self._post(SignalInput(readings, delivery.qos > 0, ack=delivery.ack))
        else:
            delivery.ack()


class LaboratoryClient(SignalClient):
    """Results wait in the broker's session until each is acknowledged, as heats do."""

    name = "laboratory"
    _qos = 1

    def step(self) -> None:
        # Connecting sooner would take the session away from the prefix's rightful holder.
        if self.connection or self._connecting or self._presence.claimed.wait(0.5):
            super().step()

    def _new_connection(self) -> Connection:
        settings, role = self._presence.settings, self._presence.session_for(self.name)
        return Connection(settings, role, self._receive, keep_session=True, prefix="")

    def _on_open(self, connection: Connection) -> None:
        if self._presence.file.record.laboratory_subscribed and not connection.session_present:
            lost = "the broker has lost the daemon's session, so results may be missing"
            self._report(self._signals, lost)
        elif self.problem:
            self._on_allowed(self._signals)

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        super()._subscribe(connection, topics)
        self._presence.file.update(laboratory_subscribed=True)

    def _on_allowed(self, signals: Sequence[Signal]) -> None:
        self._report(signals, None)

    def _report_outage(self) -> None:
        """Results are rare, so a refused login would otherwise look like a quiet laboratory."""
        if self.problem:
            self._report(self._signals, self.problem)


def signal_clients(presence: Presence, signals: Sequence[Signal], post: Post) -> list[SignalClient]:
    ours = [each for each in signals if each.settings.topic]
    groups = {
        SignalClient: [each for each in ours if not each.settings.is_laboratory],
        LaboratoryClient: [each for each in ours if each.settings.is_laboratory],
    }
    return [client(presence, group, post) for client, group in groups.items() if group]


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
                keep([unknown(s, str(error)) for s in signals if s.settings.topic == topic])
        while len(found) < len(signals) and time.monotonic() < deadline:
            connection.poll(0.2)
    return found


def _topics(signals: Sequence[Signal]) -> set[str]:
    return {each.settings.topic for each in signals if each.settings.topic}


def _readings(signals: Sequence[Signal], delivery: Delivery) -> list[Reading]:
    payload = Payload(delivery.payload, retained=delivery.retained)
    ours = {  # RabbitMQ returns each dot as a slash
        topic
        for topic in _topics(signals)
        if matches(topic, delivery.topic) or matches(topic.replace(".", "/"), delivery.topic)
    }
    return [r for each in signals if each.settings.topic in ours for r in payload.readings(each)]
