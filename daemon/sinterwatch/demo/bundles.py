"""The demo's two bundles: really trained, by the commands that a plant would use, and then kept."""

import subprocess
import sys
import tempfile
from pathlib import Path

from sinterwatch.errors import InputError
from sinterwatch.progress import say
from sinterwatch.simulator.scene import DEFAULT_CORNERS

SINTERWATCH = (sys.executable, "-m", "sinterwatch")
FACES, HEATS = 300, 1500


def train_bundles(folder: Path) -> tuple[Path, Path]:
    """The sinter bundle and the BOF bundle, trained where they are not yet in `folder`."""
    sinter, bof = folder / "sinter", folder / "bof"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        faces, heats = Path(scratch, "faces"), Path(scratch, "heats.csv")
        if not sinter.exists():
            say(
                f"Training on {FACES} simulated faces. This is done once. The bundles are saved "
                f"in {folder}"
            )
            _run("simulate", "faces", faces, "--count", FACES)
            _run("train", "sinter", faces, "--out", sinter, "--corners", DEFAULT_CORNERS)
        if not bof.exists():
            say(f"Training on {HEATS} simulated heats.")
            _run("simulate", "heats", heats, "--count", HEATS)
            columns = ("--id", "heat_id", "--actual", "end_temp", "--target", "target_temp")
            _run("train", "bof", heats, "--out", bof, *columns)
    return sinter, bof


def _run(*arguments: object) -> None:
    if subprocess.run([*SINTERWATCH, *map(str, arguments)]).returncode:
        raise InputError(f"the demo's `{arguments[0]} {arguments[1]}` step failed: see above")
