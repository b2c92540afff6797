"""Each server alone, on loopback: whom it lets in, and what they may do."""

import asyncio
import socket
import struct
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from sinterwatch.passwords import hash_password
from sinterwatch.plc.event_loop import EventLoop
from sinterwatch.plc.layout import Layout
from sinterwatch.plc.modbus import MAX_CLIENTS, ModbusServer
from sinterwatch.plc.opcua_client import OpcUaClient
from sinterwatch.plc.opcua_identity import load_identity
from sinterwatch.plc.opcua_server import OpcUaServer
from sinterwatch.plc.settings import ModbusSettings, OpcUaServerSettings, OpcUaSettings
from sinterwatch.plc.tags import tag_table
from sinterwatch.plc.values import TagValues
from sinterwatch.settings import Address
from sinterwatch.signals.settings import Signal, SignalSettings
from tests.support.broker import WAIT_SECONDS, free_port
from tests.support.plc import mbpoll, read_nodes

SOURCES = tag_table(Layout({"strand1": 100}, {}), {"strand1": 5}, bof=False)
TAGS = TagValues(SOURCES, {"strand1.state_code": 3, "strand1.thickness": 0.125})
THICKNESS = ua.NodeId("strand1.thickness", 2)
READ_STATE = struct.pack(">HHHBBHH", 9, 0, 6, 255, 3, 100, 1)
PASSWORD = "a long enough password"


@contextmanager
def running(loop):
    stopping = threading.Event()

    def run():
        with closing(loop):
            while not stopping.is_set():
                loop.step()

    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@contextmanager
def modbus(**settings):
    keys = {
        "bed": {"register": 1000},
        "speed": {"register": 1001, "register_type": "float32"},
        "running": {"register": 1003, "bit": 2},
    }
    signals = [Signal("strand1", name, SignalSettings(**each)) for name, each in keys.items()]
    posted, loop = [], EventLoop()
    server = ModbusServer(ModbusSettings(**settings), lambda: TAGS, signals, posted.append)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        loop.keep(partial(server.serve, listener))
        with running(loop):
            yield listener.getsockname()[1], posted


def connect(port, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), WAIT_SECONDS, (source, 0))


def ask(client, request):
    with suppress(ConnectionError):
        client.sendall(request)
        return client.recv(300)
    return b""


def test_modbus_takes_only_whole_declared_signals():
    with modbus() as (port, posted):
        assert mbpoll(port, 100, count=3) == [3, 125, 65535]
        assert mbpoll(port, 100, kind="3") == [3]
        assert mbpoll(port, 200) is None
        assert mbpoll(port, 100, kind="0") is None
        for refused in ((100, 1), (1001, 1), (999, 1, 1), (1003, 1, 1)):
            assert mbpoll(port, *refused) is None
        assert not posted
        assert mbpoll(port, 1001, 2.1, kind="4:float")
        assert mbpoll(port, 1000, 65535, 0, 0, 4)
        assert mbpoll(port, 1003) == [4]
    assert [{each.name: each.value for each in item.readings} for item in posted] == [
        {"speed": 2.1},
        {"bed": -1, "speed": 0, "running": True},
    ]


def test_modbus_serves_only_allowed_addresses():
    with (
        modbus(allow=["127.0.0.2"]) as (port, _),
        connect(port) as other,
        connect(port, "127.0.0.2") as plc,
    ):
        assert ask(other, READ_STATE) == b""
        assert ask(plc, READ_STATE) == struct.pack(">HHHBBBH", 9, 0, 5, 255, 3, 2, 3)


def test_silent_and_confused_modbus_clients_cost_a_plc_nothing(caplog):
    with modbus() as (port, _), ExitStack() as clients:
        plc = clients.enter_context(connect(port))
        assert ask(plc, READ_STATE)[-1] == 3
        assert ask(clients.enter_context(connect(port)), b"GET / HTTP/1.1\r\n\r\n") == b""
        assert ask(plc, READ_STATE[:-2] + b"\0\xff")[-2:] == b"\x83\x03"  # too many registers
        for _ in range(MAX_CLIENTS + 5):
            clients.enter_context(connect(port)).sendall(READ_STATE[:8])
        clients.enter_context(connect(port)).sendall(READ_STATE * 5000)  # and it never reads
        assert mbpoll(port, 100) == [3]
        assert ask(plc, READ_STATE)[-1] == 3
    assert not caplog.records


@pytest.fixture(scope="module")
def exposed(tmp_path_factory):
    """Set up as for a plant's network, but bound to loopback."""
    folder, port, loop = tmp_path_factory.mktemp("opcua"), free_port(), EventLoop()
    settings = OpcUaSettings(listen=f"0.0.0.0:{port}", logins={"dcs": hash_password(PASSWORD)})
    server = OpcUaServer(settings, lambda: TAGS, folder / "server")
    loop.run(server.start(Address("127.0.0.1", port)))
    loop.keep(server.serve)
    (folder / "password").write_text(PASSWORD)
    with running(loop):
        yield folder, port


def test_opcua_beyond_loopback_needs_encryption_and_a_login_and_is_read_only(exposed, monkeypatch):
    folder, port = exposed
    ours, theirs = (load_identity(None, folder / each) for each in ("client", "server"))
    assert (folder / "server/opcua/key.pem").stat().st_mode & 0o077 == 0

    async def client(login, encrypted=True):
        client = Client(f"opc.tcp://{login}127.0.0.1:{port}", timeout=30)
        client.application_uri = ours.uri
        if encrypted:
            policy = SecurityPolicyBasic256Sha256
            await client.set_security(policy, ours.certificate, ours.key, None, theirs.certificate)
        return client

    async def run():
        names = ("strand1.state_code", "strand1.thickness", "strand1.state")
        assert await read_nodes(await client(f"dcs:{PASSWORD}@"), *names) == [3, 0.125, "BadNoData"]
        for login in ("", "dcs:wrong@", f"admin:{PASSWORD}@"):
            with pytest.raises(ua.UaStatusCodeError, match=r"BadUserAccessDenied|BadIdentityToken"):
                await read_nodes(await client(login), *names)
        async with await client(f"dcs:{PASSWORD}@") as dcs:
            with pytest.raises(ua.UaStatusCodeError, match="BadUserAccessDenied"):
                await dcs.get_node(THICKNESS).write_value(0.3)

        plain = await client("", encrypted=False)
        endpoints = await plain.connect_and_get_server_endpoints()
        assert {each.SecurityMode.name for each in endpoints} == {"SignAndEncrypt"}
        monkeypatch.setattr(Client, "find_endpoint", lambda endpoints, *_: endpoints[0])
        await plain.connect_sessionless()
        with pytest.raises(ua.UaStatusCodeError, match="BadSecurityPolicyRejected"):
            await plain.create_session()
        with pytest.raises(ua.UaStatusCodeError, match="BadSecurityPolicyRejected"):
            await plain.get_node(THICKNESS).read_value()
        await plain.disconnect()

    asyncio.run(run())


def test_our_opcua_client_verifies_its_server(exposed):
    folder, port = exposed
    load_identity(None, folder / "client")

    def read(host="127.0.0.1", certificate=None):
        url, login = f"opc.tcp://{host}:{port}", {}
        if certificate:
            login = {"username": "dcs", "password_file": folder / "password"}
            login["certificate"] = folder / certificate / "opcua/certificate.der"
        signals = [
            Signal("strand1", "x", SignalSettings(opcua=url, node=node))
            for node in ("ns=2;s=strand1.thickness", "nsu=urn:other;i=1")
        ]
        client = OpcUaClient(
            OpcUaServerSettings(url=url, **login), signals, None, folder / "client"
        )
        return [each.problem or each.value for each in asyncio.run(client.read_once())]

    assert read(certificate="server") == [0.125, "its node's status is BadNodeIdUnknown"]
    assert "check that the config has the server's certificate" in read(certificate="client")[0]
    assert "cannot be verified" in read(host="0.0.0.0")[0]
