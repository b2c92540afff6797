"""Turns deliveries into inputs, and gives the outbox to each new connection's publisher."""

import logging
import time
from collections.abc import Callable, Collection
from functools import partial

from sinterwatch.alarms.conditions import BOF
from sinterwatch.journal.outbox import Outbox
from sinterwatch.messages.envelope import Message
from sinterwatch.messages.inputs import Input, SessionLost
from sinterwatch.mqtt import topics
from sinterwatch.mqtt.clients import Callbacks, HeatClient, MainClient, ReconnectingClient
from sinterwatch.mqtt.connection import Connection, Delivery
from sinterwatch.mqtt.denials import Denials
from sinterwatch.mqtt.presence import HEARTBEAT_SECONDS, Presence
from sinterwatch.mqtt.probes import closes_on, does_not_return, retained_alarms
from sinterwatch.mqtt.publisher import Publisher
from sinterwatch.overview import Overview

log = logging.getLogger(__name__)

HEATS_WAIT_SECONDS = 10  # then the cameras go online without the heats' connection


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
        self._sought: Collection[str] = ()

        def deliver(delivery: Delivery) -> None:
            if item := topics.input_from(delivery, cameras):
                post(item)
            else:
                log.warning("message on an unexpected topic", extra={"topic": delivery.topic})

        def connected(connection: Connection, at_broker: dict[str, str]) -> None:
            alarms, sought = topics.alarms_in(at_broker.values()), self._sought
            if sought and not alarms.occurrences:
                alarms = topics.alarms_in(retained_alarms(presence.settings, sought))
            self._sought = ()
            post(alarms)
            post(partial(self._on_connected, connection, at_broker))

        on = Callbacks(
            deliver,
            connected=connected,
            confirmed=lambda *values: post(partial(self._on_confirmed, *values)),
            returned=lambda *values: post(partial(self._on_returned, *values)),
            subscribed=lambda: post(self.send),  # the first `online` may be waiting for this
            session_lost=lambda: post(SessionLost()),
        )
        self._clients: list[ReconnectingClient] = [
            MainClient(presence, on, topics.main_subscriptions(cameras)),
            *([HeatClient(presence, on, [topics.HEATS, topics.OUTCOMES])] if heats else []),
        ]
        self.workers = {f"mqtt-{client.name}": client.step for client in self._clients}
        self.problem: str | None = None
        self._presence = presence
        self._outbox = outbox
        self._denials = Denials()
        self._publisher: Publisher | None = None
        self._next_heartbeat = 0.0
        self._announced = False  # whether `online` has been sent on this connection
        self._round_trip_failed = False  # the last that is known, on any connection
        self._signed_off = False

    @property
    def sending(self) -> bool:
        publisher = self._publisher
        return publisher is not None and not publisher.connection.closed

    @property
    def receiving(self) -> bool:
        return all(client.connection for client in self._clients[1:])

    @property
    def delivering(self) -> bool:
        publisher = self._publisher
        proven = publisher is not None and publisher.round_trip.proven
        return proven and self.sending and self.receiving and not self.problem

    @property
    def idle(self) -> bool:
        publisher = self._publisher
        return not (
            self._outbox.pending or self._outbox.staged or (publisher and publisher.in_flight)
        )

    def look_for(self, alarms: Collection[str]) -> None:
        self._sought = alarms

    def stage(self, message: Message) -> None:
        retain = type(message) in topics.RETAINED
        self._outbox.stage(topics.topic_of(message), message.model_dump_json(), retain=retain)

    def withdraw(self, message: Message) -> None:
        self._outbox.stage(topics.topic_of(message), "", retain=True)

    def withdraw_absent(self, overview: Overview) -> None:
        for topic in sorted(self._outbox.retained.keys() - topics.retained_for(overview)):
            self._outbox.stage(topic, "", retain=True)

    def retained[Kind: Message](self, kind: type[Kind]) -> list[Kind]:
        return [
            kind.model_validate_json(payload)
            for topic, payload in self._outbox.retained.items()
            if topics.matches(topics.RETAINED[kind], topic)
        ]

    def send(self) -> None:
        if (publisher := self._publisher) and publisher.connection.closed:
            self._retire_publisher()
        elif publisher:
            self._send_heartbeat(publisher)
            publisher.send_outbox()
            if publisher.round_trip.proven or publisher.round_trip.failed:
                self._round_trip_failed = publisher.round_trip.failed
        self.problem = self._find_problem()

    def send_picture(self, camera: str, jpeg: bytes) -> None:
        if self._publisher and self.sending:
            self._publisher.send_picture(topics.fill(topics.PICTURES, camera), jpeg)

    def sign_off(self) -> None:
        self._signed_off = True
        if self._publisher:
            self._publisher.send_status(self._presence.status("offline"), last=True)

    def close(self) -> None:
        """Unless all has been sent, the connection is dropped and the broker publishes the will."""
        for connection in filter(None, (client.connection for client in self._clients)):
            connection.close() if self.idle else connection.drop()

    def _send_heartbeat(self, publisher: Publisher) -> None:
        # The first `online` tells the plant that heats are being received.
        due = time.monotonic() >= self._next_heartbeat or (self.receiving and not self._announced)
        if due and not self._signed_off and publisher.send_status(self._presence.status("online")):
            self._next_heartbeat, self._announced = time.monotonic() + HEARTBEAT_SECONDS, True

    def _find_problem(self) -> str | None:
        settings, denied = self._presence.settings, self._denials.denied
        problems = [
            does_not_return(settings, topics.STATUS) if self._round_trip_failed else None,
            closes_on(settings, denied) if denied else None,
            *(client.problem for client in self._clients),
        ]
        return "; ".join(dict.fromkeys(filter(None, problems))) or None

    def _retire_publisher(self) -> None:
        if self._publisher:
            self._publisher.on_lost()
        self._publisher = None

    def _on_connected(self, connection: Connection, at_broker: dict[str, str]) -> None:
        self._retire_publisher()
        self._publisher = Publisher(connection, self._outbox, self._denials)
        self._next_heartbeat, self._announced = time.monotonic() + HEATS_WAIT_SECONDS, False
        self._outbox.reconcile_retained(at_broker)

    def _on_confirmed(self, connection: Connection, mid: int) -> None:
        if self._publisher and connection is self._publisher.connection:
            self._publisher.on_confirmed(mid)

    def _on_returned(self, connection: Connection, delivery: Delivery) -> None:
        if self._publisher and connection is self._publisher.connection:
            self._publisher.on_returned(delivery)
