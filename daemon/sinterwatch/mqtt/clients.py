"""The daemon's two MQTT clients, each reconnecting for ever.

Heats have a client of their own, because a few that wait unacknowledged stop all delivery on their
connection. Commands must get through even then.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from sinterwatch.mqtt.connection import BrokerError, Connection, Delivery
from sinterwatch.mqtt.presence import PrefixHeldError, Presence
from sinterwatch.mqtt.topics import COMMANDS, HEATS, OUTCOMES, RETAINED, STATUS, STRANDS, matches

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, MAX_WAIT_SECONDS = 0.2, 3.0


@dataclass(frozen=True)
class Callbacks:
    """They run in a client's thread."""

    delivered: Callable[[Delivery], None]
    connected: Callable[[Connection, dict[str, str]], None]  # with what the broker retains of ours
    confirmed: Callable[[Connection, int], None]
    subscribed: Callable[[], None]


class ReconnectingClient:
    name: str

    def __init__(self, presence: Presence, on: Callbacks) -> None:
        self.connection: Connection | None = None  # set only while it is subscribed
        self._presence = presence
        self._on = on
        self._wait = FIRST_WAIT_SECONDS
        self._last_error: str | None = None

    def step(self) -> None:
        connection, fields = self.connection, {"link": self.name}
        try:
            if connection:
                connection.poll(0.5)
                return
            connection = self._new_connection()
            connection.open()
            self._subscribe(connection)
        except Exception as error:
            self.connection = None
            if connection and isinstance(error, PrefixHeldError):
                connection.close()  # our will must not mark the holder offline
            elif connection:
                connection.drop()
            if not isinstance(error, BrokerError):
                raise
            if str(error) != self._last_error:
                log.warning("broker unreachable", extra=fields | {"cause": str(error)})
            self._last_error = str(error)
            time.sleep(self._wait)
            self._wait = min(2 * self._wait, MAX_WAIT_SECONDS)
            return
        log.info("broker connected", extra=fields)
        self.connection, self._wait, self._last_error = connection, FIRST_WAIT_SECONDS, None
        self._on.subscribed()

    def _new_connection(self) -> Connection:
        raise NotImplementedError

    def _subscribe(self, connection: Connection) -> None:
        raise NotImplementedError


class MainClient(ReconnectingClient):
    """All that goes out, and what is only of use when it is fresh: commands and strand signals."""

    name = "main"

    def _new_connection(self) -> Connection:
        presence = self._presence
        if not presence.claimed.is_set():
            presence.claim()
        # The same id each time, so that the broker fires a dead connection's will before it
        # accepts the next, and never after.
        connection = Connection(presence.settings, presence.instance, self._receive)
        connection.set_will(STATUS, presence.status("offline"))
        connection.client.on_publish = lambda _c, _u, mid, *_: self._on.confirmed(connection, mid)
        self._at_broker: dict[str, str] = {}
        return connection

    def _subscribe(self, connection: Connection) -> None:
        connection.subscribe([*RETAINED.values()], qos=0)
        connection.subscribe([STATUS, STRANDS, COMMANDS])
        connection.unsubscribe([*RETAINED.values()])
        self._on.connected(connection, dict(self._at_broker))

    def _receive(self, delivery: Delivery) -> None:
        if delivery.topic == STATUS:
            self._presence.check_conflict(delivery)
        elif not any(matches(ours, delivery.topic) for ours in RETAINED.values()):
            self._on.delivered(delivery)
        elif delivery.retained:
            self._at_broker[delivery.topic] = delivery.payload.decode(errors="replace")


class HeatClient(ReconnectingClient):
    """Heats and outcomes, which wait in the broker's session until each is acknowledged."""

    name = "heats"

    def step(self) -> None:
        # Connecting sooner would take the session away from the prefix's rightful holder.
        if self._presence.claimed.wait(0.5):
            super().step()

    def _new_connection(self) -> Connection:
        return Connection(self._presence.settings, "heats", self._on.delivered, keep_session=True)

    def _subscribe(self, connection: Connection) -> None:
        connection.subscribe([HEATS, OUTCOMES])
