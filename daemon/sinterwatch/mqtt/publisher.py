"""Carries the outbox to the broker: in order, and at least once."""

import time

from sinterwatch.journal.outbox import Outbox
from sinterwatch.mqtt import presence
from sinterwatch.mqtt.clients import Confirmed, Connected
from sinterwatch.mqtt.connection import Connection
from sinterwatch.mqtt.presence import Presence

WINDOW = 100  # messages sent and not yet confirmed


class Courier:
    def __init__(self, outbox: Outbox, us: Presence) -> None:
        self._outbox = outbox
        self._presence = us
        self._connection: Connection | None = None
        self._unconfirmed: dict[int, int | None] = {}  # paho's message id -> the message, if any
        self._next_seq = 0
        self._next_heartbeat = 0.0

    @property
    def announced(self) -> bool:
        """Whether `online` has been said on this connection."""
        return self._next_heartbeat > 0

    @property
    def connected(self) -> bool:
        return self._connection is not None and not self._connection.closed

    @property
    def idle(self) -> bool:
        return not self._outbox.pending and not self._unconfirmed

    def on_connected(self, event: Connected) -> None:
        self._connection = event.connection
        self._unconfirmed.clear()
        self._next_seq = min(self._outbox.pending, default=self._outbox.last_seq + 1)
        self._next_heartbeat = 0.0
        self._outbox.reconcile_retained(event.held)

    def on_confirmed(self, event: Confirmed) -> None:
        if event.connection is self._connection and (seq := self._unconfirmed.pop(event.mid)):
            self._outbox.delivered(seq)

    def send(self) -> None:
        while self._has_room() and self._next_seq <= self._outbox.last_seq:
            if message := self._outbox.pending.get(self._next_seq):
                # A superseded state is still told, but never becomes the retained one.
                retain = message.retain and not self._outbox.is_superseded(message)
                self._publish(message.topic, message.payload, retain, message.seq)
            self._next_seq += 1

    def send_if_room(self, topic: str, payload: bytes) -> None:
        """For what is worth nothing later, and so bypasses the outbox."""
        if self._has_room():
            self._publish(topic, payload, retain=False)

    def beat(self) -> None:
        if self.connected and time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + presence.HEARTBEAT_SECONDS
            self._publish(presence.TOPIC, self._presence.status("online"), retain=True)

    def sign_off(self) -> None:
        self._publish(presence.TOPIC, self._presence.status("offline"), retain=True)

    def _has_room(self) -> bool:
        return self.connected and len(self._unconfirmed) < WINDOW

    def _publish(
        self, topic: str, payload: str | bytes, retain: bool, seq: int | None = None
    ) -> None:
        if self._connection:
            self._unconfirmed[self._connection.publish(topic, payload, retain=retain)] = seq
