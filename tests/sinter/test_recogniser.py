"""Preprocessing and recognition, with a bundle that was really trained."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sinterwatch.bundle.store import read_bundle, write_bundle
from sinterwatch.errors import InputError
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.manifest import KNOWN_ANSWERS, SinterManifest, frame_digest
from sinterwatch.sinter.preprocess import InputSpec, prepare
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings, WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from tests.support import spoiled_frames


@pytest.fixture(scope="module")
def recogniser(sim_sinter_bundle):
    return Recogniser.load(sim_sinter_bundle)


@pytest.fixture(scope="module")
def faces():
    return list(labelled_faces(100, seed=5))


@pytest.fixture(scope="module")
def frame(faces):
    return faces[0].frame


def in_degrees(frame):
    return replace(frame, pixels=frame.in_unit(frame.pixels), calibration=None)


def test_one_span_serves_every_frame(frame):
    spec = InputSpec(unit="celsius", size=(32, 32), span=(200, 1000))
    for celsius, level in [(-40, 0), (400, 0.25), (600, 0.5), (2000, 1), (np.nan, 0)]:
        flat = replace(frame, pixels=np.full((90, 120), celsius, np.float32), calibration=None)
        picture = prepare(flat, FaceSettings(), spec)
        assert (picture.shape, picture.dtype) == ((1, 1, 32, 32), np.float32)
        assert picture == pytest.approx(level, abs=1e-5)


def test_new_faces_are_recognised_and_familiar_on_any_thread(recogniser, faces):
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(recogniser.recognise, [face.frame for face in faces]))
    assert seen[:10] == [recogniser.recognise(face.frame) for face in faces[:10]]
    right = [each.likeliest == face.state for each, face in zip(seen, faces, strict=True)]
    assert 0.8 < np.mean(right) < 1
    assert sum(not each.familiar for each in seen) <= 2
    assert sum(seen[0].probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("spoil", "least"), [("blank", 20), ("covered", 20), ("upside_down", 19), ("moved", 19)]
)
def test_a_spoiled_frame_is_unfamiliar_and_its_state_unknown(recogniser, faces, spoil, least):
    judge = VerdictBuilder(
        "test", "replay", WatchSettings(face=DEFAULT_FACE), recogniser, valid_seconds=10
    )
    rng, spoil = np.random.default_rng(0), getattr(spoiled_frames, spoil)
    verdicts = [judge.verdict(spoil(face.frame, rng)) for face in faces[::5]]
    assert sum((v.quality, v.state) == ("unfamiliar", "unknown") for v in verdicts) >= least


def test_counts_or_degrees_and_another_pixel_size_give_the_same(recogniser, frame):
    expected = recogniser.recognise(frame).probabilities
    smaller = cv2.resize(frame.pixels, (640, 480), interpolation=cv2.INTER_AREA)
    for same in (in_degrees(frame), replace(frame, pixels=smaller)):
        seen = recogniser.recognise(same)
        assert seen.familiar and seen.probabilities == pytest.approx(expected, abs=0.05)


def test_a_camera_that_was_aimed_again_needs_only_new_corners(recogniser, frame):
    wider = replace(frame, pixels=np.pad(frame.pixels, [(256, 0), (0, 1024)], "edge"))
    face = FaceSettings(corners=[(x / 2, 0.25 + 0.75 * y) for x, y in DEFAULT_FACE.corners])
    assert not recogniser.recognise(wider).familiar
    expected, seen = recogniser.recognise(frame), recogniser.recognise(wider, face)
    assert seen.familiar and seen.probabilities == pytest.approx(expected.probabilities, abs=1e-3)


def test_another_unit_is_refused_by_name(recogniser, frame):
    counts = replace(frame, unit="counts", calibration=None, path="raw.tiff")
    with pytest.raises(InputError, match=r"raw\.tiff is in uncalibrated counts.* degrees"):
        recogniser.recognise(counts)


@pytest.mark.parametrize("answer", ["picture", "probabilities"])
def test_loading_replays_the_known_answers(sim_sinter_bundle, tmp_path, answer):
    manifest, files = read_bundle(sim_sinter_bundle, SinterManifest)
    known, file = dict(np.load(io.BytesIO(files[KNOWN_ANSWERS]))), io.BytesIO()
    np.savez(file, **known | {answer: 1 - known[answer]})
    write_bundle(tmp_path / "bundle", manifest, files | {KNOWN_ANSWERS: file.getvalue()})
    with pytest.raises(InputError, match="does not give its known answers"):
        Recogniser.load(tmp_path / "bundle")


def test_a_digest_follows_the_content_alone(recogniser, frame):
    assert frame_digest(frame) == frame_digest(replace(frame, path="copy.frame"))
    recalibrated = replace(frame, calibration=replace(frame.calibration, offset=0))
    assert frame_digest(frame) != frame_digest(recalibrated)
    assert frame_digest(frame) not in recogniser.trained_on
    assert frame_digest(next(labelled_faces(150, seed=1)).frame) in recogniser.trained_on
