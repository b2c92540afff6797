"""The demo, from a built wheel and outside the checkout."""

import os
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

from tests.support.broker import WAIT_SECONDS, free_port, wait_until
from tests.support.daemon import SINTERWATCH

ROOT = Path(__file__).parents[1]


def unpacked_wheel(folder):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_it_shows_states_heats_and_an_alarm(tmp_path, sim_sinter_bundle, sim_bof_bundle):
    site, shown = unpacked_wheel(tmp_path), tmp_path / "shown.txt"
    source = ROOT / "daemon"
    files = [path for path in source.rglob("*.*") if path.suffix != ".pyc"]
    assert [path for path in files if not (site / path.relative_to(source)).exists()] == []

    (tmp_path / "sinter").symlink_to(sim_sinter_bundle)
    (tmp_path / "bof").symlink_to(sim_bof_bundle)
    ports = [
        f"--{name}-port={free_port()}" for name in ("mqtt", "metrics", "web", "modbus", "opcua")
    ]
    command = [*SINTERWATCH, "demo", "--folder", tmp_path, *ports]
    env = os.environ | {"PYTHONPATH": str(site), "PYTHONUNBUFFERED": "1"}
    with shown.open("w") as out:
        demo = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=out, stderr=out)
    try:
        wanted = (
            "strand1  under",
            "°C expected",
            ", burn_through 2",
            "ALARM raised: strand1/abnormal",
        )

        def all_shown():
            assert demo.poll() is None, shown.read_text()
            return all(each in shown.read_text() for each in wanted)

        wait_until(all_shown, 2 * WAIT_SECONDS, shown.read_text)
        page = next(word for word in shown.read_text().split() if word.startswith("http://"))
        with urllib.request.urlopen(page) as answer:
            assert b"strand1" in answer.read()
    finally:
        demo.terminate()
    assert demo.wait(WAIT_SECONDS) == 0
    assert "Traceback" not in shown.read_text()
