import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from sinterwatch.config.load import load_config
from sinterwatch.mqtt.settings import PASSWORD_CREDENTIAL
from tools import pins

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "sinterwatch.service").read_text()


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def verify(folder, text):
    """`verify` wants the program to exist, so the unit is pointed at this installation."""
    (unit := folder / "sinterwatch.service").write_text(
        text.replace("/opt/sinterwatch/current", sys.prefix)
    )
    return analyze("verify", "--recursive-errors=no", unit)


def system_calls(group):
    names = re.findall(r"^ +(@?[\w-]+)$", analyze("syscall-filter", group).stdout, re.MULTILINE)
    return {call for name in names for call in (system_calls(name) if "@" in name else [name])}


@pytest.fixture(scope="module")
def unit():
    keys = defaultdict(list)
    for key, value in re.findall(r"^(\w+)=(.*)$", UNIT, re.MULTILINE):
        keys[key] += value.split()
    return keys


def test_systemd_accepts_the_unit_and_would_refuse_a_misspelt_one(tmp_path):
    done = verify(tmp_path, UNIT)
    assert done.returncode == 0, done.stderr
    assert verify(tmp_path, UNIT.replace("WatchdogSec", "WatchdogSecs")).returncode != 0


def test_its_exposure_is_under_two():
    report = analyze("security", "--offline=true", DEPLOY / "sinterwatch.service").stdout
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", report)[1]) < 2


def test_it_agrees_with_the_daemon_and_the_example_config(unit):
    assert load_config(DEPLOY / "sinterwatch.toml").state_dir == Path(
        "/var/lib", *unit["StateDirectory"]
    )
    assert unit["LoadCredential"][0].startswith(f"{PASSWORD_CREDENTIAL}:")
    source = Path(unit["LoadCredential"][0].partition(":")[2])
    assert f"CREDENTIALS_SOURCE={source.parent}" in unit["Environment"]
    absent_config = [sys.executable, "-m", "sinterwatch", *unit["ExecStart"][1:-1], "absent.toml"]
    refusal = subprocess.run(absent_config, capture_output=True, text=True)
    assert "absent.toml" in refusal.stderr
    assert unit["RestartPreventExitStatus"] == [str(refusal.returncode)]


def test_the_sandbox_leaves_capture_and_training_what_they_need(unit):
    assert {"AF_INET", "AF_NETLINK", "AF_UNIX"} <= set(unit["RestrictAddressFamilies"])
    assert "char-video4linux" in unit["DeviceAllow"]
    assert "video" in unit["SupplementaryGroups"]
    assert not {"PrivateDevices", "PrivateNetwork", "PrivateUsers", "ProcSubset"} & set(unit)
    allowed = set()
    for group in unit["SystemCallFilter"]:
        calls = system_calls(group.lstrip("~"))
        allowed = allowed - calls if group.startswith("~") else allowed | calls
    assert {"ioctl", "prctl", "flock", "setpriority", "sched_setaffinity", "recvmmsg"} <= allowed
    assert "setuid" not in allowed


def test_every_dependency_is_pinned_within_its_range():
    lines = pins.PINS.read_text().splitlines()[1:]
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", line) for line in lines)
    pinned = dict(line.split("==") for line in lines)
    for requirement in pins.direct_requirements():
        version = pinned.get(pins.canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, "run `python -m tools.pins`"
