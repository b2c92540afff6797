"""Signals in and tags out, on a small plant and on one with ten times the signals and tags."""

import asyncio
import logging
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import numpy as np
from asyncua import Client, ua

from tests.support.broker import free_port
from tests.support.daemon import sinterwatch
from tests.support.plant import STATE, camera_section
from tools.benchmarks._common import show
from tools.benchmarks._plant import (
    cpu_seconds,
    empty_camera,
    idle_share,
    megabytes,
    plant,
    start_online,
)
from tools.benchmarks._senders import Senders

SIZES = ((3, 0), (30, 100))  # signals on each interface, and converters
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
    seconds = 2 if quick else 5
    _verdicts(4 * seconds)
    with plant(_servers(free_port(), free_port()) + empty_camera()) as (broker, daemon):
        start_online(broker, daemon)
        share = idle_share(daemon, 2 * seconds)
        show("idle with both servers, share of one core", f"{share:.2%}", "under 2%", share < 0.02)
        show("  its memory", f"{megabytes(daemon):.0f} MB")
    for signals, converters in SIZES:
        _plant_of_size(signals, converters, seconds)


def _servers(modbus: int, opcua: int) -> str:
    return f'modbus.listen = "127.0.0.1:{modbus}"\nopcua.listen = "127.0.0.1:{opcua}"\n'


def _verdicts(seconds: float) -> None:
    modbus, opcua = free_port(), free_port()
    with plant(_servers(modbus, opcua) + camera_section(speed=10)) as (broker, daemon):
        listener = broker.subscriber(STATE)
        daemon.start()
        listener.wait_for(STATE, quality="no_model")
        with ThreadPoolExecutor() as pool:
            on_opcua = pool.submit(asyncio.run, _subscribe(opcua, seconds))
            seen = {"registers": _watch(modbus, seconds), "OPC UA subscription": on_opcua.result()}
        counted = max(count for times in seen.values() for count in times)
        verdicts = listener.wait_for(STATE, quality="no_model", count=counted)
    made = [datetime.fromisoformat(each["time"]).timestamp() for each in verdicts]
    for where, times in seen.items():
        delays = [1000 * (at - made[count - 1]) for count, at in list(times.items())[1:]]
        target = ("200 ms", max(delays) < 200) if where == "registers" else ()
        figure = f"{np.median(delays):.0f}, {max(delays):.0f} ms"
        show(f"verdict to {where}, median and worst of {len(delays)}", figure, *target)


def _plant_of_size(signals: int, converters: int, seconds: float) -> None:
    modbus, opcua = free_port(), free_port()
    blocks = "".join(f"modbus.converters.c{n} = {5000 + 100 * n}\n" for n in range(converters))
    with closing(Senders(signals, modbus)) as senders:
        config = f"{_servers(modbus, opcua)}{blocks}[bof]\n{senders.config}"
        with plant(config) as (broker, daemon):
            started = start_online(broker, daemon)
            cpu = cpu_seconds(daemon)
            tags = len(sinterwatch("tags", "--config", daemon.config).stdout.splitlines()) - 1
            print(f"With {signals} signals on each interface, and {tags} tags:")
            show("  start to `online`; processor time until ready", f"{started:.2f} s; {cpu:.1f} s")
            senders.measure(broker, daemon, round(4 * seconds))
            share = idle_share(daemon, seconds)
            show("  polling OPC UA, with both servers: share of one core", f"{share:.1%}")
            _reads(modbus, seconds)
            _show_reads("OPC UA, 10 clients at 10 Hz", asyncio.run(_read_nodes(opcua, seconds)))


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
    show(f"  {what}, median and p99", f"{median:.2f}, {p99:.2f} ms", *target)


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
        await subscription.subscribe_data_change(
            client.get_node(ua.NodeId.from_string("ns=2;s=strand1.pallets"))
        )
        await asyncio.sleep(seconds)
    return seen


async def _read_nodes(port: int, seconds: float) -> list[float]:
    times = []

    async def poll(seed: int) -> None:
        random = np.random.default_rng(seed)
        async with Client(f"opc.tcp://127.0.0.1:{port}") as client:
            names = ("heartbeat", "strand1.state_code", "strand1.thickness")
            nodes, end = (
                [client.get_node(ua.NodeId.from_string(f"ns=2;s={n}")) for n in names],
                time.monotonic() + seconds,
            )
            while time.monotonic() < end:
                await asyncio.sleep(random.uniform(0.05, 0.15))
                began = time.perf_counter()
                await client.read_attributes(nodes)
                times.append(time.perf_counter() - began)

    await asyncio.gather(*map(poll, range(CLIENTS)))
    return times
