"""From simulated faces, through a trained model, to the alarm."""

import dataclasses

import numpy as np
import pytest

from sinterwatch.simulator.options import Options
from sinterwatch.sinter.layer_limits import face_with_margins
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from sinterwatch.training.sinter.dataset import read_dataset
from sinterwatch.training.sinter.layer_limits import learn_layer_limits
from tests.support.burns import CASES, Case, raised_by
from tests.support.faces import picture_folder, simulated_folder


@pytest.fixture(scope="module")
def recogniser(sim_sinter_bundle):
    return Recogniser.load(sim_sinter_bundle)


def frames_of(case, more=""):
    return case.frames(Options.of(f"sim://?size=256x192&seed=5&{case.query}&{more}"))


@pytest.mark.parametrize("name", CASES)
def test_a_bad_burn_raises_the_high_alarm_and_a_camera_problem_does_not(recogniser, name):
    case = CASES[name]
    raised = raised_by(recogniser, frames_of(case), case.health)
    if case.state:
        assert list(raised) == ["abnormal"]
        pallet, alarm = raised["abnormal"]
        assert (alarm.priority, alarm.evidence["state"]) == ("high", case.state) and pallet <= 6
    else:
        assert raised.keys() <= {"unfamiliar"}
        assert raised or not case.moved


def test_a_dirty_window_does_not_make_a_normal_strand_read_as_over_sintered(recogniser):
    builder = VerdictBuilder(
        "test", "simulated", WatchSettings(face=recogniser.face), recogniser, 1
    )
    verdicts = [builder.verdict(each) for each in frames_of(CASES["normal, fouling not yet found"])]
    assert "over" in {verdict.likeliest for verdict in verdicts}
    assert [verdict.state for verdict in verdicts].count("over") <= 1


def test_a_dead_lane_alarms_while_the_state_alternates(recogniser):
    frames = frames_of(Case("states=normal:4,under:4&faults=lane:0", "under"))
    assert raised_by(recogniser, frames)["uneven"][0] <= 7


def test_a_bundle_without_limits_still_alarms_on_a_very_thick_layer(sim_sinter_bundle):
    released = Recogniser.load(sim_sinter_bundle)
    released.manifest = released.manifest.model_copy(update={"layer_limits": None})
    _, alarm = raised_by(released, frames_of(CASES["far under"]))["abnormal"]
    assert "reduce the strand speed" in alarm.response


def test_a_clipped_peak_does_not_raise_the_front(recogniser):
    limits = recogniser.manifest.layer_limits
    view = face_with_margins(frames_of(Case("states=normal", None))[0], recogniser.face)
    true = limits.measure(view, saturated=False).front.height
    clipped = np.minimum(view, 650)
    assert limits.measure(clipped, saturated=True).front.height == pytest.approx(true, abs=0.025)
    assert limits.measure(clipped, saturated=False).front.height > true + 0.025
    assert limits.measure(np.minimum(view, 300), saturated=True).front is None


@pytest.mark.parametrize("unit", ["counts", "colour"])
def test_the_front_needs_no_degrees(recogniser, tmp_path, unit):
    face = recogniser.face
    folder = simulated_folder(tmp_path, 40, options=f"unit={unit}")
    limits = learn_layer_limits(read_dataset(folder, face), face)
    assert sorted(limits.fronts, key=limits.fronts.get) == ["over", "normal", "under"]
    frames = frames_of(CASES["under, fouled window"], f"unit={unit}")
    fronts = [
        limits.measure(face_with_margins(each, face), saturated=False).front for each in frames
    ]
    assert (
        sum(bool(front and front.dim and front.deviations["normal"] > 2) for front in fronts) >= 8
    )

    blank = dataclasses.replace(frames[0], pixels=np.zeros_like(frames[0].pixels))
    assert limits.measure(face_with_margins(blank, face), saturated=False).front is None


def test_pictures_that_show_no_face_give_no_limits(tmp_path):
    face = FaceSettings(corners=((0.1, 0.4), (0.9, 0.4), (0.9, 0.6), (0.1, 0.6)))
    names = [f"{label}/{number}.png" for label in "ab" for number in range(20)]
    folder = picture_folder(tmp_path, names, (160, 120))
    assert learn_layer_limits(read_dataset(folder, face), face) is None
