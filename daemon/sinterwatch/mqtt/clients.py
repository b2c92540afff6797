"""The daemon's two links to the broker, each reconnecting for ever.

Heats have a link of their own, because a few that wait unacknowledged stop all delivery on their
connection. Commands must get through even then.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from sinterwatch.mqtt import presence
from sinterwatch.mqtt.connection import BrokerError, Connection, Delivery
from sinterwatch.mqtt.presence import PrefixHeldError, Presence
from sinterwatch.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

HEATS, OUTCOMES, COMMANDS, STRANDS = "bof/heats", "bof/outcomes", "commands", "sinter/+/strand"
RETAINED_TOPICS = ("sinter/+/state", "bof/latest/+", "alarms/+/+")
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.2, 3.0


@dataclass(frozen=True, slots=True)
class Connected:
    connection: Connection
    held: dict[str, str]  # what the broker retains of ours


class Subscribed:
    """Wakes the hub, which may be waiting for this to say `online`."""


@dataclass(frozen=True, slots=True)
class Confirmed:
    connection: Connection
    mid: int


class Link:
    name: str

    def __init__(self, settings: MqttSettings, post: Callable[[object], None]) -> None:
        self.connection: Connection | None = None  # set only while it is subscribed
        self._settings = settings
        self._post = post
        self._wait = FIRST_WAIT_SECONDS
        self._trouble: str | None = None

    def step(self) -> None:
        connection, fields = self.connection, {"link": self.name}
        try:
            if connection:
                connection.poll(0.5)
                return
            connection = self._new_connection()
            connection.open()
            self._begin(connection)
        except Exception as error:
            self.connection = None
            if connection and isinstance(error, PrefixHeldError):
                connection.close()  # our will must not mark the holder offline
            elif connection:
                connection.drop()
            if not isinstance(error, BrokerError):
                raise
            if str(error) != self._trouble:
                log.warning("broker unreachable", extra=fields | {"cause": str(error)})
            self._trouble = str(error)
            time.sleep(self._wait)
            self._wait = min(2 * self._wait, LONGEST_WAIT_SECONDS)
            return
        log.info("broker connected", extra=fields)
        self.connection, self._wait, self._trouble = connection, FIRST_WAIT_SECONDS, None
        self._post(Subscribed())

    def close(self, *, orderly: bool) -> None:
        """Unless it is orderly, the broker publishes the will."""
        if self.connection:
            self.connection.close() if orderly else self.connection.drop()

    def _new_connection(self) -> Connection:
        raise NotImplementedError

    def _begin(self, connection: Connection) -> None:
        raise NotImplementedError


class MainLink(Link):
    """All that goes out, and what is only of use when it is fresh: commands and strand signals."""

    name = "main"

    def __init__(
        self, settings: MqttSettings, post: Callable[[object], None], us: Presence
    ) -> None:
        super().__init__(settings, post)
        self.claimed = threading.Event()
        self._presence = us
        self._held: dict[str, str] = {}

    def _new_connection(self) -> Connection:
        if not self.claimed.is_set():
            self._presence.claim()
            self.claimed.set()
        # The same id each time, so that the broker fires a dead connection's will before it
        # accepts the next, and never after.
        connection = Connection(self._settings, self._presence.instance, self._receive)
        connection.set_will(presence.TOPIC, self._presence.status("offline"))
        connection.client.on_publish = lambda _c, _u, mid, *_: self._post(
            Confirmed(connection, mid)
        )
        return connection

    def _begin(self, connection: Connection) -> None:
        self._held = {}
        connection.subscribe(RETAINED_TOPICS, qos=0)
        connection.subscribe([presence.TOPIC, STRANDS, COMMANDS])
        connection.unsubscribe(RETAINED_TOPICS)
        self._post(Connected(connection, dict(self._held)))

    def _receive(self, delivery: Delivery) -> None:
        if delivery.topic == presence.TOPIC:
            self._presence.check_conflict(delivery)
        elif delivery.topic == COMMANDS or _is_strand_signal(delivery.topic):
            self._post(delivery)
        elif delivery.retained:
            self._held[delivery.topic] = delivery.payload.decode(errors="replace")


class HeatLink(Link):
    """Heats and outcomes, which wait in the broker's session until each is acknowledged."""

    name = "heats"

    def __init__(
        self, settings: MqttSettings, post: Callable[[object], None], claimed: threading.Event
    ) -> None:
        super().__init__(settings, post)
        self._claimed = claimed

    def step(self) -> None:
        # Connecting sooner would take the session away from the prefix's rightful holder.
        if self._claimed.wait(0.5):
            super().step()

    def _new_connection(self) -> Connection:
        return Connection(self._settings, "heats", self._post, keep_session=True)

    def _begin(self, connection: Connection) -> None:
        connection.subscribe([HEATS, OUTCOMES])


def _is_strand_signal(topic: str) -> bool:
    return topic.startswith("sinter/") and topic.endswith("/strand")
