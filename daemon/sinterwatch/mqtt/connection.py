"""One connection to the broker, never reused.

paho resends its own queue after a reconnection, and its `ack` does not know which connection a
message came on. A new client for each connection leaves the outbox as the only queue, and ties
each acknowledgement to its own socket.
"""

import socket
import struct
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, error_string
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from sinterwatch.errors import InputError
from sinterwatch.mqtt.settings import MqttSettings

ANSWER_SECONDS = 5
BACKLOG_GAP_SECONDS = 1  # the first pause this long ends the backlog


class BrokerError(Exception):
    """The broker cannot be reached, has refused us, or has gone."""


class RefusedError(BrokerError):
    """The broker is there, but denies the login, a subscription or a message."""


@dataclass(frozen=True, slots=True)
class Delivery:
    topic: str  # below the prefix; one outside it is whole, after a slash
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
        prefix: str | None = None,  # "" for topics that are not ours
    ) -> None:
        self.closed_at: float | None = None
        self.session_present = False
        self._settings = settings
        self._prefix = f"{settings.prefix}/" if prefix is None else prefix
        self._receive = receive
        self._answers: list[Sequence[ReasonCode]] = []
        self._subscribed = False
        self._backlog_until = self._heard_at = 0.0
        self.client = Client(
            CallbackAPIVersion.VERSION2,
            f"{settings.client_id or settings.prefix}:{role}",
            clean_session=not keep_session,
            manual_ack=keep_session,
            reconnect_on_failure=False,
        )
        self.client.max_inflight_messages_set(0)  # the transport keeps its own window
        self.client.on_message = self._on_message
        self.client.on_connect = lambda _c, _u, flags, code, _p: self._on_connect(flags, code)
        self.client.on_subscribe = lambda _c, _u, _mid, codes, _p: self._answers.append(codes)
        self.client.on_unsubscribe = lambda *_: self._answers.append([])
        # With this set, paho leaves all writing to the thread that polls it.
        self.client.on_socket_register_write = lambda *_: None

    @property
    def closed(self) -> bool:
        return self.closed_at is not None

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
        if topics:
            names = [self._prefix + topic for topic in topics]
            self.client.subscribe([(name, qos) for name in names])
            self._await_answer(f"the subscription to {', '.join(names)}", closing_refuses=True)
        self._subscribed = True

    def unsubscribe(self, topics: Sequence[str]) -> None:
        if topics:
            self.client.unsubscribe([self._prefix + topic for topic in topics])
            self._await_answer("the unsubscription")

    def publish(self, topic: str, payload: str | bytes, *, retain: bool, qos: int = 1) -> int:
        return self.client.publish(self._prefix + topic, payload, qos=qos, retain=retain).mid

    def poll(self, timeout: float) -> None:
        try:
            code = self.client.loop(timeout)
        except (ValueError, LookupError, struct.error) as error:
            raise BrokerError(f"the answer is not MQTT: {error!r}") from error
        if code:
            raise BrokerError(error_string(code).rstrip("."))

    def close(self) -> None:
        """Disconnect cleanly, so that the broker drops the will."""
        self.client.disconnect()
        self.client.loop_write()
        self.drop()

    def drop(self) -> None:
        self.closed_at = self.closed_at or time.monotonic()
        if stream := self.client.socket():
            stream.close()
        # The callbacks point back here, and paho closes its wake-up sockets only when it is freed.
        self.client.on_message = self.client.on_connect = self.client.on_publish = None
        self.client.on_subscribe = self.client.on_unsubscribe = None

    def _await_answer(self, request: str, *, closing_refuses: bool = False) -> None:
        self._heard_at = time.monotonic()  # on a slow link, the answer queues behind messages
        while not self._answers:
            if time.monotonic() > self._heard_at + ANSWER_SECONDS:
                raise BrokerError(f"no answer to {request}")
            try:
                self.poll(0.2)
            except BrokerError:
                if self._answers:  # a refusal also ends the connection, and says more
                    break
                if closing_refuses:
                    raise RefusedError(f"the broker closed the connection at {request}") from None
                raise
        if refusals := [str(code) for code in self._answers.pop() if code.is_failure]:
            raise RefusedError(f"{request} was refused: {refusals[0]}")

    def _on_connect(self, flags: ConnectFlags, code: ReasonCode) -> None:
        self.session_present = flags.session_present
        self._answers.append([code])

    def _below_prefix(self, topic: str) -> str:
        for prefix in (self._prefix, self._prefix.replace(".", "/")):  # as RabbitMQ returns it
            if topic.startswith(prefix):
                return topic.removeprefix(prefix)
        return f"/{topic}"

    def _on_message(self, _client: Client, _userdata: object, message: MQTTMessage) -> None:
        self._heard_at = time.monotonic()
        topic = self._below_prefix(message.topic)
        retained = bool(message.retain)
        repeated = retained or bool(message.dup)
        if backlog := not self._subscribed or time.monotonic() < self._backlog_until:
            self._backlog_until = time.monotonic() + BACKLOG_GAP_SECONDS
        ack = partial(_ack, weakref.ref(self), message.mid, message.qos)
        self._receive(
            Delivery(topic, bytes(message.payload), retained, repeated, backlog, ack, message.qos)
        )


def _ack(reference: weakref.ref[Connection], mid: int, qos: int) -> None:
    """A message may wait for days, and must not keep a lost connection's sockets open."""
    if (connection := reference()) and not connection.closed:
        connection.client.ack(mid, qos)


@contextmanager
def brief(settings: MqttSettings, receive: Callable[[Delivery], None]) -> Iterator[Connection]:
    """A connection with no will and no session, which disturbs no daemon."""
    with closing(Connection(settings, f"look-{uuid.uuid4().hex[:8]}", receive)) as connection:
        connection.open()
        yield connection


@contextmanager
def watching(settings: MqttSettings, topic: str) -> Iterator[tuple[Connection, list[Delivery]]]:
    """A brief connection, and its deliveries. They begin with what the broker retains."""
    received: list[Delivery] = []
    with brief(settings, received.append) as connection:
        connection.subscribe([topic], qos=0)
        connection.unsubscribe([f"{topic}/none"])  # for its answer, which follows what is retained
        yield connection, received
