"""Runs the real daemon on the simulated strand, against the embedded broker."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from sinterwatch.demo.broker import start_broker
from sinterwatch.demo.bundles import SINTERWATCH, train_bundles
from sinterwatch.demo.plant import SimulatedPlant
from sinterwatch.errors import InputError
from sinterwatch.progress import say

# A pallet every two seconds, drifting out of normal in each direction in turn.
STRAND = "sim://?speed=12&fps=5&period=24&states=normal:3,under:10,normal:10,over:10,normal:7"

USUAL_PORTS = {"mqtt": 1883, "metrics": 9814, "web": 8814, "modbus": 5020, "opcua": 4840}

CONFIG = """
[mqtt]
port = {mqtt}
commands = true

[metrics]
listen = "127.0.0.1:{metrics}"

[web]
listen = "127.0.0.1:{web}"

[modbus]
listen = "127.0.0.1:{modbus}"

[opcua]
listen = "127.0.0.1:{opcua}"

[log]
level = "warning"

[cameras.strand1]
source = "{strand}"
model = {sinter}
red_layer.bed_height_mm = 700
signals.speed = {{ register = 1001, scale = 0.01, unit = "m/min" }}
signals.burn_through = {{ register = 1002, scale = 0.1, unit = "wind box" }}

[bof]
model = {bof}
allow_simulated = true
"""


def run_demo(folder: Path, seconds: float, **given: int | None) -> None:
    sinter, bof = train_bundles(folder.absolute())
    ports = {name: given[name] or _free_port(usual) for name, usual in USUAL_PORTS.items()}
    start_broker(ports["mqtt"])
    texts = {"sinter": str(sinter), "bof": str(bof)}
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in texts.items()}
    plant = SimulatedPlant(ports["mqtt"], ports["modbus"])
    with tempfile.TemporaryDirectory() as state, closing(plant):
        config = Path(state, "sinterwatch.toml")
        config.write_text(CONFIG.format(strand=STRAND, **ports, **quoted), "utf-8")
        say("\nAll of this is simulated. Ctrl-C stops it.")
        say(f"  web      http://127.0.0.1:{ports['web']}/")
        say(f"  metrics  http://127.0.0.1:{ports['metrics']}/metrics")
        say(f"  MQTT     127.0.0.1:{ports['mqtt']}, topics sinterwatch/#")
        say(f"  Modbus   127.0.0.1:{ports['modbus']}, the state code in holding register 100")
        say(f"  OPC UA   opc.tcp://127.0.0.1:{ports['opcua']}, node ns=2;s=strand1.state")
        say(f"  reports  {sinter / 'report.html'} and {bof / 'report.html'}\n")
        _run_daemon(config, plant, time.monotonic() + seconds)


def _run_daemon(config: Path, plant: SimulatedPlant, until: float) -> None:
    # A plant's own variables must not point the demo at its broker or its state folder.
    env = {k: v for k, v in os.environ.items() if not k.upper().startswith("SINTERWATCH_")}
    with subprocess.Popen([*SINTERWATCH, "run", "--config", config], env=env) as daemon:
        try:
            with suppress(KeyboardInterrupt):
                while time.monotonic() < until and daemon.poll() is None:
                    plant.step()
        finally:
            daemon.terminate()
    if daemon.returncode > 0:
        raise InputError("the daemon stopped: see its message above")


def _free_port(usual: int) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", usual))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])
