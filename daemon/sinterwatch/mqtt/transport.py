"""Turns deliveries into inputs, and sends the outbox: in order, and at least once."""

import logging
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

from sinterwatch.alarms.conditions import BOF
from sinterwatch.journal.outbox import Outbox
from sinterwatch.messages.envelope import Message
from sinterwatch.messages.inputs import Input
from sinterwatch.mqtt import topics
from sinterwatch.mqtt.clients import Callbacks, HeatClient, MainClient
from sinterwatch.mqtt.connection import Connection, Delivery
from sinterwatch.mqtt.presence import HEARTBEAT_SECONDS, Presence
from sinterwatch.overview import Overview

log = logging.getLogger(__name__)

WINDOW = 100  # messages sent and not yet confirmed

Kind = TypeVar("Kind", bound=Message)


class MqttTransport:
    """It runs in the dispatcher's thread. Its clients reach that thread through `post`."""

    def __init__(
        self,
        presence: Presence,
        outbox: Outbox,
        post: Callable[[Input | Callable[[], object]], None],
        streams: Collection[str],
    ) -> None:
        cameras, heats = set(streams) - {BOF}, BOF in streams

        def deliver(delivery: Delivery) -> None:
            if item := topics.input_from(delivery, cameras):
                post(item)
            else:
                log.warning("message for no configured camera", extra={"topic": delivery.topic})

        on = Callbacks(
            deliver,
            connected=lambda *values: post(partial(self._on_connected, *values)),
            confirmed=lambda *values: post(partial(self._on_confirmed, *values)),
            subscribed=lambda: post(self.send),  # the first `online` may be waiting for this
        )
        self._clients = [MainClient(presence, on), *([HeatClient(presence, on)] if heats else [])]
        self.workers = {f"mqtt-{client.name}": client.step for client in self._clients}
        self._presence = presence
        self._outbox = outbox
        self._connection: Connection | None = None
        self._unconfirmed: dict[int, int | None] = {}  # paho's message id -> outbox seq, if any
        self._next_seq = 0
        self._next_heartbeat = 0.0  # 0 until `online` has been sent on this connection
        self._signed_off = False

    @property
    def sending(self) -> bool:
        return self._connection is not None and not self._connection.closed

    @property
    def receiving(self) -> bool:
        return all(client.connection for client in self._clients[1:])

    @property
    def idle(self) -> bool:
        return not (self._outbox.pending or self._outbox.staged or self._unconfirmed)

    def stage(self, message: Message) -> None:
        retain = type(message) in topics.RETAINED
        self._outbox.stage(topics.topic_of(message), message.model_dump_json(), retain=retain)

    def withdraw(self, message: Message) -> None:
        self._outbox.stage(topics.topic_of(message), "", retain=True)

    def withdraw_absent(self, overview: Overview) -> None:
        for topic in sorted(self._outbox.retained.keys() - topics.retained_for(overview)):
            self._outbox.stage(topic, "", retain=True)

    def retained(self, kind: type[Kind]) -> list[Kind]:
        return [
            kind.model_validate_json(payload)
            for topic, payload in self._outbox.retained.items()
            if topics.matches(topics.RETAINED[kind], topic)
        ]

    def send(self) -> None:
        due = self.sending and time.monotonic() >= self._next_heartbeat and not self._signed_off
        # The first `online` tells the plant that heats are being received.
        if due and (self._next_heartbeat or self.receiving):
            self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
            self._publish(topics.STATUS, self._presence.status("online"), retain=True)
        while self._has_room() and self._next_seq <= self._outbox.last_seq:
            if message := self._outbox.pending.get(self._next_seq):
                # A superseded state is still sent, but never becomes the retained one.
                retain = message.retain and not self._outbox.is_superseded(message)
                self._publish(message.topic, message.payload, retain, message.seq)
            self._next_seq += 1

    def send_picture(self, camera: str, jpeg: bytes) -> None:
        if self._has_room():
            self._publish(topics.fill(topics.PICTURES, camera), jpeg, retain=False)

    def sign_off(self) -> None:
        self._signed_off = True
        self._publish(topics.STATUS, self._presence.status("offline"), retain=True)

    def close(self) -> None:
        """Unless all has been sent, the connection is dropped and the broker publishes the will."""
        for connection in filter(None, (client.connection for client in self._clients)):
            connection.close() if self.idle else connection.drop()

    def _has_room(self) -> bool:
        return self.sending and len(self._unconfirmed) < WINDOW

    def _publish(
        self, topic: str, payload: str | bytes, retain: bool, seq: int | None = None
    ) -> None:
        if self._connection:
            self._unconfirmed[self._connection.publish(topic, payload, retain=retain)] = seq

    def _on_connected(self, connection: Connection, at_broker: dict[str, str]) -> None:
        self._connection = connection
        self._unconfirmed.clear()
        self._next_seq = min(self._outbox.pending, default=self._outbox.last_seq + 1)
        self._next_heartbeat = 0.0
        self._outbox.reconcile_retained(at_broker)

    def _on_confirmed(self, connection: Connection, mid: int) -> None:
        if connection is self._connection and (seq := self._unconfirmed.pop(mid)):
            self._outbox.delivered(seq)
