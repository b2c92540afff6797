"""One connection to the broker, never reused.

paho resends its own queue after a reconnection, and its `ack` does not know which connection a
message came on. A new client for each connection leaves the outbox as the only queue, and ties
each acknowledgement to its own socket.
"""

import socket
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import Client, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from sinterwatch.errors import InputError
from sinterwatch.mqtt.settings import MqttSettings

ANSWER_SECONDS = 5
BACKLOG_GAP_SECONDS = 1  # the first pause this long ends the backlog


class BrokerError(Exception):
    """The broker cannot be reached, has refused us, or has gone."""


@dataclass(frozen=True, slots=True)
class Delivery:
    topic: str  # below the prefix
    payload: bytes
    retained: bool
    repeated: bool  # the broker may have delivered it before
    backlog: bool  # it was waiting at the broker when we connected
    ack: Callable[[], None]
    qos: int = 1


class Connection:
    """One thread calls `poll`. Any may publish or acknowledge."""

    def __init__(
        self,
        settings: MqttSettings,
        role: str,
        receive: Callable[[Delivery], None],
        *,
        keep_session: bool = False,
    ) -> None:
        self.closed = False
        self._settings = settings
        self._prefix = f"{settings.prefix}/"
        self._receive = receive
        self._answers: list[Sequence[ReasonCode]] = []
        self._subscribed = False
        self._backlog_until = 0.0
        self.client = Client(
            CallbackAPIVersion.VERSION2,
            f"{settings.client_id or settings.prefix}:{role}",
            clean_session=not keep_session,
            manual_ack=keep_session,
            reconnect_on_failure=False,
        )
        self.client.max_inflight_messages_set(0)  # the transport keeps its own window
        self.client.on_message = self._on_message
        self.client.on_connect = lambda _c, _u, _flags, code, _p: self._answers.append([code])
        self.client.on_subscribe = lambda _c, _u, _mid, codes, _p: self._answers.append(codes)
        self.client.on_unsubscribe = lambda *_: self._answers.append([])
        # With this set, paho leaves all writing to the thread that polls it.
        self.client.on_socket_register_write = lambda *_: None

    def set_will(self, topic: str, payload: str) -> None:
        self.client.will_set(self._prefix + topic, payload, qos=1, retain=True)

    def open(self) -> None:
        settings = self._settings
        try:
            if context := settings.tls_context():
                self.client.tls_set_context(context)
            if settings.username:
                self.client.username_pw_set(settings.username, settings.read_password())
            self.client.connect(settings.host, settings.port, settings.keepalive_seconds)
        except (OSError, UnicodeError, InputError) as error:
            raise BrokerError(getattr(error, "strerror", None) or str(error)) from None
        if isinstance(stream := self.client.socket(), socket.socket):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._await_answer("the connection")

    def subscribe(self, topics: Sequence[str], qos: int = 1) -> None:
        self.client.subscribe([(self._prefix + topic, qos) for topic in topics])
        self._await_answer(f"the subscription to {', '.join(topics)}")
        self._subscribed = True

    def unsubscribe(self, topics: Sequence[str]) -> None:
        self.client.unsubscribe([self._prefix + topic for topic in topics])
        self._await_answer("the unsubscription")

    def publish(self, topic: str, payload: str | bytes, *, retain: bool) -> int:
        return self.client.publish(self._prefix + topic, payload, qos=1, retain=retain).mid

    def poll(self, timeout: float) -> None:
        if code := self.client.loop(timeout):
            raise BrokerError(error_string(code).rstrip("."))

    def close(self) -> None:
        """Disconnect cleanly, so that the broker drops the will."""
        self.client.disconnect()
        self.client.loop_write()
        self.drop()

    def drop(self) -> None:
        self.closed = True
        if stream := self.client.socket():
            stream.close()
        # The callbacks point back here, and paho closes its wake-up sockets only when it is freed.
        self.client.on_message = self.client.on_connect = self.client.on_publish = None
        self.client.on_subscribe = self.client.on_unsubscribe = None

    def _await_answer(self, request: str) -> None:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not self._answers:
            if time.monotonic() > deadline:
                raise BrokerError(f"no answer to {request}")
            try:
                self.poll(0.2)
            except BrokerError:
                if not self._answers:  # a refusal also ends the connection, and says more
                    raise
        if refusals := [str(code) for code in self._answers.pop() if code.is_failure]:
            raise BrokerError(f"{request} was refused: {refusals[0]}")

    def _on_message(self, _client: Client, _userdata: object, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(self._prefix)
        retained = bool(message.retain)
        repeated = retained or bool(message.dup)
        if backlog := not self._subscribed or time.monotonic() < self._backlog_until:
            self._backlog_until = time.monotonic() + BACKLOG_GAP_SECONDS
        ack = partial(self._ack, message.mid, message.qos)
        self._receive(
            Delivery(topic, bytes(message.payload), retained, repeated, backlog, ack, message.qos)
        )

    def _ack(self, mid: int, qos: int) -> None:
        if not self.closed:
            self.client.ack(mid, qos)


@contextmanager
def watching(settings: MqttSettings, topic: str) -> Iterator[tuple[Connection, list[Delivery]]]:
    """A brief connection, and its deliveries. They begin with what the broker retains."""
    received: list[Delivery] = []
    with closing(Connection(settings, f"look-{uuid.uuid4().hex[:8]}", received.append)) as brief:
        brief.open()
        brief.subscribe([topic], qos=0)
        brief.unsubscribe([f"{topic}/none"])  # only for its answer, which follows what is retained
        yield brief, received
