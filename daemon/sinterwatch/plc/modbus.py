"""The Modbus TCP server.

pymodbus parses and answers the requests. Its own server is not used, since that has no list of
allowed addresses, and buffers without limit for a client that does not read.
"""

import asyncio
import ipaddress
import logging
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from sinterwatch.messages.inputs import SignalInput
from sinterwatch.plc.layout import registers_of
from sinterwatch.plc.registers import decode, encode
from sinterwatch.plc.settings import ModbusSettings
from sinterwatch.plc.values import ReadTags
from sinterwatch.signals.settings import Signal

log = logging.getLogger(__name__)
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

FUNCTIONS = {3, 4, 6, 16, 23}  # those that read and write whole registers
HEADER_BYTES, MAX_BODY_BYTES = 6, 254
MAX_CLIENTS = 64
MIN_REQUEST_SECONDS = 0.001  # one client cannot take all of a core
RENEW_SECONDS = 0.05


class ModbusServer:
    def __init__(
        self,
        settings: ModbusSettings,
        read: ReadTags,
        signals: Sequence[Signal],
        post: Callable[[SignalInput], None],
    ) -> None:
        self._settings, self._read, self._signals, self._post = settings, read, signals, post
        self._framer = FramerSocket(True, None)
        self._written = {register: 0 for each in signals for register in registers_of(each)}
        self._registers: dict[int, int] = {}
        self._values: object = None  # that they were made from
        self._renew_at = 0.0
        self._clients: dict[asyncio.StreamWriter, float] = {}  # when each last sent a request

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self._serve_client, sock=listener.dup())
        try:
            await asyncio.Future()
        finally:
            server.close()

    async def _serve_client(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        with suppress(OSError, EOFError):
            try:
                if self._admit(writer):
                    await self._answer_all(reader, writer)
            finally:
                self._clients.pop(writer, None)
                writer.transport.abort()

    def _admit(self, writer: asyncio.StreamWriter) -> bool:
        if not (peer := writer.get_extra_info("peername")):
            return False
        allowed, address = self._settings.allow, ipaddress.ip_address(peer[0])
        if allowed and not any(address in network for network in allowed):
            log.warning("Modbus client is not in modbus.allow", extra={"address": peer[0]})
            return False
        # A PLC that loses power never closes its connection. The longest silent one makes room.
        if len(self._clients) >= MAX_CLIENTS:
            oldest = min(self._clients, key=self._clients.__getitem__)
            del self._clients[oldest]
            oldest.transport.abort()
        self._clients[writer] = 0
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return True

    async def _answer_all(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while writer in self._clients:
            header = await reader.readexactly(HEADER_BYTES)
            length = int.from_bytes(header[4:])
            if header[2:4] != b"\0\0" or not 2 <= length <= MAX_BODY_BYTES:
                return  # not Modbus, and there is no telling where the next request starts
            request = header + await reader.readexactly(length)
            if (pause := self._clients.get(writer, 0) + MIN_REQUEST_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if writer in self._clients:
                self._clients[writer] = time.monotonic()
                response = await self._respond(request)
                response.transaction_id, response.dev_id = int.from_bytes(header[:2]), request[6]
                writer.write(self._framer.buildFrame(response))
                await writer.drain()

    async def _respond(self, request: bytes) -> ModbusPdu:
        if (function := request[7]) not in FUNCTIONS:
            return PDUexception(0, function, ExcCodes.ILLEGAL_FUNCTION)
        with suppress(ModbusIOException):
            _, pdu = self._framer.handleFrame(request, 0, 0)
            if pdu and not pdu.isError():
                return await pdu.build_response(self._get, self._set)
        return PDUexception(0, function, ExcCodes.ILLEGAL_VALUE)

    async def _get(
        self, _unit: int, _function: int, address: int, count: int
    ) -> list[int] | ExcCodes:
        if time.monotonic() >= self._renew_at:
            tags, self._renew_at = self._read(), time.monotonic() + RENEW_SECONDS
            if tags != self._values:
                self._values, self._registers = tags, encode(tags, self._settings) | self._written
        try:
            return [self._registers[each] for each in range(address, address + count)]
        except KeyError:
            return ExcCodes.ILLEGAL_ADDRESS

    async def _set(
        self, _unit: int, _function: int, address: int, words: Sequence[int]
    ) -> ExcCodes | None:
        if not (readings := decode(self._signals, address, words, self._settings)):
            return ExcCodes.ILLEGAL_ADDRESS
        self._written.update(enumerate(words, address))
        self._registers |= self._written
        self._post(SignalInput(readings))
        return None
