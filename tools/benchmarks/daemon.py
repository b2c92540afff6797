"""The daemon's start, its cost at rest, and a heat's way from broker to subscriber.

Heats are timed on a journal of two sizes. Processor time is the daemon's, and depends little on
what else the machine does.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sinterwatch.bof.correction import WINDOW
from sinterwatch.simulator.converter import simulate_heats
from tests.support.broker import Broker, wait_until
from tests.support.daemon import Daemon
from tests.support.plant import HEATS, OUTCOMES, RESULTS, bof_section
from tools.benchmarks._common import show, side_by_side
from tools.benchmarks._plant import (
    answer_seconds,
    cpu_seconds,
    demo_bundles,
    empty_camera,
    idle_share,
    plant,
    start_online,
)

SCORE_WHEN = """score_when = "event == 'blow_end'"\n"""
ECHO = """
import socket, sys
from paho.mqtt.client import CallbackAPIVersion, Client
client = Client(CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe("echo/in", qos=1)
client.on_subscribe = lambda *_: print(flush=True)
client.on_message = lambda _c, _u, message: client.publish("echo/out", message.payload, qos=1)
client.connect("127.0.0.1", int(sys.argv[1]))
client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
client.loop_forever()
"""


Heat = dict[str, object]
Message = tuple[str, str]  # topic and payload
Form = Callable[[Heat], list[Message]]


def run(quick: bool) -> None:
    sinter, bof = demo_bundles()
    command = [Path(sys.executable).with_name("sinterwatch"), "--help"]
    seconds = side_by_side(5, help=lambda: subprocess.check_output(command))["help"]
    show("--help", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)

    config = f'{empty_camera()}model = "{sinter}"\nallow_simulated = true\n{bof_section(bof)}'
    with plant(config) as (broker, daemon):
        _start("start to `online`, with a camera and the BOF", broker, daemon, 1 if quick else 3)
        share = idle_share(daemon, 5 if quick else 15)
        show("idle daemon, share of one core", f"{share:.2%}", "under 1%", share < 0.01)
    for history in (500,) if quick else (1000, 10_000):
        print(f"With {history:,} heats:")
        with plant(config) as (broker, daemon):
            _heats(broker, daemon, history, 40 if quick else 300)


def _heats(broker: Broker, daemon: Daemon, history: int, count: int) -> None:
    start_online(broker, daemon)  # so that the broker keeps a session
    earlier = _simulated(history, seed=11)
    _backlog("  a backlog of them, with no readings", broker, daemon, earlier, _record)
    before = cpu_seconds(daemon)
    for heat in earlier:
        broker.publish(*_reading(heat))
    wait_until(lambda: daemon.metric("sinterwatch_outcomes_total") == history)
    milliseconds = 1000 * (cpu_seconds(daemon) - before) / history
    show("  their readings, sent one by one: processor time of each", f"{milliseconds:.1f} ms")
    daemon.stop()
    _start("  start to `online`", broker, daemon, 1)

    for what, form, setting, seed in (
        (f"corrected by {WINDOW} readings", _record, "", 12),
        ("the same in three messages", _parts, SCORE_WHEN, 14),
    ):
        daemon.config.write_text(daemon.config.read_text() + setting)
        heats = _simulated(count, seed)
        _backlog(f"  a backlog, {what}", broker, daemon, heats, form, with_readings=True)
        _latency(f"  one heat, {what}", broker, _simulated(count, seed + 1), form)


def _simulated(count: int, seed: int) -> list[Heat]:
    """All of one converter, so that the corrector's window fills."""
    return [heat | {"converter": "A"} for heat in simulate_heats(count, seed)]


def _record(heat: Heat) -> list[Message]:
    return [(HEATS, json.dumps({name: heat[name] for name in heat if name != "end_temp"}))]


def _parts(heat: Heat) -> list[Message]:
    """The charge, the laboratory's analysis and the end of the blow."""
    charge = {name: heat[name] for name in heat if name != "end_temp"}
    key = {name: heat[name] for name in ("heat_id", "converter")}
    analysis = {name: {"value": charge.pop(name), "quality": "good"} for name in ("hm_si", "hm_mn")}
    blow = {name: charge.pop(name) for name in ("oxygen", "offgas_co2_share")}
    parts = (charge, key | analysis, key | blow | {"event": "blow_end"})
    return [(HEATS, json.dumps(part)) for part in parts]


def _reading(heat: Heat) -> Message:
    return OUTCOMES, json.dumps({name: heat[name] for name in ("heat_id", "converter", "end_temp")})


def _start(what: str, broker: Broker, daemon: Daemon, times: int) -> None:
    """It leaves the daemon running."""
    seconds = [start_online(broker, daemon)]
    while len(seconds) < times:
        daemon.stop()
        seconds.append(start_online(broker, daemon))
    median = statistics.median(seconds)
    show(what, f"{median:.2f} s", "2 s", median <= 2)


def _latency(what: str, broker: Broker, heats: list[Heat], form: Form) -> None:
    """From a heat's last message to its result, beside a bare echo through the broker."""
    ours, bare, trips = broker.subscriber(RESULTS), broker.subscriber("echo/out"), []
    echo = [sys.executable, "-c", ECHO, str(broker.port)]
    with subprocess.Popen(echo, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        for heat in heats:
            *first, last = form(heat)
            for message in first:
                broker.publish(*message)
            time.sleep(0.01)  # at a plant, minutes pass between two messages
            trips.append(
                (
                    answer_seconds(ours, ours.publish, *last),
                    answer_seconds(bare, bare.publish, "echo/in", last[1]),
                )
            )
            broker.publish(*_reading(heat))
        process.terminate()
    assert any(each["correction_celsius"] for each in ours.bodies(RESULTS)), "no corrector ran"
    ours.close()
    (median, _), (p99, echo_p99) = 1000 * np.percentile(trips, [50, 99], axis=0)
    show(f"{what}: median, p99", f"{median:.1f}, {p99:.1f} ms")
    beyond = p99 - echo_p99
    show("    p99 beyond a bare echo", f"{beyond:.1f} ms", "under 20 ms", beyond < 20)


def _backlog(
    what: str,
    broker: Broker,
    daemon: Daemon,
    heats: list[Heat],
    form: Form,
    *,
    with_readings: bool = False,
) -> None:
    daemon.stop()
    listener = broker.subscriber(RESULTS)
    messages = [m for heat in heats for m in (*form(heat), *[_reading(heat)] * with_readings)]
    [listener.publish(*each) for each in messages][-1].wait_for_publish()
    daemon.start()
    wait_until(lambda: listener.heard)
    early, cpu = len(listener.heard), cpu_seconds(daemon)
    wait_until(lambda: len(listener.heard) >= len(heats), timeout=300)
    cpu = cpu_seconds(daemon) - cpu
    listener.close()
    rate = (len(heats) - 1) / (listener.heard[-1].at - listener.heard[0].at)
    show(what, f"{rate:.0f} heats a second", "500", rate >= 500)
    if early < len(heats):
        show("    processor time of each", f"{1000 * cpu / (len(heats) - early):.1f} ms")
