"""Modbus and OPC UA: a verdict's delay, a read's time with ten clients, and the cost at rest."""

import asyncio
import logging
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
from asyncua import Client

from tests.support.broker import free_port
from tests.support.plant import STATE, camera_section
from tools.benchmarks._common import show
from tools.benchmarks._plant import cpu_seconds, megabytes, plant

CLIENTS = 10
READ_BLOCK = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 100, 100)
ANSWER_BYTES, PALLETS_AT = 209, 19

# What the machine and the clients cost by themselves.
BARE_SERVER = f"""
import asyncio, sys
class Answer(asyncio.Protocol):
    def connection_made(self, transport): self.transport = transport
    def data_received(self, data): self.transport.write(bytes({ANSWER_BYTES}))
loop = asyncio.new_event_loop()
loop.run_until_complete(loop.create_server(Answer, "127.0.0.1", int(sys.argv[1])))
print(flush=True)
loop.run_forever()
"""


def run(quick: bool) -> None:
    logging.getLogger("asyncua").setLevel(logging.ERROR)
    modbus, opcua, seconds = free_port(), free_port(), 10 if quick else 60
    servers = f'modbus.listen = "127.0.0.1:{modbus}"\nopcua.listen = "127.0.0.1:{opcua}"\n'
    with plant(servers + camera_section(speed=10)) as (broker, daemon):
        listener = broker.subscriber(STATE)
        daemon.start()
        listener.wait_for(STATE, quality="no_model")
        with ThreadPoolExecutor() as pool:
            on_opcua = pool.submit(asyncio.run, _subscribe(opcua, seconds))
            seen = {"registers": _watch(modbus, seconds), "OPC UA subscription": on_opcua.result()}
        made = [
            datetime.fromisoformat(each["time"]).timestamp()
            for each in listener.bodies(STATE, quality="no_model")
        ]
        for where, times in seen.items():
            delays = [1000 * (at - made[count - 1]) for count, at in list(times.items())[1:]]
            target = ("200 ms", max(delays) < 200) if where == "registers" else ()
            figure = f"{np.median(delays):.0f}, {max(delays):.0f} ms"
            show(f"verdict to {where}, median and worst of {len(delays)}", figure, *target)
        _reads(modbus, seconds / 2)
        _show_reads("OPC UA, 10 clients at 10 Hz", asyncio.run(_read_nodes(opcua, seconds / 2)))

    with plant(f'{servers}[cameras.strand1]\nsource = "../empty"\nat_end = "follow"\n') as (
        _,
        daemon,
    ):
        (daemon.config.parent.parent / "empty").mkdir()
        daemon.start()
        time.sleep(5)
        before = cpu_seconds(daemon)
        time.sleep(seconds)
        share = (cpu_seconds(daemon) - before) / seconds
        show("idle with both servers, share of one core", f"{share:.2%}", "under 2%", share < 0.02)
        show("  its memory", f"{megabytes(daemon):.0f} MB")


def _reads(port: int, seconds: float) -> None:
    command = [sys.executable, "-c", BARE_SERVER, str(bare := free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with ThreadPoolExecutor(2 * CLIENTS) as pool:  # together, so that both meet the same load
            ours = [pool.submit(_poll, port, seconds, seed) for seed in range(CLIENTS)]
            theirs = [pool.submit(_poll, bare, seconds, CLIENTS + seed) for seed in range(CLIENTS)]
        process.terminate()
    _show_reads("a bare TCP server, 10 clients at 50 Hz", [t for f in theirs for t in f.result()])
    _show_reads("Modbus, 10 clients at 50 Hz", [t for f in ours for t in f.result()])


def _show_reads(what: str, seconds: list[float]) -> None:
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    target = () if "bare" in what else ("under 5 ms", p99 < 5)
    show(f"{what}, median and p99", f"{median:.2f}, {p99:.2f} ms", *target)


def _read(client: socket.socket) -> bytes:
    client.sendall(READ_BLOCK)
    answer = client.recv(ANSWER_BYTES, socket.MSG_WAITALL)
    assert len(answer) == ANSWER_BYTES
    return answer


def _poll(port: int, seconds: float, seed: int) -> list[float]:
    times, end, random = [], time.monotonic() + seconds, np.random.default_rng(seed)
    with socket.create_connection(("127.0.0.1", port)) as client:
        while time.monotonic() < end:
            time.sleep(random.uniform(0.01, 0.03))
            began = time.perf_counter()
            _read(client)
            times.append(time.perf_counter() - began)
    return times


def _watch(port: int, seconds: float) -> dict[int, float]:
    """When each value of the pallet counter was first read."""
    seen: dict[int, float] = {}
    end = time.monotonic() + seconds
    with socket.create_connection(("127.0.0.1", port)) as client:
        while time.monotonic() < end:
            seen.setdefault(struct.unpack_from(">H", _read(client), PALLETS_AT)[0], time.time())
            time.sleep(0.005)
    return seen


async def _subscribe(port: int, seconds: float) -> dict[int, float]:
    seen: dict[int, float] = {}

    class Handler:
        def datachange_notification(self, _node: object, count: int, _data: object) -> None:
            seen.setdefault(count, time.time())

    async with Client(f"opc.tcp://127.0.0.1:{port}") as client:
        subscription = await client.create_subscription(20, Handler())
        await subscription.subscribe_data_change(client.get_node("ns=2;s=strand1.pallets"))
        await asyncio.sleep(seconds)
    return seen


async def _read_nodes(port: int, seconds: float) -> list[float]:
    times = []

    async def poll(seed: int) -> None:
        random = np.random.default_rng(seed)
        async with Client(f"opc.tcp://127.0.0.1:{port}") as client:
            names = ("heartbeat", "strand1.state_code", "strand1.thickness")
            nodes, end = [client.get_node(f"ns=2;s={n}") for n in names], time.monotonic() + seconds
            while time.monotonic() < end:
                await asyncio.sleep(random.uniform(0.05, 0.15))
                began = time.perf_counter()
                await client.read_attributes(nodes)
                times.append(time.perf_counter() - began)

    await asyncio.gather(*map(poll, range(CLIENTS)))
    return times
