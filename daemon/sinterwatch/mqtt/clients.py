"""The daemon's two MQTT clients, each reconnecting for ever.

Heats have a client of their own, because a few that wait unacknowledged stop all delivery on their
connection. Commands must get through even then.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

from sinterwatch.mqtt.connection import BrokerError, Connection, Delivery, RefusedError
from sinterwatch.mqtt.presence import PrefixHeldError, Presence
from sinterwatch.mqtt.probes import denied_subscriptions, may_not_read
from sinterwatch.mqtt.topics import CHECK, HEATS, OUTCOMES, RETAINED, STATUS, matches

log = logging.getLogger(__name__)


FIRST_WAIT_SECONDS, MAX_WAIT_SECONDS = 0.2, 3.0
REFUSALS_UNTIL_REPORTED = 3  # a broker that is starting or stopping may refuse once or twice
RETRY_DENIED_SECONDS = 30


@dataclass(frozen=True)
class Callbacks:
    """They run in a client's thread."""

    delivered: Callable[[Delivery], None]
    connected: Callable[[Connection, dict[str, str]], None]  # with what the broker retains of ours
    confirmed: Callable[[Connection, int], None]
    returned: Callable[[Connection, Delivery], None]  # a message that may be our own
    subscribed: Callable[[], None]
    session_lost: Callable[[], None]


class ReconnectingClient:
    name: str

    def __init__(self, presence: Presence, on: Callbacks, topics: Sequence[str]) -> None:
        self.connection: Connection | None = None  # set only while it is subscribed
        self._presence = presence
        self._on = on
        self._topics = topics
        self._wait = FIRST_WAIT_SECONDS
        self._last_error: str | None = None
        self._refusals = 0  # in a row
        self._denied: list[str] = []  # subscriptions left out, so that the others can work
        self._retry_denied_at = 0.0
        self._connecting: Future[Connection] | None = None
        self._probing: Future[list[str]] | None = None

    @property
    def problem(self) -> str | None:
        """What the broker refuses us. One that is away refuses nothing."""
        if self._refusals >= REFUSALS_UNTIL_REPORTED:
            return self._last_error
        return may_not_read(self._presence.settings, self._denied) if self._denied else None

    def step(self) -> None:
        try:
            if connection := self.connection:
                connection.poll(0.5)
                self._maintain(connection)
            else:
                self._await_connection()
        except Exception as error:
            connection, self.connection = self.connection, None
            if connection:
                _abandon(connection, error)
            if not isinstance(error, BrokerError):
                raise
            self._on_failure(error)

    def _await_connection(self) -> None:
        self._connecting = attempt = self._connecting or _in_background(self._connect)
        if wait([attempt], 0.5).done:
            self._connecting = None
            self.connection = attempt.result()
            log.info("broker connected", extra={"link": self.name})
            self._wait, self._refusals, self._last_error = FIRST_WAIT_SECONDS, 0, None
            self._on.subscribed()

    def _connect(self) -> Connection:
        connection = self._new_connection()
        try:
            connection.open()
            self._on_open(connection)
            try:
                self._subscribe(connection, [t for t in self._topics if t not in self._denied])
            except RefusedError:
                self._denied = denied_subscriptions(self._presence.settings, self._topics)
                self._retry_denied_at = time.monotonic() + RETRY_DENIED_SECONDS
                raise
        except Exception as error:
            _abandon(connection, error)
            raise
        return connection

    def _on_failure(self, error: BrokerError) -> None:
        if str(error) != self._last_error:
            log.warning("broker unreachable", extra={"link": self.name, "cause": str(error)})
        self._last_error = str(error)
        self._refusals = self._refusals + 1 if isinstance(error, RefusedError) else 0
        time.sleep(self._wait)
        self._wait = min(2 * self._wait, MAX_WAIT_SECONDS)

    def _maintain(self, connection: Connection) -> None:
        """Notice when a denied subscription has been allowed."""
        if self._probing and self._probing.done():
            probe, self._probing = self._probing, None
            if not probe.exception() and probe.result() != self._denied:
                self._denied = probe.result()
                self._reconnect(connection)
        elif self._denied and not self._probing and time.monotonic() > self._retry_denied_at:
            self._retry_denied_at = time.monotonic() + RETRY_DENIED_SECONDS
            ask = partial(denied_subscriptions, self._presence.settings, self._denied)
            self._probing = _in_background(ask)

    def _reconnect(self, connection: Connection) -> None:
        self.connection = None
        connection.close()

    def _new_connection(self) -> Connection:
        raise NotImplementedError

    def _on_open(self, connection: Connection) -> None:
        pass

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        raise NotImplementedError


class MainClient(ReconnectingClient):
    """All that goes out, and what is only of use when it is fresh: commands and strand signals."""

    name = "main"

    def _new_connection(self) -> Connection:
        presence = self._presence
        presence.claimed.clear()  # another may have taken over while we were cut off
        presence.claim()
        # The same id each time, so that the broker fires a dead connection's will before it
        # accepts the next, and never after.
        connection: Connection = Connection(
            presence.settings, presence.instance, lambda each: self._receive(connection, each)
        )
        connection.set_will(STATUS, presence.status("offline"))
        connection.client.on_publish = lambda _c, _u, mid, *_: self._on.confirmed(connection, mid)
        self._at_broker: dict[str, str] = {}
        return connection

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        ours = [topic for topic in topics if topic in RETAINED.values()]
        connection.subscribe(ours, qos=0)
        connection.subscribe([topic for topic in topics if topic not in ours])
        connection.unsubscribe(ours)
        self._on.connected(connection, dict(self._at_broker))

    def _maintain(self, connection: Connection) -> None:
        self._presence.renew()
        if self._presence.must_reconnect:
            self._reconnect(connection)
        else:
            super()._maintain(connection)

    def _receive(self, connection: Connection, delivery: Delivery) -> None:
        topic = delivery.topic
        if topic == STATUS:
            self._presence.check_conflict(delivery)
        if topic == STATUS or topic.startswith(CHECK):
            self._on.returned(connection, delivery)
        elif not any(matches(ours, topic) for ours in RETAINED.values()):
            self._on.delivered(delivery)
        elif delivery.retained:
            self._at_broker[topic] = delivery.payload.decode(errors="replace")


class HeatClient(ReconnectingClient):
    """Heats and outcomes, which wait in the broker's session until each is acknowledged."""

    name = "heats"

    def step(self) -> None:
        # Connecting sooner would take the session away from the prefix's rightful holder.
        if self.connection or self._connecting or self._presence.claimed.wait(0.5):
            super().step()

    def _new_connection(self) -> Connection:
        presence = self._presence
        self._shared = False
        return Connection(presence.settings, presence.session, self._receive, keep_session=True)

    def _on_open(self, connection: Connection) -> None:
        if self._presence.file.record.subscribed and not connection.session_present:
            self._on.session_lost()

    def _subscribe(self, connection: Connection, topics: Sequence[str]) -> None:
        connection.subscribe(topics)
        self._presence.file.update(subscribed=True)

    def _maintain(self, connection: Connection) -> None:
        if not self._shared:
            super()._maintain(connection)
            return
        log.warning(
            "the MQTT session contains another prefix's heats: changing to a separate session"
        )
        connection.unsubscribe([HEATS, OUTCOMES])
        self._presence.file.update(session=self._presence.own_session)
        self._reconnect(connection)

    def _receive(self, delivery: Delivery) -> None:
        presence = self._presence
        if delivery.topic in (HEATS, OUTCOMES):
            self._on.delivered(delivery)
        elif presence.session != presence.own_session:
            self._shared = True  # it stays there, unacknowledged, for the daemon of its prefix
        else:
            log.warning("message on an unexpected topic", extra={"topic": delivery.topic})
            delivery.ack()  # or twenty of them would stop all heats


def _abandon(connection: Connection, error: Exception) -> None:
    if isinstance(error, PrefixHeldError):
        connection.close()  # our will must not mark the holder offline
    else:
        connection.drop()


def _in_background[Result](function: Callable[[], Result]) -> Future[Result]:
    """A name lookup has no time limit. Not an executor, which would hold up the process's exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="mqtt-connect", daemon=True).start()
    return future
