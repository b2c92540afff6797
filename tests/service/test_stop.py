"""A stop sends all that it commits. The daemon runs in a thread, so that a test can time faults."""

import queue
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sinterwatch.config.load import load_config
from sinterwatch.journal.reserve import Reserve
from sinterwatch.mqtt.transport import MqttTransport
from sinterwatch.service.daemon import Daemon
from sinterwatch.service.dispatcher import TICK_SECONDS
from sinterwatch.service.notify import Systemd
from tests.support.broker import free_port
from tests.support.plant import EVENTS, STATUS, query


@pytest.mark.parametrize(
    ("moment", "alarms"),
    [((Systemd, "stopping"), ["daemon/low_disk"]), ((MqttTransport, "sign_off"), [])],
    ids=["as the stop begins", "as offline is sent"],
)
def test_a_disk_that_fills_during_the_stop(broker, tmp_path, monkeypatch, moment, alarms):
    path = tmp_path / "sinterwatch.toml"
    path.write_text(
        f"mqtt.port = {broker.port}\njournal.reserve_megabytes = 0\n"
        f'web.listen = "127.0.0.1:{free_port()}"\nmetrics.listen = "127.0.0.1:{free_port()}"'
    )
    config, original = load_config(path), getattr(*moment)

    def fill_disk(self):
        original(self)
        monkeypatch.setattr(Reserve, "free_bytes", lambda _: 5_000_000)
        time.sleep(TICK_SECONDS)  # a tick is then due, however fast the processor is

    monkeypatch.setattr(Reserve, "free_bytes", lambda _: 10**12)
    monkeypatch.setattr(*moment, fill_disk)
    listener, signals = broker.subscriber(), queue.SimpleQueue()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(Daemon(path, config).run, signals)
        try:
            listener.wait_for(STATUS, state="online")
        finally:
            signals.put(signal.SIGTERM)
        running.result()
    broker.publish("sinterwatch/end", {})
    listener.wait_for("sinterwatch/end")

    assert query(config, "SELECT * FROM outbox") == []
    assert [alarm for (alarm,) in query(config, "SELECT alarm FROM events")] == alarms
    assert [event["alarm"] for event in listener.bodies(EVENTS)] == alarms
    last = listener.heard[-2]
    assert (last.topic, last.body["state"]) == (STATUS, "offline")
