"""`train sinter` and `evaluate`, from folders to bundles and reports."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sinterwatch.errors import InputError
from sinterwatch.frames.files import find_frames, read_frame, write_frame
from sinterwatch.simulator.scene import CAMERA, DEFAULT_FACE
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.evaluate import evaluate_sinter
from sinterwatch.training.sinter.evaluation import RULE
from sinterwatch.training.sinter.features import Network
from sinterwatch.training.sinter.train import train_sinter
from tests.support.daemon import sinterwatch
from tests.support.faces import QUICK_RECIPE, picture_folder, simulated_folder

BENEATH_THE_FACE = FaceSettings(corners=((0, 0.8), (1, 0.8), (1, 1), (0, 1)))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "recipe.toml").write_text(QUICK_RECIPE)
    simulated_folder(folder / "faces", 90)
    simulated_folder(folder / "new", 40, seed=2)
    return folder


@pytest.fixture(scope="module")
def trained(work):
    recipe = work / "recipe.toml"
    return train_sinter(work / "faces", work / "bundle", face=DEFAULT_FACE, recipe=recipe)


def test_the_bundle_says_what_it_was_trained_on(trained):
    manifest = trained.manifest
    assert manifest.simulated and "simulated frames" in str(trained)
    assert (manifest.face, manifest.camera) == (DEFAULT_FACE, CAMERA)
    assert manifest.input_spec.unit == "celsius"
    assert manifest.cut.size == (64, 32) and manifest.input_spec.follow_face
    assert 3 * len(manifest.mask) <= manifest.components
    assert sum(record.frames for record in manifest.classes.values()) == 90
    assert 15 <= sum(record.held_out_frames for record in manifest.classes.values()) <= 30
    assert manifest.held_out_macro_f1 > 0.7
    assert not manifest.classes["over"].validated
    assert re.search(r"WARNING: Too few to validate.* over", str(trained))
    assert {path.suffix for path in trained.out.iterdir()} == {
        *(".onnx", ".json", ".npz", ".txt", ".html")
    }


def test_the_report_has_every_part_and_needs_no_other_file(trained):
    report = (trained.out / "report.html").read_text()
    baselines = [
        "majority class",
        "leading components",
        "red layer",
        "soft vote",
        "best single learner",
    ]
    for part in [
        *baselines,
        "Simulated data",
        "worst mistakes",
        "Progress of the BSTA search",
        "share of the",
    ]:
        assert part in report
    assert set(re.findall(r'(?:src|href)="(\w+)', report)) == {"data"}


def test_every_warning_is_in_the_manifest_and_in_later_reports(work, trained, tmp_path):
    assert trained.manifest.warnings == trained.held_out.warnings != []
    evaluate_sinter(trained.out, work / "new", report=tmp_path / "later.html")
    assert "Warning from training: Too few to validate" in (tmp_path / "later.html").read_text()


def test_a_network_that_adds_nothing_to_the_red_layer_is_called_out(work, trained):
    evaluation = evaluate_sinter(trained.out, work / "new")
    assert evaluation.as_json()["baseline_macro_f1"][RULE] > 0.7
    for rule, called_out in [(evaluation.predicted, True), (0 * evaluation.predicted, False)]:
        summary = replace(evaluation, baselines={RULE: rule}).summary()
        assert ("the network adds nothing" in summary) == called_out


def test_a_wrong_folder_is_refused_before_the_slow_imports(tmp_path):
    command = ["train", "sinter", tmp_path / "absent", "--out", tmp_path / "out"]
    done = sinterwatch(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}, status=2)
    assert "is not a folder" in done.stderr
    assert "numpy" in done.stderr and "sklearn" not in done.stderr


def test_the_same_seed_gives_the_same_model_from_the_command_and_an_empty_cache(work, trained):
    options = ["--recipe", work / "recipe.toml", "--corners", DEFAULT_FACE.corners]
    cold = {"XDG_CACHE_HOME": str(work / "cold"), "PYTHONHASHSEED": "7"}
    done = sinterwatch("train", "sinter", work / "faces", "--out", work / "2", *options, env=cold)
    assert f"Wrote {trained.manifest.id}" in done.stdout


def test_retraining_reuses_cached_features(work, trained, tmp_path, monkeypatch):
    faces = shutil.copytree(work / "faces", tmp_path / "faces")
    new = shutil.copy(find_frames(work / "new" / "over")[0], faces / "over" / "new.frame")
    seen, run = set(), Network.run
    monkeypatch.setattr(Network, "run", lambda n, f, *rest: seen.add(f.path) or run(n, f, *rest))
    again = train_sinter(faces, tmp_path / "out", face=DEFAULT_FACE, recipe=work / "recipe.toml")
    assert seen - {None} == {str(new)}  # the test card has no path
    assert again.manifest.id != trained.manifest.id


def test_radiometric_exports_of_mixed_kinds_and_sizes_train_one_model(work, tmp_path):
    names = {"normal": "正常", "over": "<b>&$x$", "under": "正常"}
    for number, path in enumerate(find_frames(work / "new")):
        frame = read_frame(path)
        celsius = frame.in_unit(frame.pixels)
        stem = tmp_path / "faces" / names[path.parent.name] / path.stem
        stem.parent.mkdir(parents=True, exist_ok=True)
        if number % 4:
            np.save(stem, celsius)
        else:
            np.savetxt(f"{stem}.csv", celsius[::2, ::2], "%.2f", ";")
    (tmp_path / "recipe.toml").write_text("trees = 4\ntry_int8 = true")
    trained = train_sinter(tmp_path / "faces", tmp_path / "out", recipe=tmp_path / "recipe.toml")
    report = (trained.out / "report.html").read_text()
    assert "<b>&$" not in report and "&lt;b&gt;&amp;$x$" in report and "int8" in report

    recogniser = Recogniser.load(trained.out)
    assert evaluate_sinter(trained.out, tmp_path / "faces").baseline_macro_f1[RULE] > 0.6
    assert recogniser.unit == "celsius" and not recogniser.simulated
    frames = [(read_frame(path), names[path.parent.name]) for path in find_frames(work / "faces")]
    assert np.mean([recogniser.recognise(frame).likeliest == name for frame, name in frames]) > 0.85
    assert not recogniser.recognise(frames[0][0], DEFAULT_FACE).familiar
    assert "train with these corners" in recogniser.why_unfamiliar(DEFAULT_FACE)


def test_frames_in_two_units_are_refused_by_name(work, tmp_path):
    faces = picture_folder(shutil.copytree(work / "new", tmp_path / "faces"), ["over/photo.jpg"])
    with pytest.raises(InputError, match=r"over/photo\.jpg is in colour"):
        train_sinter(faces, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([f"a/{n}.png" for n in range(20)], "needs 2 to 50 classes"),
        (["a/1.png", "b/2.png"], "only 2 usable frames"),
    ],
)
def test_too_little_to_train_on_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        train_sinter(picture_folder(tmp_path / "faces", names), tmp_path / "out")


def test_evaluate_scores_what_the_recogniser_says(work, trained):
    report = work / "evaluation.html"
    done = sinterwatch("evaluate", trained.out, work / "new", "--json", "--report", report)
    figures, recogniser = json.loads(done.stdout), Recogniser.load(trained.out)
    right = [
        recogniser.recognise(read_frame(path)).likeliest == path.parent.name
        for path in find_frames(work / "new")
    ]
    low, high = figures["accuracy_interval"]
    assert low < figures["accuracy"] == pytest.approx(np.mean(right)) and high >= np.mean(right)
    assert np.trace(figures["confusion"]) == sum(right)
    assert "worst mistakes" in report.read_text()


def test_evaluate_does_not_flatter_a_model_with_its_own_training_frames(work, trained, tmp_path):
    assert "trained on every one" in evaluate_sinter(trained.out, work / "faces").summary()
    mixed = shutil.copytree(work / "new", tmp_path / "mixed")
    shutil.copytree(work / "faces" / "over", mixed / "over" / "old")
    evaluation = evaluate_sinter(trained.out, mixed)
    assert len(evaluation.truth) == 40
    assert "they are left out" in evaluation.summary()


def test_evaluate_warns_when_the_model_is_of_no_use_on_the_frames(work, trained):
    assert "Not measurably better" not in evaluate_sinter(trained.out, work / "new").summary()
    summary = evaluate_sinter(trained.out, work / "new", face=BENEATH_THE_FACE).summary()
    assert "Not measurably better than always answering normal" in summary
    assert "100% of the frames are unlike" in summary


def test_evaluate_names_another_class_camera_or_unit(work, trained, tmp_path):
    faces = shutil.copytree(work / "new", tmp_path / "faces")
    path = find_frames((faces / "over").rename(faces / "burnt"))[0]
    write_frame(replace(read_frame(path), camera=replace(CAMERA, emissivity=0.5)), path)
    summary = evaluate_sinter(trained.out, faces).summary()
    assert "always wrong: burnt" in summary
    assert "emissivity was 0.92, is 0.50 in 1" in summary
    with pytest.raises(InputError, match=r"1\.png is in colour.*degrees"):
        evaluate_sinter(trained.out, picture_folder(tmp_path / "colour", ["over/1.png"]))
