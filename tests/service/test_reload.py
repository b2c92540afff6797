"""Reloads, promotions and rollbacks that cross each other. The daemon runs in a thread."""

import queue
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.config.load import load_config
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry, PromotionRecord
from sinterwatch.service.daemon import Daemon
from sinterwatch.service.reload import reload_model
from sinterwatch.service.setup import load_setup
from tests.support.broker import free_port, wait_until
from tests.support.plant import STATUS, bof_section


@pytest.fixture
def plant(broker, tmp_path, sim_bof_bundle, monkeypatch):
    path = tmp_path / "sinterwatch.toml"
    path.write_text(
        f"mqtt.port = {broker.port}\njournal.reserve_megabytes = 0\n"
        f'web.listen = "127.0.0.1:{free_port()}"\nmetrics.listen = "127.0.0.1:{free_port()}"\n'
        + bof_section(sim_bof_bundle)
    )
    config, signals, load = load_config(path), queue.SimpleQueue(), HeatClassifier.load
    registry, daemon = ModelRegistry(config.state_dir, "bof"), Daemon(path, config)

    def record(action, version=None):
        with registry._promotions.locked() as append:
            append(PromotionRecord(user="ops", action=action, version=version, configured=base))

    def watched_load(bundle):
        plant.while_loading(bundle.name)
        plant.loaded.append(bundle.name)
        return load(sim_bof_bundle)

    base = load(sim_bof_bundle).id
    plant = SimpleNamespace(config=path, record=record, loaded=[], while_loading=lambda name: None)
    plant.reload = lambda: signals.put(signal.SIGHUP)
    plant.alarm = lambda: next(a for a in daemon.overview().alarms if a.alarm == "daemon/config")
    monkeypatch.setattr(HeatClassifier, "load", watched_load)
    monkeypatch.setattr("sinterwatch.service.daemon.start_logging", lambda settings: None)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(daemon.run, signals)
        try:
            broker.subscriber().wait_for(STATUS, state="online")
            yield plant
        finally:
            signals.put(signal.SIGTERM)
        running.result()


def test_only_a_good_file_clears_the_alarm_of_a_broken_one(plant):
    good = plant.config.read_text()
    plant.config.write_text("broken =")
    plant.reload()
    wait_until(lambda: plant.alarm().active)
    for step in [("promote", "v1"), ("rollback",), ("promote", "v2")]:
        loads = len(plant.loaded)
        plant.record(*step)
        wait_until(lambda loads=loads: len(plant.loaded) > loads)
        assert plant.alarm().active and plant.alarm().occurrence == 1
    plant.config.write_text(good)
    plant.reload()
    wait_until(lambda: not plant.alarm().active)


def test_a_rollback_during_a_load_is_followed(plant, sim_bof_bundle):
    plant.while_loading = lambda name: name == "v2" and plant.record("rollback")
    plant.record("promote", "v2")
    wait_until(lambda: plant.loaded[-2:] == ["v2", sim_bof_bundle.name], timeout=20)


def test_a_bundle_that_breaks_its_loader_is_refused_until_it_is_rolled_back(plant):
    plant.while_loading = lambda name: name == "v1" and 1 / 0
    plant.record("promote", "v1")
    wait_until(lambda: "ZeroDivisionError" in plant.alarm().message, timeout=20)
    plant.record("rollback")
    wait_until(lambda: not plant.alarm().active)


def test_a_promotion_needs_no_other_cameras_bundle(tmp_path, sim_sinter_bundle):
    others = shutil.copytree(sim_sinter_bundle, tmp_path / "others")
    (path := tmp_path / "sinterwatch.toml").write_text(
        f'cameras.a.source = "sim://"\ncameras.b = {{ source = "sim://", model = "{others}" }}\n'
    )
    running = load_setup(load_config(path))
    registry, first = ModelRegistry(running.config.state_dir, "a"), Comparison(conclusion="first")
    bundle = shutil.move(others, registry.next_path())
    registry.register(bundle, classes=[], frames=150, comparison=first, user="ops")
    registry.promote("v1", user="ops", configured=None, validate=lambda bundle: None)
    setup = reload_model(running, "a")
    assert setup.builders["a"].recogniser and setup.builders["b"] is running.builders["b"]
    assert (setup.problems, setup.bundles) == ({}, {"a": bundle, "b": others})
