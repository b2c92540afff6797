"""Train on real or simulated data, then run the daemon on what was held out."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from sinterwatch.frames.files import FRAME_SUFFIX, write_frame
from sinterwatch.simulator.converter import write_heats
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from tests.support.daemon import sinterwatch
from tests.support.plant import EVENTS, HEATS, RESULTS, STATE, STATUS


@dataclass
class Trained:
    sinter: Path
    bof: Path
    held_out: list[tuple[Path, str]]  # each frame with its true class
    heats: Path
    normal: str
    min_accuracy: float
    simulated: bool


def real(request, folder):
    data, held_out = request.getfixturevalue("data_dir"), []
    for class_folder in sorted((data / "images" / "motor").iterdir()):
        frames = sorted(class_folder.iterdir())
        first_held_out = len(frames) * 7 // 10
        (folder / "train" / class_folder.name).mkdir(parents=True)
        for frame in frames[:first_held_out]:
            shutil.copyfile(frame, folder / "train" / class_folder.name / frame.name)
        held_out += [(frame, class_folder.name) for frame in frames[first_held_out:]]
    sinterwatch("train", "sinter", folder / "train", "--out", folder / "sinter")

    header, *rows = (data / "heats" / "evraz.csv").read_text("utf-8").splitlines(keepends=True)
    (folder / "early.csv").write_text("".join([header, *rows[:1237]]), "utf-8")
    (folder / "late.csv").write_text("".join([header, *rows[1237:1337]]), "utf-8")
    columns = [
        "--id",
        "heat_id",
        "--actual",
        "end_temp",
        "--target",
        "target_temp",
        "--ignore",
        "end_carbon",
    ]
    sinterwatch("train", "bof", folder / "early.csv", "--out", folder / "bof", *columns)
    bundles = (folder / "sinter", folder / "bof")
    return Trained(*bundles, held_out, folder / "late.csv", "Noload", 0.97, simulated=False)


def simulated(request, folder):
    held_out = []
    faces = labelled_faces(90, 2, Options.of("sim://?size=320x240"))
    for number, (frame, state, _episode) in enumerate(faces):
        held_out.append((folder / f"{number}{FRAME_SUFFIX}", state))
        write_frame(frame, held_out[-1][0])
    write_heats(folder / "late.csv", 100, 2)
    bundles = map(request.getfixturevalue, ("sim_sinter_bundle", "sim_bof_bundle"))
    return Trained(*bundles, held_out, folder / "late.csv", "normal", 0.75, simulated=True)


def lay_out_replay(trained, folder):
    """The abnormal frames, a broken file, and then enough normal ones to clear any alarm."""
    abnormal = sorted(each for each in trained.held_out if each[1] != trained.normal)
    normal = [each for each in trained.held_out if each[1] == trained.normal]
    folder.mkdir()
    truth = {}
    for number, (frame, state) in enumerate([*abnormal, *normal, *normal]):
        copy = shutil.copyfile(frame, folder / f"frame{number}{frame.suffix}")
        if number < len(trained.held_out):
            truth[str(copy)] = state
    (folder / "frame3-cut-short.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    return truth


def without(names, message):
    return {name: value for name, value in message.items() if name not in names}


@pytest.mark.parametrize("train", [real, simulated])
def test_a_subscriber_hears_what_classify_prints(train, request, tmp_path, broker, start_daemon):
    trained = train(request, tmp_path)
    replay = tmp_path / "replay"
    truth = lay_out_replay(trained, replay)
    printed = sinterwatch(
        "classify", trained.sinter, replay, "--json", "--normal", trained.normal, status=2
    )
    verdicts = [json.loads(line) for line in printed.stdout.splitlines()]
    assert "frame3-cut-short.png" in printed.stderr
    printed = sinterwatch("classify", trained.bof, trained.heats, "--json")
    answers = [json.loads(line) for line in printed.stdout.splitlines()]

    listener = broker.subscriber()
    daemon = start_daemon(f"""
        allow_simulated = {json.dumps(trained.simulated)}
        [cameras.strand1]
        source = "{replay}"
        model = "{trained.sinter}"
        fps = 0
        normal = "{trained.normal}"
        [bof]
        model = "{trained.bof}"
    """)
    listener.wait_for(STATUS, state="online")
    with trained.heats.open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            broker.publish(HEATS, without({"end_temp", "end_carbon"}, row))
    heard = listener.wait_for(STATE, lambda verdict: verdict["frame"], count=len(verdicts))
    scored = [answer for answer in answers if "labels" in answer]
    results = listener.wait_for(RESULTS, count=len(scored))

    envelope = {"id", "instance", "origin", "time", "valid_until", "camera"}
    assert [without(envelope, each) for each in heard] == [without(envelope, v) for v in verdicts]
    assert len(answers) == 100 and len(scored) > 90
    for result, answer in zip(results, scored, strict=True):
        for name in ("probabilities", "expected_error_celsius"):
            assert result.pop(name) == pytest.approx(answer.pop(name), abs=1e-3)
        assert without(envelope, result) == without(envelope, answer)
    right = [each["state"] == truth[each["frame"]] for each in heard if each["frame"] in truth]
    assert sum(right) / len(truth) >= trained.min_accuracy

    raised = listener.wait_for(EVENTS, lambda e: "verdict" in e["evidence"], event="raised")[0]
    topic = f"sinterwatch/alarms/{raised['alarm']}"
    listener.wait_for(topic, active=False)
    assert listener.bodies(topic)[0]["active"]

    for state in {each["state"] for each in heard}:
        counted = daemon.metric("sinterwatch_verdicts_total", camera="strand1", state=state)
        assert counted == sum(each["state"] == state for each in heard)
    assert daemon.metric("sinterwatch_heats_total", outcome="scored") == len(scored)
    assert "frame3-cut-short.png" in daemon.log

    assert daemon.stop() == 0
    retained = broker.retained()
    assert (retained[STATE]["state"], retained[STATE]["quality"]) == ("unknown", "stopped")
    assert retained[STATUS]["state"] == "offline"
