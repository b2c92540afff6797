import numpy as np
import pytest

from sinterwatch.messages.envelope import utc_now
from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.settings import WHOLE_PICTURE, FaceSettings
from sinterwatch.sinter.tracking import locate_face
from tests.support.strand import aimed, picture, site

MIDDLE = FaceSettings(corners=[[0.1, 0.4], [0.9, 0.4], [0.9, 0.6], [0.1, 0.6]])


@pytest.mark.parametrize("unit", ["celsius", "counts", "colour"])
def test_a_face_that_has_crept_on_is_followed(unit):
    options = site(f"pallets=9&size=256x192&period=40&elevation=25&dust=0&unit={unit}")
    scene, usual = Scene(options), aimed(options).face
    found, true = [], []
    for discharge in list(discharges(options))[1:]:
        clock = discharge.start + 9
        face = locate_face(scene.frame(discharge, clock, utc_now()), usual)
        found.append(np.array(face.corners)[2:, 1].mean())
        true.append(discharge.corners(clock)[2:, 1].mean())
    top, grate = np.array(usual.corners)[:, 1].reshape(2, 2).mean(axis=1)
    assert np.mean(np.abs(np.subtract(true, grate))) > 0.1 * (grate - top)
    assert np.mean(np.abs(np.subtract(true, found))) < 0.03 * (grate - top)


def test_a_lifted_layer_is_not_taken_for_a_moved_face():
    pixels = np.full((400, 200), 80, np.float32)
    pixels[160:240] = 200 + 800 * np.exp(-(((np.arange(80)[:, None] - 30) / 12) ** 2))
    assert locate_face(picture(pixels), MIDDLE) == MIDDLE


@pytest.mark.parametrize("value", [0, 500, np.nan])
def test_a_blank_picture_leaves_the_corners(value):
    assert locate_face(picture(np.full((90, 120), value, np.float32)), MIDDLE) == MIDDLE


@pytest.mark.parametrize("face", [FaceSettings(), FaceSettings(corners=WHOLE_PICTURE)])
def test_a_face_that_fills_the_picture_stays(face):
    pixels = np.full((96, 360), 200, np.float32)
    pixels[60:80] = 900
    assert locate_face(picture(pixels), face) == face
