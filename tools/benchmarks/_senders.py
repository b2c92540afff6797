"""A gateway and two PLCs that send signals: over MQTT, by Modbus writes, and as OPC UA nodes."""

import json
import socket
import struct
import time
from collections.abc import Callable

import numpy as np
from asyncua import ua
from asyncua.sync import Server

from tests.support.broker import Broker, Subscriber, free_port, wait_until
from tests.support.daemon import Daemon
from tools.benchmarks._common import show
from tools.benchmarks._plant import answer_seconds, cpu_seconds, empty_camera

FIRST_REGISTER = 1000
TAGS_PER_SIGNAL = 3  # a gateway's message also has tags that the daemon does not use
BURST = 200

Send = Callable[[int], object]  # it sets all of one camera's signals to 0 or 1


class Senders:
    """Each interface feeds a camera of its own name. The first of its signals is `running`."""

    def __init__(self, count: int, modbus_port: int) -> None:
        self._count, self._modbus_port = count, modbus_port
        self._plc, url = Server(), f"opc.tcp://127.0.0.1:{free_port()}"
        self._plc.set_endpoint(url)
        add = self._plc.nodes.objects.add_variable_with_id
        self._nodes = [
            add(ua.NodeId(f"tag{n}", 1), ua.QualifiedName(f"tag{n}", 1), ua.Variant.from_python(1))
            for n in range(count)
        ]
        self._plc.start()
        sources = {
            "mqtt": lambda n: f"""topic = "gateway", path = "values[?id=='tag{n}'].v | [0]\"""",
            "modbus": lambda n: f"register = {FIRST_REGISTER + n}",
            "opcua": lambda n: f'opcua = "{url}", node = "ns=1;s=tag{n}"',
        }
        names = ["running", *(f"signal{n}" for n in range(1, count))]
        self.config = "".join(
            empty_camera(camera)
            + "".join(f"signals.{name} = {{ {source(n)} }}\n" for n, name in enumerate(names))
            for camera, source in sources.items()
        )

    def close(self) -> None:
        self._plc.stop()

    def measure(self, broker: Broker, daemon: Daemon, changes: int) -> None:
        gateway = broker.subscriber("nothing")
        with socket.create_connection(("127.0.0.1", self._modbus_port)) as link:
            for camera, what, send in (
                ("mqtt", "MQTT", lambda value: self._publish(gateway, value)),
                ("modbus", "Modbus", lambda value: self._write(link, value)),
            ):
                listener = _listen(broker, daemon, camera, send)
                _show_delays(what, listener, send, changes)
                _show_cost(listener, daemon, send)
        send = self._nodes[0].write_value
        listener = _listen(broker, daemon, "opcua", send)
        _show_delays("OPC UA", listener, send, 2 * max(changes // 8, 1), poll_seconds=1)

    def _publish(self, gateway: Subscriber, value: int) -> None:
        numbers = range(TAGS_PER_SIGNAL * self._count)
        tags = [{"id": f"tag{n}", "v": value, "q": True, "t": 0} for n in numbers]
        gateway.client.publish("gateway", json.dumps({"values": tags}))

    def _write(self, link: socket.socket, value: int) -> None:
        count = self._count
        header = (1, 0, 7 + 2 * count, 1, 16, FIRST_REGISTER, count, 2 * count)
        link.sendall(struct.pack(f">HHHBBHHB{count}H", *header, *[value] * count))
        assert link.recv(12)[7] == 16


def _listen(broker: Broker, daemon: Daemon, camera: str, send: Send) -> Subscriber:
    """It returns once the daemon has heard that the strand runs."""
    listener = broker.subscriber(f"sinterwatch/sinter/{camera}/state")

    def heard() -> object:
        send(1)
        return listener.heard and daemon.metric("sinterwatch_signal_value", camera=camera)

    wait_until(heard)
    return listener


def _show_delays(
    what: str, listener: Subscriber, send: Send, changes: int, poll_seconds: float = 0
) -> None:
    """An even number of changes leaves the strand running."""
    delays, random = [], np.random.default_rng(0)
    for change in range(changes):
        time.sleep(0.05 + random.uniform(0, poll_seconds))  # at any moment between two polls
        delays.append(1000 * answer_seconds(listener, send, change % 2))
        assert (listener.heard[-1].body["quality"] == "strand_stopped") == (change % 2 == 0)
    figure = f"{np.median(delays):.1f}, {max(delays):.1f} ms"
    show(f"  a stop or start by {what} to its verdict: median, worst", figure)


def _show_cost(listener: Subscriber, daemon: Daemon, send: Send) -> None:
    before = cpu_seconds(daemon)
    for _ in range(BURST - 1):
        send(1)
    answer_seconds(listener, send, 0)
    milliseconds = 1000 * (cpu_seconds(daemon) - before) / BURST
    show("    processor time of one message", f"{milliseconds:.2f} ms")
