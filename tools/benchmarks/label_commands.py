"""The commands from labels or outcomes to a promoted model, on a small store and ten times that.

Frames (1024x768) and heats are simulated. The first training has half of them. The second has all,
and also compares the two models.
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from sinterwatch.messages.inputs import RecordsInput
from sinterwatch.service.streams.heats import HeatStream
from sinterwatch.settings import cache_folder
from sinterwatch.simulator.converter import simulate_heats
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.scene import DEFAULT_FACE
from tests.support.archives import Store
from tests.support.core import Core
from tests.support.daemon import sinterwatch
from tools.benchmarks._common import show

CONFIG = f'[cameras.strand]\nsource = "sim://"\nface.corners = {json.dumps(DEFAULT_FACE.corners)}\n'

Step = tuple[str, tuple[object, ...]]  # a name, and the command's arguments


def run(quick: bool) -> None:
    for steps, count, what in (
        (_camera_steps, 40 if quick else 100, "frames"),
        (_bof_steps, 150 if quick else 500, "heats"),
    ):
        small, large = _time(steps, count), _time(steps, 10 * count)
        for name in small:
            show(
                f"{name}: {count} {what}; {10 * count}", f"{small[name]:.1f} s; {large[name]:.1f} s"
            )


def _time(steps: Callable[[int, Path], Iterator[Step]], count: int) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
        # With a cache of its own, so that no features are left from another run.
        caches = {"XDG_CACHE_HOME": scratch, "HF_HOME": HF_HOME}
        for name, arguments in steps(count, Path(scratch)):
            began = time.perf_counter()
            sinterwatch(*arguments, "--config", Path(scratch, "sinterwatch.toml"), env=caches)
            seconds[name] = time.perf_counter() - began
    return seconds


def _camera_steps(count: int, folder: Path) -> Iterator[Step]:
    (folder / "sinterwatch.toml").write_text(CONFIG)
    half, whole = _collect(count, folder)
    yield from {
        "labels import, half": ("labels", "import", half),
        "retrain, the first time": ("retrain",),
        "models promote": ("models", "promote", "v1"),
        "labels import, all": ("labels", "import", whole),
        "labels list": ("labels", "list"),
        "labels export": ("labels", "export", folder / "exported"),
        "retrain, with a comparison": ("retrain",),
        "models compare": ("models", "compare", "v2"),
        "models list": ("models", "list"),
        "models rollback": ("models", "rollback"),
        "labels undo": ("labels", "undo"),
    }.items()


def _bof_steps(count: int, folder: Path) -> Iterator[Step]:
    """The heats reach the journal through the daemon's own stream, which has no model here."""
    core, heats = Core(folder, 'state_dir = "."\n[bof]\n', HeatStream), simulate_heats(count, 33)

    def collect(some: list[dict]) -> None:
        for start in range(0, len(some), 50):
            outcomes = some[start : start + 50]
            records = [{k: v for k, v in heat.items() if k != "end_temp"} for heat in outcomes]
            for kind, messages in (("heats", records), ("outcomes", outcomes)):
                core.step(RecordsInput(kind, json.dumps(messages).encode(), "key"))
                core.step()

    collect(heats[: count // 2])
    yield "retrain --bof, the first time", ("retrain", "--bof")
    yield "models promote --bof", ("models", "promote", "v1", "--bof")
    collect(heats[count // 2 :])
    yield "retrain --bof, with a comparison", ("retrain", "--bof")
    yield "models compare --bof", ("models", "compare", "v2", "--bof")
    yield "models list --bof", ("models", "list", "--bof")
    yield "models rollback --bof", ("models", "rollback", "--bof")
    core.journal.close()


def _collect(count: int, folder: Path) -> tuple[Path, Path]:
    """Fill the archive. Gives the shift logs of its first half and of all of it, a row a frame."""
    store, rows = Store(folder / "state"), ["start,end,label"]
    for number, (frame, state, _) in enumerate(labelled_faces(count, seed=31)):
        store.keep(f"face{number}", frame)
        rows.append(f"{frame.time},{frame.time + timedelta(seconds=1)},{state}")
    half, whole = folder / "half.csv", folder / "whole.csv"
    half.write_text("\n".join(rows[: 1 + count // 2]))
    whole.write_text("\n".join(rows))
    return half, whole
