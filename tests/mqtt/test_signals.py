"""The laboratory's session, at a real broker."""

from sinterwatch.mqtt.presence import Presence
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.mqtt.signals import signal_clients
from sinterwatch.signals.settings import Signal, SignalSettings
from tests.support.broker import wait_until

FEO = Signal("strand1", "feo", SignalSettings(topic="lab", path="v", time_path="t", lag_seconds=0))


def test_results_wait_for_the_holder_of_the_prefix_on_any_machine(tmp_path, broker):
    def first_inputs(instance, count=1):
        presence, inputs = Presence(MqttSettings(port=broker.port), instance, "live", tmp_path), []
        (client,) = signal_clients(presence, [FEO], inputs.append)
        client.step()
        assert client.connection is None
        presence.claim()
        wait_until(lambda: client.step() or (client.connection and len(inputs) >= count))
        client.connection.close()
        return inputs

    first_inputs("old-111111", count=0)
    broker.publish("lab", {"t": "2026-03-04T02:00Z", "v": 8.5})
    (waiting,) = first_inputs("new-222222")
    assert (waiting.readings[0].value, waiting.durable) == (8.5, True)

    broker.stop(forget=True)
    broker.start()
    (lost,) = first_inputs("new-222222")
    assert "results may be missing" in lost.readings[0].problem
