"""Recognition of later frames, once the plant has drifted."""

import numpy as np
import pytest

from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.preprocess import InputSpec, prepare
from sinterwatch.training.sinter.drift import CameraDrift
from sinterwatch.training.sinter.evaluate import evaluate_sinter
from sinterwatch.training.sinter.evaluation import RULE
from sinterwatch.training.sinter.splits import Rows
from sinterwatch.training.sinter.train import train_sinter
from tests.support.drifted_tail import TAIL, drifted_stills, stills, strict_macro_f1


@pytest.mark.skipif(not TAIL.exists(), reason="the second simulator is absent")
def test_mild_drift_stays_familiar_and_recognised(tmp_path):
    faces, face = stills(tmp_path / "first", 21, "--pallets 90")
    bundle = train_sinter(faces, tmp_path / "bundle", face=face).out
    evaluation = evaluate_sinter(bundle, drifted_stills(tmp_path / "later", 21, pallets=60))
    assert evaluation.unfamiliar_share <= 0.05
    assert strict_macro_f1(evaluation) >= max(0.9, evaluation.baseline_macro_f1[RULE])


def test_a_drift_dims_the_face_or_moves_its_layer():
    frame = next(labelled_faces(1, 0, Options.of("sim://?size=256x192"))).frame
    spec = InputSpec(unit="celsius", size=(64, 64), span=(0, 1200))
    plain = prepare(frame, DEFAULT_FACE, spec)
    dimmed, aimed_lower = (
        drift.network_inputs(frame, DEFAULT_FACE, spec)["picture"]
        for drift in (CameraDrift(0.9, (0, 0), 0), CameraDrift(1, (0, 0.015), 0))
    )
    assert dimmed == pytest.approx(0.9 * plain)
    assert aimed_lower.mean(axis=3).argmax() < plain.mean(axis=3).argmax()


def test_a_copy_stays_with_its_frame_and_does_not_count_as_one():
    frames = np.array([0, 1, 2, 3, 4, 5, 0, 1, 5])
    truth, groups = np.array([[0, 0, 1, 1, 1, 1], [0, 0, 1, 2, 2, 3]])[:, frames]
    rows = Rows(frames, frames, truth, groups, frames).for_fitting(np.arange(5))
    assert rows.frames.tolist() == [0, 1, 2, 3, 4, 0, 1]
    assert rows.groups[0] != rows.groups[1] and (rows.groups[-2:] == rows.groups[:2]).all()
    assert rows.class_shares.tolist() == [0.4, 0.6]
