import pytest

from tests.support.link import Link


@pytest.fixture
def start_link(tmp_path, broker, monkeypatch):
    for module in ("presence", "transport"):
        monkeypatch.setattr(f"sinterwatch.mqtt.{module}.HEARTBEAT_SECONDS", 0.3)
    links = []

    def start(name="plant", port=None, **settings):
        links.append(Link(tmp_path / name, port or broker.port, **settings))
        return links[-1]

    yield start
    for link in links:
        link.stop()
