"""The ground truth comes from geometry alone, so the rendered pictures are held against it."""

import cv2
import numpy as np
import pytest

from sinterwatch.simulator import textures
from sinterwatch.simulator.cake import AMBIENT, COLUMNS, ROWS
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.face import strip_to_picture
from tests.support.sites import random_site

ELEVATIONS = pytest.mark.parametrize("elevation", [0, 15, 30])


def strand(query):
    options = Options.of(f"sim://?size=320x240&states=under&{query}")
    return Scene(options), list(discharges(options))[1:]


def celsius(scene, discharge, clock):
    frame = scene.frame(discharge, clock, None)
    return frame.in_unit(frame.pixels)


def seen_face(scene, discharge, clock):
    """What the picture shows between the true corners, in °C."""
    warp = strip_to_picture(discharge.corners(clock) * discharge.options.size, (COLUMNS, ROWS))
    picture, flags = celsius(scene, discharge, clock), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, warp, (COLUMNS, ROWS), flags=flags)


@ELEVATIONS
def test_the_ideal_frame_shows_the_true_layer_between_the_true_corners(elevation):
    scene, truth = strand(f"elevation={elevation}&pallets=6&doubles=0&shake=0.01")
    for discharge in truth:
        face = seen_face(scene, discharge, discharge.ideal + 0.3)
        true = textures.face(discharge.pallet.cake, elevation)
        assert np.mean(face >= 600) == pytest.approx(discharge.thickness, abs=0.025)
        assert np.corrcoef(face.ravel(), true.ravel())[0, 1] > 0.97


@ELEVATIONS
def test_the_hidden_share_is_that_of_the_picture(elevation):
    scene, truth = strand(f"elevation={elevation}&pallets=4&doubles=1&dust=0&period=40")
    for discharge in truth:
        true = AMBIENT + textures.face(discharge.pallet.cake, elevation)
        for clock in discharge.start + np.array([0, 0.4, 1.5]):
            wrong = np.abs(seen_face(scene, discharge, clock) / true - 1) > 0.25
            # Some of a slab is by chance as hot as the face behind it.
            assert discharge.hidden(clock) - 0.2 < wrong.mean() < discharge.hidden(clock) + 0.08
        assert discharge.hidden(discharge.start) > 0.2
        assert discharge.hidden(discharge.gone - 0.01) == 0


def test_clarity_is_the_share_of_the_contrast_that_the_picture_keeps():
    scene, truth = strand("pallets=3&doubles=0&corners=.2,.3,.8,.3,.8,.5,.2,.5")
    for discharge in truth:
        true = textures.face(discharge.pallet.cake, 12)
        for clock in discharge.gone + np.array([0, 3.5, 5, 14]):
            slope = np.polyfit(true.ravel(), seen_face(scene, discharge, clock).ravel(), 1)[0]
            assert slope == pytest.approx(discharge.clarity(clock), abs=0.1)


def test_the_face_creeps_down_and_grows_from_its_usual_place():
    _, truth = strand("pallets=40&doubles=0")
    fresh = np.array([discharge.corners(discharge.start) for discharge in truth])
    old = np.array([each.corners(each.following.turn_start) for each in truth])
    assert fresh.mean(axis=0) == pytest.approx(np.array(Options().corners), abs=0.003)
    assert 0.002 < fresh[:, 0, 1].std() < 0.02
    assert (old[..., 1] > fresh[..., 1] + 0.04).all()
    assert (np.ptp(old[..., 0], axis=1) > 1.05 * np.ptp(fresh[..., 0], axis=1)).all()


@ELEVATIONS
def test_a_glowing_crack_opens_as_the_pallet_turns(elevation):
    scene, (before, discharge) = strand(f"elevation={elevation}&pallets=2&turn=12")
    clocks = np.linspace(discharge.turn_start - 1, discharge.start - 2, 4)
    hidden = [discharge.hidden(clock) for clock in clocks]
    assert hidden[0] > 0.97 and hidden == sorted(hidden, reverse=True) and hidden[-1] < 0.92

    def at_the_top_edge(clock):
        x, y = np.round(discharge.corners(clock)[:2].mean(axis=0) * (320, 240)).astype(int)
        return celsius(scene, before, clock)[y : y + 5, x - 10 : x + 10].mean()

    assert at_the_top_edge(clocks[0]) < 130 and at_the_top_edge(clocks[2]) > 200


def test_early_dust_puts_the_ideal_frame_after_it():
    for query, least, most in (("dust_delay=3.5", 0, 3.5), ("dust_delay=0", 3.5, 15)):
        _, truth = strand(f"pallets=15&doubles=0&elevation=0&dust=0.9&{query}")
        assert least < np.median([each.ideal - each.start for each in truth]) < most


def test_frames_between_two_drawn_pictures_match_those_drawn_exactly():
    (blending, (discharge,)), (exact, _) = (strand(f"pallets=1&fps={fps}") for fps in (30, 1))
    for clock in np.linspace(discharge.start, discharge.end - 0.01, 23):
        difference = celsius(blending, discharge, clock) - celsius(exact, discharge, clock)
        assert np.abs(difference).mean() < 2


@pytest.mark.parametrize("seed", range(8))
def test_every_face_of_a_random_site_is_clear_at_some_time(seed):
    for discharge in discharges(random_site(seed, "pallets=5")):
        assert discharge.is_clear(discharge.ideal)
        assert all(map(discharge.is_clear, discharge.clear_times[::10]))
        assert not discharge.is_clear(discharge.start)
        assert not discharge.is_clear(discharge.end - 1)
