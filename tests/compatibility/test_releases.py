"""All that an earlier release stored is still there. Later releases may add fields and rows."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.compatibility import observe
from tests.support.daemon import sinterwatch
from tests.support.plant import EVENTS


@pytest.fixture(params=["0.1.0"])
def plant(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path / "plant", filter="data")
    return tmp_path / "plant"


@pytest.fixture
def expected(plant):
    return json.loads((plant / "expected.json").read_text())


def assert_kept(old, new, where="", tolerance=0):
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where} has lost {key}"
            # Another processor adds in another order.
            allowed = 0.02 if key.endswith(" answers") else tolerance
            assert_kept(value, new[key], f"{where}/{key}", allowed)
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}/{index}", tolerance)
    else:
        assert new == (pytest.approx(old, abs=tolerance) if isinstance(old, float) else old), where


def test_commands_find_every_heat_label_frame_version_and_promotion(plant, expected, tmp_path):
    assert_kept(expected["commands"], observe.through_commands(plant, tmp_path))

    # v1 was promoted over the configured bundle, and v2's promotion was rolled back.
    rollback = ("models", "rollback", "--config", plant / "sinterwatch.toml")
    assert sinterwatch(*rollback).stdout.strip().endswith("models/sinter")


def test_the_daemon_goes_on_where_the_release_stopped(plant, expected, start_daemon, broker):
    listener = broker.subscriber()
    daemon = start_daemon((plant / "sinterwatch.toml").read_text(), name=plant.name)
    assert_kept(expected["unsent"][0], listener.wait_for(EVENTS)[0])

    page = observe.signed_in(daemon)
    for name, rows in observe.through_the_api(page).items():
        old = expected["history"][name]
        assert_kept(old, rows[: len(old)], name)
    for verdict_id in expected["archived"]:
        assert page.get(f"/verdicts/{verdict_id}/frame.jpg").status_code == 200

    overview = page.get("/api/overview").json()
    (promoted,) = [version for version in expected["commands"]["versions"] if version["running"]]
    assert overview["cameras"]["strand1"]["model"]["id"] == promoted["id"]
    (alarm,) = [alarm for alarm in overview["alarms"] if alarm["alarm"] == "strand1/abnormal"]
    assert (alarm["state"], alarm["occurrence"]) == (
        "acknowledged",
        expected["unsent"][0]["occurrence"],
    )
    assert daemon.stop() == 0
    assert not listener.bodies(EVENTS, alarm="strand1/abnormal", event="raised")
