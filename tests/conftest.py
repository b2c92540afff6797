import fcntl
import os
from pathlib import Path

import pytest
from hypothesis import settings

import sinterwatch  # noqa: F401  (turns telemetry off before any test imports onnxruntime)
from tests.support.broker import Broker
from tests.support.bundles import simulated_bof_bundle, simulated_sinter_bundle
from tests.support.daemon import Daemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# No test may find the config of a service that is installed on this machine.
os.environ["SINTERWATCH_CONFIG"] = "/nonexistent/sinterwatch.toml"
collect_ignore = ["systemd"]  # they take minutes: see tools/test-systemd

DATA = Path(os.environ.get("TEST_DATA_DIR", Path(__file__).parents[2] / "shared" / "data"))
LONG_TESTS = ("tests/test_", "tests/service/", "tests/training/", "tests/web/", "tests/frames/")


def pytest_collection_modifyitems(items):
    """Long tests start first, so that no core waits for one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_TESTS))


@pytest.fixture(scope="session")
def data_dir():
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent: set TEST_DATA_DIR")
    return DATA.resolve()


@pytest.fixture(scope="session")
def bundle_dir(tmp_path_factory):
    """Set TEST_BUNDLE_DIR to keep the trained bundles from one run to the next."""
    folder = Path(os.environ.get("TEST_BUNDLE_DIR") or tmp_path_factory.getbasetemp())
    # Parallel runners each have a folder under one parent, and share the bundles there.
    return folder.parent if folder.name.startswith("popen-gw") else folder


def _once(folder, name, build):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return build(folder / name)


@pytest.fixture(scope="session")
def sim_sinter_bundle(bundle_dir):
    return _once(bundle_dir, "sim-sinter", simulated_sinter_bundle)


@pytest.fixture(scope="session")
def sim_bof_bundle(bundle_dir):
    return _once(bundle_dir, "sim-bof", simulated_bof_bundle)


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path / "broker").start()
    yield broker
    broker.close()


@pytest.fixture
def start_daemon(tmp_path, broker):
    daemons = []

    def start(config_text, *, name="daemon", env=None, wait=True):
        daemons.append(Daemon(tmp_path / name, config_text, broker.port, env))
        return daemons[-1].start(wait)

    yield start
    for daemon in daemons:
        daemon.kill()
        print(daemon.log[-6000:])
