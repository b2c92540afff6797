import shutil

import pytest

from sinterwatch.bundle.manifest import Manifest
from sinterwatch.bundle.store import read_bundle, write_bundle
from sinterwatch.errors import InputError
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry


def bundle_at(path):
    write_bundle(path, Manifest(kind="sinter", simulated=False), {"model": str(path).encode()})
    return path


def register(registry):
    path, first = bundle_at(registry.next_path()), Comparison(conclusion="first")
    return registry.register(
        path, classes=["normal", "over"], frames=40, comparison=first, user="a"
    ).path


def acting(configured=None):
    return {
        "user": "a",
        "configured": configured,
        "validate": lambda path: read_bundle(path, Manifest),
    }


@pytest.fixture
def registry(tmp_path):
    return ModelRegistry(tmp_path, "strand")


@pytest.mark.parametrize("with_a_model", [False, True])
def test_each_rollback_undoes_one_promotion_for_another_process_too(
    registry, tmp_path, with_a_model
):
    configured = bundle_at(tmp_path / "configured") if with_a_model else None
    daemons, first, second = (
        ModelRegistry(tmp_path, "strand"),
        register(registry),
        register(registry),
    )
    assert daemons.current(configured) == configured
    assert registry.promote("latest", **acting(configured)) == daemons.current(configured) == second
    assert registry.promote("v1", **acting(configured)) == daemons.current(configured) == first
    assert registry.rollback(**acting(configured)) == daemons.current(configured) == second
    assert registry.rollback(**acting(configured)) == daemons.current(configured) == configured
    with pytest.raises(InputError, match="nothing to roll back"):
        registry.rollback(**acting(configured))


def test_a_bundle_that_fails_the_check_is_neither_promoted_nor_rolled_back_to(registry):
    first, second = register(registry), register(registry)
    registry.promote("v1", **acting())
    registry.promote("v2", **acting())
    (first / "model").write_text("damaged")
    with pytest.raises(InputError, match="checksum"):
        registry.promote("v1", **acting())
    with pytest.raises(InputError, match="checksum"):
        registry.rollback(**acting())
    assert registry.current(None) == second


def test_a_rollback_passes_over_lost_versions_and_acts_once(registry):
    first, second, third = (register(registry) for _ in range(3))
    for name in ("v1", "v3", "v2", "v3"):
        registry.promote(name, **acting())
    shutil.rmtree(second)
    assert registry.rollback_target(None) == first
    assert registry.rollback(leaving="v3", **acting()) == first
    with pytest.raises(InputError, match="runs v1, not v3"):
        registry.rollback(leaving="v3", **acting())
    shutil.copytree(third, second)
    assert registry.current(None) == first


def test_naming_another_bundle_in_config_ends_a_promotion(registry, tmp_path):
    old, new, promoted = (
        bundle_at(tmp_path / "old"),
        bundle_at(tmp_path / "new"),
        register(registry),
    )
    registry.promote("v1", **acting(old))
    assert registry.current(old.rename(tmp_path / "moved")) == promoted
    assert registry.current(old) == registry.current(None) == promoted
    assert registry.current(new) == new
    registry.promote("v1", **acting(new))
    assert registry.rollback(**acting(new)) == registry.current(new) == new


def test_a_name_is_never_given_twice(registry):
    register(registry)
    shutil.rmtree(register(registry))
    assert register(registry).name == "v3"
    assert [version.name for version in registry.versions()] == ["v1", "v3"]


@pytest.mark.parametrize(("name", "complaint"), [("../v1", "choose from v1"), ("v1", "already")])
def test_a_pointless_promotion_is_refused(registry, name, complaint):
    register(registry)
    registry.promote("v1", **acting())
    with pytest.raises(InputError, match=complaint):
        registry.promote(name, **acting())


def test_streams_are_trained_and_promoted_apart(registry, tmp_path):
    heats = ModelRegistry(tmp_path, "bof")
    with registry.training_lock(), heats.training_lock():
        with pytest.raises(InputError, match="bof is already being retrained"):
            ModelRegistry(tmp_path, "bof").training_lock()
        promoted = register(heats)
    heats.promote("v1", **acting())
    assert (heats.current(None), registry.current(None)) == (promoted, None)
    with heats.training_lock():
        assert registry.versions() == []
