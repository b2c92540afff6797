"""The real daemon between a real OPC UA server, mbpoll and a gateway, each killed in turn."""

import csv
import io
import subprocess
import sys
import time
from contextlib import ExitStack

from sinterwatch.messages.envelope import utc_now
from tests.support.broker import free_port, wait_until
from tests.support.daemon import sinterwatch
from tests.support.plant import (
    EVENTS,
    HEATS,
    STATE,
    bof_section,
    camera_section,
    heat_records,
    query,
)
from tests.support.plc import PASSWORD, USER, mbpoll, read_opcua, start_plc

LINKS = """
[cameras.strand1.signals]
running = {{ topic = "gateway/sinter", path = "values[?id=='Strand.Run'].v | [0]" }}
speed = {{ opcua = "{url}", node = "nsu=urn:plc;s=Strand.Speed", unit = "m/min" }}
wind_box = {{ opcua = "{url}", node = "ns=2;s=WindBox" }}
burn_through = {{ register = 1002, scale = 0.1 }}
feo = {{ topic = "lab", path = "FeO", time_path = "taken", lag_seconds = 0 }}
basicity = {{ table = "../lab.csv", lag_seconds = 0 }}

[opcua_servers.plc]
url = "{url}"
certificate = "../plc/opcua/certificate.der"
username = "{user}"
password_file = "../password"

[modbus]
listen = "127.0.0.1:{modbus}"

[opcua]
listen = "127.0.0.1:{opcua}"
"""


def kepware(value, good=True):
    stamp = round(1000 * time.time())
    return {"timestamp": stamp, "values": [{"id": "Strand.Run", "v": value, "q": good, "t": stamp}]}


def test_signals_in_and_state_out(
    tmp_path, broker, start_daemon, sim_sinter_bundle, sim_bof_bundle
):
    modbus, opcua, plc_port, now = free_port(), free_port(), free_port(), utc_now().isoformat()
    (tmp_path / "password").write_text(PASSWORD)
    (tmp_path / "lab.csv").write_text(f"time,basicity\n{now},1.85\n")
    links = LINKS.format(
        url=f"opc.tcp://127.0.0.1:{plc_port}", user=USER, modbus=modbus, opcua=opcua
    )
    config = (
        camera_section(sim_sinter_bundle, "under", speed=15) + links + bof_section(sim_bof_bundle)
    )
    listener = broker.subscriber()

    def next_verdict(**signals):
        listener.heard.clear()
        return listener.wait_for(STATE, lambda body: signals.items() <= body["signals"].items())[0]

    with ExitStack() as cleanup:

        def run_plc(speed):
            plc = cleanup.enter_context(start_plc(tmp_path / "plc", plc_port, speed))
            cleanup.callback(plc.kill)
            return plc

        plc = run_plc(2.1)
        broker.publish("gateway/sinter", kepware(True), retain=True)
        daemon = start_daemon(config)
        assert mbpoll(modbus, 1002, 215)
        assert mbpoll(modbus, 100, 1) is None
        next_verdict(running=True, speed=2.1, wind_box=None, burn_through=21.5)

        verdict = listener.wait_for(STATE, state="under")[0]
        assert verdict["state_code"] == 2
        wait_until(lambda: mbpoll(modbus, 100) == [2])
        wait_until(lambda: read_opcua(opcua, "strand1.state", "strand1.state_code") == ["under", 2])
        beat = mbpoll(modbus, 0)
        wait_until(lambda: mbpoll(modbus, 0) != beat)

        heat = heat_records(1)[0] | {"heat_id": "B-4711", "converter": "A", "time": now}
        broker.publish(HEATS, heat)
        wait_until(lambda: mbpoll(modbus, 5008, kind="4:int") == [4711])
        wait_until(lambda: read_opcua(opcua, "bof-A.heat_id") == ["B-4711"])
        broker.publish("lab", {"taken": now, "FeO": "8,5"}, retain=True)
        assert mbpoll(modbus, 1002, 215)
        checked = sinterwatch("check", "--config", daemon.config, env=daemon.env, status=2).stdout
        for line in (
            "running: 1",
            "speed: 2.1 m/min",
            "burn_through: 21.5",
            "feo: 8.5",
            "basicity: 1.85",
        ):
            assert f"ok      strand1 signal {line}" in checked
        assert "FAILED  strand1 signal wind_box: its node's status is Uncertain" in checked

        broker.publish("gateway/sinter", kepware(0))
        wait_until(lambda: mbpoll(modbus, 100, count=2) == [0, 65535])
        wait_until(
            lambda: (
                read_opcua(opcua, "strand1.state", "strand1.quality")
                == ["BadNoData", "strand_stopped"]
            )
        )
        broker.publish("gateway/sinter", kepware(0, good=False))
        assert next_verdict(running=None)["quality"] != "strand_stopped"

        plc.kill()
        listener.wait_for(EVENTS, lambda event: "speed" in event["evidence"].get("signals", ()))
        assert next_verdict(speed=None)
        assert mbpoll(modbus, 106)[0] & 1 << 9
        broker.stop()
        run_plc(2.4)
        broker.start()
        next_verdict(speed=2.4, running=True)

        daemon.kill()
        broker.publish("lab", {"taken": "2026-01-01T00:00Z", "FeO": 7})
        daemon.start()
        assert mbpoll(modbus, 1002, 220)
        next_verdict(speed=2.4, burn_through=22)
        assert mbpoll(modbus, 5008, kind="4:int") == [4711]
        assert read_opcua(opcua, "strand1.pallets")[0] > 3
        wait_until(lambda: len(query(daemon, "SELECT * FROM samples")) == 3)
        assert daemon.stop() == 0
    assert "Traceback" not in daemon.log

    def table(*command):
        text = sinterwatch(*command, "--config", daemon.config).stdout
        return list(csv.DictReader(io.StringIO(text)))

    row = next(row for row in table("export", "verdicts") if row["id"] == verdict["id"])
    assert (row["signal_speed"], row["lab_feo"], row["lab_basicity"]) == ("2.1", "8.5", "1.85")
    registers = {row["name"]: row["register"] for row in table("tags")}
    names = ("heartbeat", "strand1.thickness", "bof-A.heat_number", "strand1.signals.burn_through")
    assert [registers[name] for name in names] == ["0", "101", "5008", "1002"]

    daemon.config.write_text(camera_section(name="strand0") + config)
    refusal = sinterwatch("run", "--config", daemon.config, env=daemon.env, status=2).stderr
    assert "registers of strand1 from 100 to 200" in refusal


def test_the_libraries_are_loaded_only_when_configured():
    code = "import sys, sinterwatch.service.daemon, sinterwatch.service.checks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pymodbus", "asyncua", "jmespath"} & set(loaded)
