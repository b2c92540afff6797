"""Signals from one OPC UA server. They are polled, so each value is also a proof of life."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from asyncua import Client, ua
from asyncua.crypto import security_policies
from cryptography.hazmat.primitives.serialization import Encoding

from sinterwatch.errors import InputError
from sinterwatch.messages.inputs import Reading, SignalInput
from sinterwatch.plc.opcua_identity import application_uri, load_identity, read_certificate
from sinterwatch.plc.settings import OpcUaServerSettings, OpcUaSettings
from sinterwatch.settings import is_loopback
from sinterwatch.signals.settings import Signal
from sinterwatch.signals.values import reading_of, unknown

log = logging.getLogger(__name__)

POLL_SECONDS, RETRY_SECONDS, ANSWER_SECONDS = 1, 2, 4
SESSION_SECONDS = 30  # a PLC has few sessions, and keeps a lost one for this long


class OpcUaClient:
    def __init__(
        self,
        server: OpcUaServerSettings,
        signals: Sequence[Signal],
        ours: OpcUaSettings | None,
        state_dir: Path,
    ) -> None:
        self._server, self._signals, self._ours, self._state_dir = server, signals, ours, state_dir
        self._problem: str | None = None

    async def follow(self, post: Callable[[SignalInput], None]) -> None:
        while True:
            async with aclosing(self._poll()) as rounds:
                async for readings in rounds:
                    post(SignalInput(readings))
            await asyncio.sleep(RETRY_SECONDS)

    async def read_once(self) -> list[Reading]:
        async with aclosing(self._poll()) as rounds:
            return await anext(rounds)

    async def _poll(self) -> AsyncGenerator[list[Reading]]:
        """One connection's readings. The last say why it ended."""
        client = Client(self._server.url, ANSWER_SECONDS, watchdog_intervall=SESSION_SECONDS)
        connected = False
        try:
            await self._connect(client)
            connected = True
            namespaces = await client.get_namespace_array()
            nodes = [_node_id(each.settings.node or "", namespaces) for each in self._signals]
            while True:
                values = await client.uaclient.read_attributes(nodes, ua.AttributeIds.Value)
                self._report(None)
                yield [_reading(*pair) for pair in zip(self._signals, values, strict=True)]
                await asyncio.sleep(POLL_SECONDS)
        except Exception as error:  # the peer decides which, and none may end the retries
            self._report(cause := self._explain(error, connected))
            yield [unknown(each, f"{self._server.url}: {cause}") for each in self._signals]
        finally:
            with suppress(Exception):
                await asyncio.wait_for(client.disconnect(), 0.5)
            client.disconnect_socket()

    async def _connect(self, client: Client) -> None:
        server = self._server
        client.name = client.description = "sinterwatch"
        client.application_uri, client.session_timeout = application_uri(), 1000 * SESSION_SECONDS
        if server.certificate:
            theirs = read_certificate(server.certificate).public_bytes(Encoding.DER)
            identity = load_identity(self._ours, self._state_dir)
            client.application_uri = identity.uri
            policy = getattr(security_policies, f"SecurityPolicy{server.policy}")
            await client.set_security(policy, identity.certificate, identity.key, None, theirs)
        elif not (server.allow_unverified or is_loopback(urlsplit(server.url).hostname or "")):
            raise InputError(
                "not connected, because the server cannot be verified: give its url and "
                "certificate in [opcua_servers.NAME]"
            )
        if server.username and server.password_file:
            client.set_user(server.username)
            client.set_password(server.password_file.read_text("utf-8-sig").rstrip("\r\n"))
        await client.connect()

    def _explain(self, error: Exception, connected: bool) -> str:
        cause = str(error) or ("no answer" if isinstance(error, TimeoutError) else repr(error))
        # A server that cannot decrypt our greeting may just say nothing.
        in_handshake = not (connected or isinstance(error, InputError | ConnectionRefusedError))
        if self._server.certificate and in_handshake:
            cause += (
                "; check that the config has the server's certificate, and that the server "
                "trusts the daemon's"
            )
        return cause

    def _report(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.warning(
                "OPC UA server unreachable", extra={"url": self._server.url, "cause": problem}
            )
        elif self._problem and not problem:
            log.info("OPC UA server connected", extra={"url": self._server.url})
        self._problem = problem


def _node_id(text: str, namespaces: Sequence[str]) -> ua.NodeId:
    """One that cannot exist becomes the null id, so that only its own signal is unknown."""
    try:
        if text.startswith("nsu="):
            uri, _, identifier = text.removeprefix("nsu=").partition(";")
            text = f"ns={namespaces.index(uri)};{identifier}"
        return ua.NodeId.from_string(text)
    except ValueError, ua.UaError:
        return ua.NodeId()


def _reading(signal: Signal, data: ua.DataValue) -> Reading:
    if data.StatusCode and not data.StatusCode.is_good():
        return unknown(signal, f"its node's status is {data.StatusCode.name}")
    value = data.Value.Value if data.Value else None
    if data.Value and data.Value.VariantType == ua.VariantType.Float and isinstance(value, float):
        value = float(f"{value:.7g}")
    return reading_of(signal, value.Text if isinstance(value, ua.LocalizedText) else value)
