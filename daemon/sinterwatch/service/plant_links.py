"""Wires Modbus, OPC UA and laboratory tables. A library is imported only if it is configured."""

import logging
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from sinterwatch.config.sections import Config
from sinterwatch.journal.journal import Journal
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import SignalInput
from sinterwatch.plc.event_loop import EventLoop
from sinterwatch.plc.layout import Layout
from sinterwatch.plc.settings import OpcUaServerSettings
from sinterwatch.plc.values import TagValues, read_tags
from sinterwatch.service.dispatcher import Dispatcher
from sinterwatch.service.listeners import Listeners
from sinterwatch.service.register_layout import JOURNAL_KEY, dump_layout, next_layout, sources_of
from sinterwatch.service.result_tables import ResultTable
from sinterwatch.service.supervisor import Supervisor
from sinterwatch.settings import Address

if TYPE_CHECKING:
    from sinterwatch.plc.opcua_client import OpcUaClient
    from sinterwatch.plc.opcua_server import OpcUaServer

log = logging.getLogger(__name__)


class PlantLinks:
    """Each server and the clients have a thread of their own, so none can hold up another."""

    def __init__(
        self, config: Config, journal: Journal, post: Callable[[SignalInput], None]
    ) -> None:
        """Make it before the dispatcher runs. Raises InputError if the config cannot work."""
        self._config, self._journal, self._post = config, journal, post
        self._layout = next_layout(config, journal.get_value(JOURNAL_KEY))
        self._sources = sources_of(config, self._layout)
        self._serving = bool(config.modbus or config.opcua)
        if self._serving:
            self._save(self._layout)
        self._opcua: OpcUaServer | None = None
        if config.opcua:
            from sinterwatch.plc import opcua_server

            self._opcua = opcua_server.OpcUaServer(config.opcua, self._read, config.state_dir)

    def start(
        self, dispatcher: Dispatcher, supervisor: Supervisor, listeners: Listeners, stop: ExitStack
    ) -> None:
        self._dispatcher, self._supervisor = dispatcher, supervisor
        config, stopping, self._workers = self._config, threading.Event(), list[str]()
        self._loops = stop.enter_context(ExitStack())
        stop.callback(lambda: supervisor.stop(*self._workers))
        stop.callback(stopping.set)
        self._tables = [ResultTable(s, self._post) for s in config.signals if s.settings.table]
        for table in self._tables:
            follow = partial(table.follow, stopping)
            threading.Thread(target=follow, name="laboratory-table", daemon=True).start()
        if clients := opcua_clients(config):
            loop = EventLoop()
            for client in clients:
                loop.keep(partial(client.follow, self._post))
            self._run("opcua-signals", loop)
        if config.modbus:
            listeners.add("modbus", config.modbus.listen, self._serve_modbus, retry=True)
        if config.opcua:
            listeners.add("opcua", config.opcua.listen, self._serve_opcua, retry=True)

    def follow(self, config: Config) -> None:
        """Call this often. It checks the tables, and follows reloads and new converters."""
        for table in self._tables:
            table.check()
        if not self._serving:
            return
        layout, bof = self._layout, self._dispatcher.overview({}).bof
        for name in bof.latest if bof else ():
            layout = layout.with_converter(name, config.signals)
        if layout is not self._layout:
            self._dispatcher.call(partial(self._save, layout))
            log.info("registers assigned to a converter", extra={"blocks": layout.converters})
        if layout is not self._layout or config is not self._config:
            self._config, self._layout, self._sources = config, layout, sources_of(config, layout)

    def _read(self) -> TagValues:
        overview, heat_seconds = (
            self._dispatcher.overview({}),
            self._config.alarms.heat_expiry_seconds,
        )
        return read_tags(self._sources, overview, utc_now(), heat_seconds)

    def _save(self, layout: Layout) -> None:
        saved = self._journal.get_value(JOURNAL_KEY)
        self._journal.set_value(JOURNAL_KEY, dump_layout(self._config, layout, saved))

    def _serve_modbus(self, address: Address) -> None:
        from sinterwatch.plc.modbus import ModbusServer

        assert self._config.modbus
        listener, loop = self._loops.enter_context(listen_on(address)), EventLoop()
        server = ModbusServer(self._config.modbus, self._read, self._config.signals, self._post)
        loop.keep(partial(server.serve, listener))
        self._run("modbus", loop)

    def _serve_opcua(self, address: Address) -> None:
        assert self._opcua
        listen_on(address).close()  # fail now, and not after a second's work on the address space
        loop = EventLoop()
        try:
            loop.run(self._opcua.start(address))
        except OSError:
            loop.close()
            raise
        loop.keep(self._opcua.serve)
        self._run("opcua", loop)

    def _run(self, name: str, loop: EventLoop) -> None:
        self._loops.callback(loop.close)
        self._workers.append(name)
        self._supervisor.start(name, loop.step)


def listen_on(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family)
    except OSError as error:  # without the address, which Python adds to the cause
        raise OSError(error.errno, str(error.strerror).partition(" (while")[0]) from None


def opcua_clients(config: Config) -> list[OpcUaClient]:
    """One for each server that a signal names."""
    if not (urls := sorted({s.settings.opcua for s in config.signals if s.settings.opcua})):
        return []
    from sinterwatch.plc.opcua_client import OpcUaClient

    servers = {server.url: server for server in config.opcua_servers.values()}
    return [
        OpcUaClient(
            servers.get(url) or OpcUaServerSettings(url=url),
            [signal for signal in config.signals if signal.settings.opcua == url],
            config.opcua,
            config.state_dir,
        )
        for url in urls
    ]
