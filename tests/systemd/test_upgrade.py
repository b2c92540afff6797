"""An upgrade from release 0.1.0 and back, as docs/install.md describes them."""

import json

import pytest

from sinterwatch import __version__
from tests.support.plant import heat_records
from tests.systemd.machines import plant_machine_with_first_release
from tests.systemd.manual import commands

HEATS = heat_records(12)
FRAME = "/srv/faces/normal/face-00001.frame"


@pytest.fixture(scope="module")
def system():
    return plant_machine_with_first_release()


@pytest.fixture(scope="module")
def files():
    return []


def running_version(machine):
    machine.wait_for_status("broker connected")
    return json.loads(machine.run("mosquitto_sub -t sinterwatch/status -C 1"))["version"]


@pytest.fixture(scope="module")
def old_state(machine):
    """The installer has already run, in a chroot. This starts 0.1.0 beside the new release."""
    machine.run(
        "cd /opt/sinterwatch",
        "ln -sfn $(readlink previous) current",
        "systemctl start sinterwatch",
        f"ln -sfn {__version__} current",
    )
    assert running_version(machine) == "0.1.0"
    return machine.send_heats(HEATS[:10]), machine.send_frame(FRAME, "/srv/camera")


def assert_history_is_whole(machine, old_state):
    results, verdict = old_state
    assert machine.stored_results() == results
    assert verdict in map(json.loads, machine.query("SELECT message FROM verdicts"))


def test_an_upgrade_keeps_the_config_the_history_and_the_bundles(machine, old_state):
    results, verdict = old_state
    installer, *steps = commands("Upgrade")
    assert installer.endswith("/install")
    machine.run(*steps)
    assert running_version(machine) == __version__
    assert_history_is_whole(machine, old_state)

    assert machine.send_heats(HEATS[10:11])[0]["model"] == results[0]["model"]
    again = machine.send_frame(FRAME, "/srv/camera")
    assert again["model"] == verdict["model"]
    assert again["probabilities"] == pytest.approx(verdict["probabilities"], abs=0.01)


def test_a_rollback_returns_to_the_old_release_and_its_state(machine, old_state):
    restore = "\n".join(commands("Restore", "backup"))
    machine.run(
        *commands("Roll back"), restore.replace("backup/sinterwatch", "backup/before-upgrade")
    )
    assert running_version(machine) == "0.1.0"
    assert_history_is_whole(machine, old_state)
    assert machine.send_heats(HEATS[11:])
