import pytest

from sinterwatch.bundle.manifest import Manifest
from sinterwatch.bundle.store import read_bundle, read_manifest, write_bundle
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry
from tests.support.browser import chromium
from tests.support.page import StillPlant, serving, visitor


@pytest.fixture
def plant(tmp_path):
    plant = StillPlant(tmp_path / "state")
    yield plant
    plant.journal.close()


@pytest.fixture
def server(plant):
    with serving(plant, time_zone="UTC") as server:
        yield server


@pytest.fixture
def client(server):
    with visitor(server) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def registry(plant):
    """Three versions, each compared with the one before."""
    plant.validate_model = lambda camera, bundle: read_bundle(bundle, Manifest)
    registry, comparison = ModelRegistry(plant.state_dir, "strand1"), Comparison(conclusion="first")
    scores = {"new_macro_f1": 0.9, "running_macro_f1": 0.7, "gain_interval": (0.1, 0.3)}
    for number in range(3):
        path = registry.next_path()
        write_bundle(path, Manifest(kind="sinter", simulated=False), {"model": bytes([number])})
        registry.register(path, classes=["normal"], frames=40, comparison=comparison, user="a")
        comparison = Comparison(conclusion="better", running_id=read_manifest(path)["id"], **scores)
    return registry
