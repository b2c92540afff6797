import json
import os
from datetime import timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from sinterwatch.cli.main import app
from sinterwatch.cli.state import choose_camera
from sinterwatch.errors import InputError
from sinterwatch.labels.export import hour_groups, labelled_frames
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.manifest import frame_digest
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.retrain import TrainingOptions, aim_doubt, retrain
from sinterwatch.training.retrain_comparison import hold_back, weigh
from tests.support.archives import Store, at, small_frame, verdict_named
from tests.support.daemon import sinterwatch
from tests.support.plant import STATE, camera_section

CAMERA = f"""
[cameras.strand1]
source = "sim://?speed=10&fps=3&size=160x120&period=12"
face.corners = {json.dumps(DEFAULT_FACE.corners)}
"""


def run(config, *arguments):
    """In this process, which is quicker. A refusal comes out as its InputError."""
    arguments = [*map(str, arguments), "--config", str(config)]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def import_log(config, faces, rename=lambda state: state):
    rows = (f"{f.time},{f.time + timedelta(seconds=1)},{rename(state)}\n" for f, state, _ in faces)
    (log := config.with_name("log.csv")).write_text("start,end,label\n" + "".join(rows))
    return run(config, "labels", "import", log)


def test_from_labels_to_a_better_model_and_back_with_the_daemon_running(
    tmp_path, broker, start_daemon
):
    store = Store(tmp_path / "daemon" / "state")
    faces = list(labelled_faces(120, 5, Options.of("sim://?size=160x120")))
    for number, face in enumerate(faces):
        store.keep(f"face{number}", face.frame, camera="strand1")
    listener, daemon = broker.subscriber(), start_daemon(CAMERA)
    config, registry = daemon.config, ModelRegistry(daemon.state_dir, "strand1")
    (recipe := tmp_path / "quick.toml").write_text('stages = 1\npixels = 4000\npooling = "bands"')
    command = ("retrain", "--config", config, "--recipe", recipe)
    listener.wait_for(STATE, quality="no_model")

    # The first log has the two bad states the wrong way round.
    swapped = {"under": "over", "over": "under", "normal": "normal"}
    assert "Labelled 30 frames" in import_log(config, faces[:30], swapped.get)
    store.labels.add("face30", "nromal", user="operator")
    store.labels.add("face31", "normal", user="operator")
    lost = store.archive.entry("face31").path
    lost.rename(tmp_path / "lost")
    trained = sinterwatch(*command)
    (tmp_path / "lost").rename(lost)
    assert "no model was running" in trained.stdout and "Warning:" not in trained.stderr
    assert "mistyped name: nromal (1)" in trained.stderr and lost.name in trained.stderr
    assert sorted(registry.version("v1").classes) == ["normal", "over", "under"]
    for _ in range(2):
        store.labels.undo("strand1", user="operator")
    run(config, "models", "promote", "v1")
    listener.wait_for(STATE, model=registry.version("v1").id)

    run(config, "labels", "undo")
    import_log(config, faces)
    assert "Better than v1:" in sinterwatch(*command).stdout
    first, second = registry.versions()
    seen = Recogniser.load(first.path).trained_on | Recogniser.load(second.path).trained_on
    unseen = [face for face in faces if frame_digest(face.frame) not in seen]
    hours = {face.frame.time.replace(minute=0, second=0, microsecond=0) for face in unseen}
    assert second.comparison.groups == len(hours)
    assert second.comparison.frames == len(unseen) == len(faces) - second.frames >= 20
    assert run(config, "models", "compare", "v2").strip() == second.summary
    late = ["--since", faces[-5].frame.time.isoformat()]
    assert "Not compared" in run(config, "models", "compare", "v2", *late)

    (real := config.with_name("real.toml")).write_text('[cameras.strand1]\nsource = "frames"\n')
    with pytest.raises(InputError, match="simulated"):
        run(real, "models", "promote", "v2")
    real.write_text(f'{CAMERA}normal = "good"\n')
    with pytest.raises(InputError, match="no class 'good'"):
        run(real, "models", "promote", "v2")

    run(config, "models", "promote", "latest")
    listener.wait_for(STATE, model=second.id)
    listed = map(json.loads, run(config, "models", "list", "--json").splitlines())
    assert [(each["name"], each["running"]) for each in listed] == [("v1", False), ("v2", True)]
    for earlier in (first.id, None):
        listener.heard.clear()
        run(config, "models", "rollback")
        listener.wait_for(STATE, model=earlier)
    assert daemon.log.count("daemon ready") == 1
    assert store.archive.usage("strand1").frames > len(faces)


@pytest.fixture
def config(tmp_path):
    Store(tmp_path / "state").fill(range(6))
    (config := tmp_path / "sinterwatch.toml").write_text(camera_section(name="strand"))
    return config


def test_a_shift_log_in_local_time_is_tried_imported_counted_and_exported(config, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "Datum;Von;Bis;Zustand\n01.03.2027;07:00;07:02;NORMAL\n01.03.2027;07:02;07:05;Überbrand\n"
    )
    command = ["labels", "import", log, "--date", "Datum", "--start", "Von", "--end", "Bis"]
    command += ["--label", "Zustand", "--time-zone"]
    tried = run(config, *command, "Europe/Berlin", "--dry-run")
    assert "06:02:00 to 2027-03-01 06:05:00 UTC  Überbrand: 3 frames" in tried
    with pytest.raises(InputError, match="the archive contains 2027-03-01 06:00:00 to"):
        run(config, *command, "UTC")
    with pytest.raises(InputError, match="no time zone 'Berlin'"):
        run(config, *command, "Berlin")
    assert "0 labelled" in run(config, "labels", "list")

    config.write_text(f'web.time_zone = "Europe/Berlin"\n{config.read_text()}')
    run(config, *command[:-1])
    assert run(config, "labels", "list").split()[-4:] == ["2", "normal", "3", "Überbrand"]
    run(config, "labels", "export", tmp_path / "out", "--since", "2027-03-01 06:01Z")
    folders = sorted(path.parent.name for path in (tmp_path / "out").rglob("*.frame"))
    assert folders == ["normal", "Überbrand", "Überbrand", "Überbrand"]


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        ([], "no labelled frames"),
        (["normal"], "label some of another class"),
        (["good", "bad"], "the daemon would refuse"),
    ],
)
def test_retraining_that_cannot_succeed_is_refused_at_once(config, tmp_path, names, complaint):
    for minute, name in enumerate(names):
        Store(tmp_path / "state").labels.add(f"f{minute}", name, user="operator")
    camera = choose_camera(config, None)
    with pytest.raises(InputError, match=complaint):
        frames = camera.labelled_frames(None)
        retrain(frames, camera.registry, camera.settings, TrainingOptions(), user="operator")


def test_frames_from_before_a_new_aim_are_pointed_out(tmp_path):
    store, moved = Store(tmp_path), FaceSettings(corners=[(0, 0), (1, 0), (1, 0.5), (0, 0.5)])
    for minute, face in enumerate([FaceSettings(), DEFAULT_FACE, DEFAULT_FACE, moved]):
        verdict = verdict_named(f"f{minute}")
        store.writer.offer(small_frame(minute), verdict, every_frame=False, face=face)
    store.writer.flush()
    store.labels.add_range("strand", at(0), at(9), "normal", user="operator")
    frames = labelled_frames(store.labels, "strand")
    assert aim_doubt(frames[:3], DEFAULT_FACE) is None
    assert aim_doubt(frames, moved).startswith("2 frames")
    assert aim_doubt(frames, moved).endswith("--since 2027-03-01T06:02:01Z")
    assert "not aimed" in aim_doubt(frames, FaceSettings())


def test_the_export_leaves_out_missing_and_damaged_frames(config, tmp_path):
    store = Store(tmp_path / "state")
    for minute in range(3):
        store.keep(f"extra{minute}", small_frame(minute + 0.5))
        store.labels.add(f"extra{minute}", "extra", user="operator")
    missing, damaged, sound = (store.archive.entry(f"extra{n}").path for n in range(3))
    missing.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert "frames skipped: 2" in run(config, "labels", "export", str(tmp_path / "out"))
    (exported,) = (tmp_path / "out" / "extra").iterdir()
    assert exported.read_bytes() == sound.read_bytes()


def test_the_camera_must_be_plain(config):
    config.write_text(camera_section(name="strand") + camera_section(name="second"))
    with pytest.raises(
        InputError, match="several cameras: give --camera and one of strand, second"
    ):
        run(config, "models", "list")
    assert run(config, "models", "list", "--camera", "second") == "second runs no model\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_leaves_no_file_that_the_daemon_could_not_change(config, tmp_path):
    os.chown(tmp_path / "state", 65534, -1)
    with pytest.raises(InputError, match="sudo -u nobody"):
        run(config, "labels", "undo")


@pytest.mark.parametrize(("count", "fewest", "most"), [(15, 0, 0), (48, 20, 28), (120, 24, 36)])
def test_whole_groups_are_held_back_and_only_if_they_are_enough(tmp_path, count, fewest, most):
    store = Store(tmp_path).fill(range(0, 15 * count, 15))
    store.labels.add_range("strand", at(0), at(15 * count), "normal", user="operator")
    for minute in range(0, 15 * count, 45):
        store.labels.add(f"f{minute}", "over", user="operator")
    frames = labelled_frames(store.labels, "strand")
    held = hold_back(frames, seed=0)
    assert fewest <= len(held) <= most
    sides = {(group, f in held) for f, group in zip(frames, hour_groups(frames), strict=True)}
    assert len(sides) == len(dict(sides))


def test_a_short_stretch_is_not_cut_into_groups_to_compare_on(tmp_path):
    store = Store(tmp_path).fill(range(100))
    store.labels.add_range("strand", at(0), at(100), "normal", user="operator")
    for minute in range(0, 100, 3):
        store.labels.add(f"f{minute}", "over", user="operator")
    assert hold_back(labelled_frames(store.labels, "strand"), seed=0) == []


def test_a_gain_that_rests_on_one_group_is_not_called_better():
    truth, groups = np.array(["normal", "over"] * 30), np.arange(60) // 6
    wrong_in_one = np.where(groups == 0, "under", truth)
    wrong_in_all = np.where(np.arange(60) % 6 == 0, "under", truth)
    assert weigh(truth, truth, wrong_in_one, groups).conclusion == "unclear"
    assert weigh(truth, truth, wrong_in_all, groups).conclusion == "better"
    assert weigh(truth, wrong_in_all, truth, groups).conclusion == "worse"
