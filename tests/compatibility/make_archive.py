"""Uses release 0.1.0 as a plant would, and packs what it stored. README.md says how to run it."""

import json
import os
import sys
import tarfile
import tempfile
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np

from sinterwatch.cli.main import app
from sinterwatch.frames.files import write_frame
from sinterwatch.passwords import hash_password
from sinterwatch.simulator.converter import simulate_heats, write_heats
from sinterwatch.simulator.faces import labelled_faces
from tests.compatibility import observe
from tests.support.broker import Broker, wait_until
from tests.support.daemon import Daemon, sinterwatch
from tests.support.plant import EVENTS, HEATS, OUTCOMES, RESULTS, STATE, query

FRAMES = 24
RECIPE = 'stages = 1\npixels = 1024\npooling = "bands"\ncomponents = 6\ntrees = 2\n'
CONFIG = f"""
journal = {{ keep_days = 100_000, reserve_megabytes = 0 }}
archive = {{ min_free_gigabytes = 0, sample_seconds = 0 }}
bof = {{ model = "models/bof", allow_simulated = true }}
web.logins.shift-a = "{hash_password(observe.LOGIN["password"])}"

[cameras.strand1]
source = "incoming"
at_end = "follow"
timeout_seconds = 86_400
model = "models/sinter"
allow_simulated = true
"""


def random_weights(_path):
    """The first stage of a ResNeXt with four channels."""
    random, weights = np.random.default_rng(0), {}
    layers = [("conv1", "bn1", 3, 7)] + [
        (f"layer1.{block}.conv{n}", f"layer1.{block}.bn{n}", 4, size)
        for block in range(3)
        for n, size in ((1, 1), (2, 3), (3, 1))
    ]
    for convolution, norm, inputs, size in layers:
        weights[f"{convolution}.weight"] = random.normal(0, 0.5 / size, (4, inputs, size, size))
        for name, value in {"weight": 1, "bias": 1, "running_mean": 0, "running_var": 1}.items():
            weights[f"{norm}.{name}"] = np.full(4, float(value))
    return weights


def train(*command):
    with patch.multiple(
        "sinterwatch.training.sinter.train", load_weights=random_weights, ORIGIN="random weights"
    ):
        app(list(map(str, command)), standalone_mode=False)


def write_inputs(folder, scratch):
    """Train both bundles, and return the frames with their states, the bad ones last."""
    faces = list(labelled_faces(FRAMES, 1))
    frames = [
        (
            replace(
                frame, pixels=frame.pixels[:: len(frame.pixels) // 24, :: len(frame.pixels) // 24]
            ),
            state,
        )
        for frame, state, _ in sorted(faces, key=lambda face: face.state)
    ]
    for number, (frame, state) in enumerate(frames):
        (scratch / "faces" / state).mkdir(parents=True, exist_ok=True)
        write_frame(frame, scratch / "faces" / state / f"{number}.frame")
    (scratch / "recipe.toml").write_text(RECIPE)
    recipe = ("--recipe", scratch / "recipe.toml")
    train("train", "sinter", scratch / "faces", "--out", folder / "models/sinter", *recipe)
    write_heats(table := scratch / "training.csv", 60, 1)
    columns = ("--id", "heat_id", "--actual", "end_temp", "--target", "target_temp")
    inputs = ("--inputs", "hm_temp,oxygen,scrap_weight")
    sinterwatch("train", "bof", table, "--out", folder / "models/bof", *columns, *inputs)
    return frames


def send_heats(broker, listener):
    """Four heats. The first is revised, and three have a reading."""
    heats = list(simulate_heats(4, 7))
    readings = [
        {"end_temp": heat.pop("end_temp")} | {key: heat[key] for key in ("heat_id", "converter")}
        for heat in heats
    ]
    broker.publish(HEATS, [*heats, heats[0] | {"hm_temp": 1333}])
    listener.wait_for(RESULTS, count=5)
    broker.publish(OUTCOMES, readings[:3])


def label(page, config, frames, verdicts, scratch):
    """By time range, but for three frames: one labelled by eye, one skipped, and one undone."""
    rows = [f"{f.time},{f.time + timedelta(seconds=1)},{state}\n" for f, state in frames[3:]]
    (scratch / "log.csv").write_text("start,end,label\n" + "".join(rows))
    sinterwatch("labels", "import", scratch / "log.csv", *config)
    for action, verdict in (("", 0), ("/skip", 1), ("", 2), ("/undo", 2)):
        form = {"frame": verdicts[verdict]["id"], "name": "normal"}
        page.post(f"/cameras/strand1/label{action}", data=form)


def make(folder, scratch, broker):
    frames, listener = write_inputs(folder, scratch), broker.subscriber()
    (folder / "incoming").mkdir()
    daemon = Daemon(folder, CONFIG, broker.port).start()
    try:
        config, page = ("--config", daemon.config), observe.signed_in(daemon)
        for number, (frame, _) in enumerate(frames):
            write_frame(frame, folder / "incoming" / f"{number}.frame")
        verdicts = listener.wait_for(STATE, lambda verdict: verdict["frame_time"], count=FRAMES)
        wait_until(lambda: len(list(daemon.state_dir.rglob("*.frame"))) == FRAMES)
        send_heats(broker, listener)
        label(page, config, frames, verdicts, scratch)
        for seed in (1, 2):
            train("retrain", *config, "--recipe", scratch / "recipe.toml", "--seed", seed)
        for step in (("promote", "v1"), ("promote", "v2"), ("rollback",)):
            sinterwatch("models", *step, *config)

        # With the broker away, the acknowledgement stays in the outbox.
        alarm = listener.wait_for(EVENTS, alarm="strand1/abnormal", event="raised")[-1]
        broker.stop()
        form = {"action": "acknowledge", "alarm": alarm["alarm"], "occurrence": alarm["occurrence"]}
        page.post("/alarms", data=form)
        history = observe.through_the_api(page)
        assert daemon.stop() == 0
    finally:
        daemon.kill()
    unsent = query(daemon, "SELECT payload FROM outbox WHERE topic = 'events'")
    for path in [*(folder / "incoming").iterdir(), folder / "daemon.log"]:
        path.unlink()
    return {
        "commands": observe.through_commands(folder, scratch),
        "history": history,
        "archived": [verdict["id"] for verdict in verdicts],
        "unsent": [json.loads(payload) for (payload,) in unsent],
    }


def main(out):
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name) / "plant"
        os.environ |= {"SUDO_USER": "engineer", "XDG_CACHE_HOME": name}
        with closing(Broker(scratch / "broker").start()) as broker:
            expected = make(folder, scratch, broker)
        (folder / "expected.json").write_text(json.dumps(expected, indent=1))
        with tarfile.open(out, "w:xz", preset=9) as archive:
            archive.add(folder, ".")


if __name__ == "__main__":
    main(sys.argv[1])
