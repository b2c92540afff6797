"""What the installer refuses. Whole installs need a package index: see `tools/test-systemd`."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

INSTALL = Path(__file__).parents[2] / "deploy" / "install"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the installer needs root")


@pytest.fixture
def kit(tmp_path):
    (kit := tmp_path / "a kit").mkdir()
    shutil.copy(INSTALL, kit)
    (kit / "model.safetensors").write_bytes(b"weights")
    (kit / "SHA256SUMS").write_text(
        f"{hashlib.sha256(b'weights').hexdigest()}  model.safetensors\n"
    )
    (kit / "requirements.txt").write_text("sinterwatch\n")
    (kit / "platform").write_text("cpython-39-s390x-linux-gnu\n")
    return kit


def python_with(folder, change):
    """A Python for `-c` that first makes this change to itself."""
    (python := folder / "python").write_text(
        f"#!{sys.executable}\nimport ensurepip, sys\n{change}\nexec(sys.argv[2])\n"
    )
    python.chmod(0o755)
    return python


def refusal(kit, *options, python=sys.executable):
    if python == sys.executable and Path(python).resolve().parts[1] in ("home", "root"):
        pytest.skip("the installer refuses this Python, which is in a home folder")
    root = kit.parent / "root"
    command = ["bash", kit / "install", "--root", root, *options]
    done = subprocess.run(command, env=os.environ | {"PYTHON": python}, capture_output=True)
    assert done.returncode == 2
    assert not root.exists()
    return done.stderr.decode()


def test_a_damaged_kit_is_refused(kit):
    (kit / "model.safetensors").write_bytes(b"weigh")
    assert "The kit is damaged" in refusal(kit)


def test_an_installer_without_its_kit_is_refused(kit):
    (kit / "SHA256SUMS").unlink()
    assert "copy the whole kit" in refusal(kit)


def test_a_kit_for_another_platform_is_refused(kit):
    assert "The kit is for cpython-39-s390x" in refusal(kit)


def test_a_kit_without_gige_is_refused_where_that_is_wanted(kit):
    assert "pack it with --gige" in refusal(kit, "--gige")


def test_a_python_that_the_sandbox_would_hide_is_refused(kit):
    python = python_with(kit.parent, "sys.executable = '/home/anyone/bin/python'")
    assert "in a home folder" in refusal(kit, python=python)


def test_an_old_or_missing_python_is_refused_with_the_version_that_is_needed(kit):
    needed = f"needs Python {(INSTALL.parents[1] / '.python-version').read_text().strip()} "
    assert needed in refusal(kit, python=python_with(kit.parent, "sys.version_info = (3, 13, 5)"))
    assert needed in refusal(kit, python=kit / "missing")
