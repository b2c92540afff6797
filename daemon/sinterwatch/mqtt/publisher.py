"""Sends the outbox over one connection: at least once, and in order on each topic."""

import logging
import time
from collections import deque
from typing import NamedTuple

from sinterwatch.journal.outbox import Outbox, OutboxMessage
from sinterwatch.mqtt.connection import ANSWER_SECONDS, Connection, Delivery
from sinterwatch.mqtt.denials import Denials
from sinterwatch.mqtt.round_trip import RoundTrip
from sinterwatch.mqtt.topics import DOT_CHECK, STATUS, is_verdict

log = logging.getLogger(__name__)

WINDOW = 100  # messages sent and not yet confirmed
VERDICT_WINDOW = 10  # the most that a result or an alarm waits behind on a slow link
MAX_LAG_SECONDS = 1  # a link that is further behind gets no pictures


class _InFlight(NamedTuple):
    topic: str
    sent_at: float
    message: OutboxMessage | None


class Publisher:
    def __init__(self, connection: Connection, outbox: Outbox, denials: Denials) -> None:
        self.connection = connection
        self.round_trip = RoundTrip()
        self.in_flight: dict[int, _InFlight] = {}  # by paho's message id
        self._outbox = outbox
        self._denials = denials
        self._alone: _InFlight | None = None  # a suspect topic's message
        self._unconfirmable: dict[str, float] = {}  # when each topic last went at QoS 0
        self._since_heartbeat: list[OutboxMessage] = []  # confirmed, but perhaps not passed on
        self._splits_dots: bool | None = None
        self._dots_asked_at: float | None = None
        self._queues: dict[str, deque[int]] = {}  # each topic's unsent seqs
        self._next_seq = 0
        self._rewind()

    def send_status(self, payload: str, *, last: bool = False) -> bool:
        """False if it has to wait."""
        if not (last or self._may_send(STATUS)):
            return False
        self._publish(STATUS, payload, True, qos=int(last or self.round_trip.needs_confirmation))
        self.round_trip.on_sent(payload)
        return True

    def send_picture(self, topic: str, jpeg: bytes) -> None:
        now = time.monotonic()
        lagging = any(now - each.sent_at > MAX_LAG_SECONDS for each in self.in_flight.values())
        backlog = not all(map(self._denials.is_paused, self._queues))
        if not (lagging or backlog) and self._may_send(topic):
            self._publish(topic, jpeg, retain=False, qos=0)

    def send_outbox(self) -> None:
        """It waits for the round trip. If that fails, messages are sent but also kept."""
        trip, outbox = self.round_trip, self._outbox
        if trip.has_just_failed():
            self._take_back()
        if not (trip.proven or trip.failed or STATUS in self._denials.denied):
            return
        for seq in range(self._next_seq, outbox.last_seq + 1):
            if message := outbox.pending.get(seq):
                self._queues.setdefault(message.topic, deque()).append(seq)
        self._next_seq = outbox.last_seq + 1
        while len(self.in_flight) < WINDOW and (topic := self._next_topic()):
            message = outbox.pending.get(self._queues[topic].popleft())
            if not self._queues[topic]:
                del self._queues[topic]
            if message:
                self._send(message)

    def on_confirmed(self, mid: int) -> None:
        if not (sent := self.in_flight.pop(mid, None)):
            return
        if sent is self._alone:
            self._alone = None
            self._denials.on_accepted(sent.topic)
        self._unconfirmable = {t: at for t, at in self._unconfirmable.items() if at > sent.sent_at}
        if sent.topic == STATUS:
            self.round_trip.on_confirmed()
        elif sent.message and self.round_trip.proven:
            self._outbox.delivered(sent.message.seq)
            self._since_heartbeat.append(sent.message)

    def on_returned(self, delivery: Delivery) -> None:
        if delivery.topic in (DOT_CHECK, DOT_CHECK.replace(".", "/")):
            self._splits_dots = delivery.topic != DOT_CHECK
        elif complete := self.round_trip.on_returned(delivery.payload):
            self._since_heartbeat.clear()
        elif complete is not None:
            self._take_back()

    def on_lost(self) -> None:
        closed_at, alone = self.connection.closed_at or time.monotonic(), self._alone
        at_once = alone.topic if alone and closed_at - alone.sent_at < ANSWER_SECONDS else None
        recent = [t for t, at in self._unconfirmable.items() if closed_at - at < ANSWER_SECONDS]
        self._denials.on_lost([*(each.topic for each in self.in_flight.values()), *recent], at_once)

    def _send(self, message: OutboxMessage) -> None:
        # A superseded state is still sent, but never becomes the retained one.
        retain = message.retain and not self._outbox.is_superseded(message)
        try:
            self._publish(message.topic, message.payload, retain, 1, message)
        except ValueError as error:
            log.error("message dropped: it is not valid for MQTT", extra={"cause": str(error)})
            self._outbox.delivered(message.seq)

    def _rewind(self) -> None:
        self._queues.clear()
        self._next_seq = min(self._outbox.pending, default=self._outbox.last_seq + 1)

    def _take_back(self) -> None:
        """Heartbeats were dropped, so all since the last one that came back goes again."""
        self._outbox.restore(self._since_heartbeat)
        self._since_heartbeat.clear()
        self.in_flight = {mid: each._replace(message=None) for mid, each in self.in_flight.items()}
        self._alone = next(iter(self.in_flight.values())) if self._alone else None
        self._rewind()

    def _next_topic(self) -> str | None:
        full = any(map(is_verdict, self._queues)) and (
            sum(is_verdict(each.topic) for each in self.in_flight.values()) >= VERDICT_WINDOW
        )
        ready = (
            topic
            for topic in self._queues
            if not (full and is_verdict(topic))
            and not self._denials.is_paused(topic)
            and ("." not in topic or self._knows_dots())
        )
        oldest = min(ready, key=lambda topic: self._queues[topic][0], default=None)
        return oldest if oldest and self._may_send(oldest) else None

    def _may_send(self, topic: str) -> bool:
        must_wait = topic in self._denials.suspects and self.in_flight
        return not (self._alone or must_wait or self._denials.is_paused(topic))

    def _knows_dots(self) -> bool:
        """RabbitMQ turns a dot into a slash. An empty message shows whether this broker does."""
        if self._dots_asked_at is None:
            self._dots_asked_at = time.monotonic()
            if self._may_send(DOT_CHECK):
                self._publish(DOT_CHECK, "", retain=False, qos=0)
            elif not self._denials.is_paused(DOT_CHECK):
                self._dots_asked_at = None
                return False
        waited = time.monotonic() - self._dots_asked_at
        return self._splits_dots is not None or waited > ANSWER_SECONDS

    def _publish(
        self,
        topic: str,
        payload: str | bytes,
        retain: bool,
        qos: int,
        message: OutboxMessage | None = None,
    ) -> None:
        sent, suspect = _InFlight(topic, time.monotonic(), message), topic in self._denials.suspects
        qos = 1 if suspect else qos
        name = topic.replace(".", "%2E") if message and self._splits_dots else topic
        mid = self.connection.publish(name, payload, retain=retain, qos=qos)
        if suspect:
            self._alone = sent
        if qos:
            self.in_flight[mid] = sent
        else:
            self._unconfirmable[topic] = sent.sent_at
