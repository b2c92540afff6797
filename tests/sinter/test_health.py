from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.frames.frame import CameraInfo, FollowedFile
from sinterwatch.messages.sinter import NE107
from sinterwatch.simulator.faces import labelled_faces
from sinterwatch.simulator.source import film
from sinterwatch.sinter.fouling import FoulingMonitor
from sinterwatch.sinter.health import HealthState
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.thumbnail import Thumbnail
from tests.support.h264 import as_h264
from tests.support.strand import aimed, changed, picture, site, watch

SHORT_LIMIT = WatchSettings(health={"no_discharge_seconds": 40})


def folder_selector():
    return FrameSelector(WatchSettings(), every_frame=True, replay_folder=True)


@pytest.mark.parametrize(
    ("query", "condition", "raised_by", "cleared_by"),
    [
        ("faults=frozen:38-75", "frozen", 45, 76),
        ("faults=frozen:38-75&unit=colour", "frozen", 45, 76),
        ("faults=covered:38-75", "obscured", 59, 76),
        ("faults=covered:0-75&unit=counts", "obscured", 21, 76),
        ("faults=saturated:20-75", "saturated", 31, 95),
        ("faults=saturated:20-75&unit=counts", "saturated", 31, 95),
        ("faults=stop:38-90", "no_discharge", 72, 110),
    ],
)
def test_a_fault_is_named_and_clears_unaided(query, condition, raised_by, cleared_by):
    watched = watch(site(f"pallets=5&states=normal&{query}"), SHORT_LIMIT)
    _, (raised, fault), (cleared, recovered) = watched.conditions
    assert (fault, recovered) == (condition, "ok")
    assert raised <= raised_by < 75 <= cleared <= cleared_by
    assert watched.outcomes()[-1] == "clear"
    assert watched.keys[-1].health.status == NE107.NORMAL


@pytest.mark.parametrize(
    "fault", ["frozen:30-55", "covered:30-55", "covered:38-42", "silent:30-55"]
)
def test_the_return_of_the_picture_is_no_discharge(fault):
    assert watch(site(f"pallets=3&faults={fault}")).strays() == []


def test_a_picture_that_freezes_ahead_of_the_codec_is_frozen():
    options = site("pallets=3&unit=colour&faults=frozen:15-40")
    watched = watch(options, frames=as_h264(options, key_frame_seconds=2))
    _, (raised, fault), (cleared, _) = watched.conditions
    assert (fault, raised < 30, 40 <= cleared < 42) == ("frozen", True, True)


def test_one_garbled_frame_does_not_blind_it():
    options = site("pallets=3&unit=counts&contrast=0.05&noise=0.1")
    garbage = np.zeros((120, 160), np.uint16)
    garbage[:, 80:] = 60_000
    frames = changed(film(options), lambda pixels, clock: garbage if clock == 12 else pixels)
    watched = watch(options, frames=frames)
    assert (watched.faults(), watched.outcomes()[-1]) == ([], "clear")


def test_steam_that_leaves_a_faint_picture_is_obscuring():
    options = site("pallets=4&states=normal&noise=0.05")
    frames = changed(film(options), lambda p, clock: p // 50 + 2000 if 38 < clock < 70 else p)
    assert watch(options, frames=frames).faults() == ["obscured"]


def test_shutter_pauses_thick_dust_and_cold_faces_are_no_faults():
    options = site("pallets=14&period=14&fps=3&shutter=15&dust=0.9&states=under:6,over:8")
    assert watch(options).faults() == []


@pytest.mark.parametrize("faults", ["stop:38-130", "stop:38-130,frozen:40-130"])
def test_an_announced_stop_is_no_fault(faults):
    """Video of a strand at rest may not change at all."""
    options = site(f"pallets=3&unit=colour&faults={faults}")
    watched = watch(options, SHORT_LIMIT, stopped=lambda clock: 38 < clock < 130)
    assert watched.faults() == []
    assert watched.outcomes() == ["clear"] * 3


def test_a_stop_hides_no_frozen_radiometric_camera():
    watched = watch(site("pallets=1&faults=frozen:10"), stopped=lambda clock: True)
    assert watched.faults() == ["frozen"]


@pytest.mark.parametrize("unit", ["celsius", "colour"])
@pytest.mark.parametrize("covered", ["0", "38"])
def test_a_stop_hides_no_covered_camera(unit, covered):
    options = site(f"pallets=4&fps=3&unit={unit}&faults=covered:{covered}")
    assert watch(options, stopped=lambda clock: True).faults() == ["obscured"]


@pytest.mark.parametrize("unit", ["celsius", "colour"])
def test_a_stopped_strand_may_cool_until_nothing_is_seen(unit):
    first, random = next(film(site(f"unit={unit}"))), np.random.default_rng(0)

    def cooled(clock):
        noise = random.normal(50, 2, first.pixels.shape) if unit == "celsius" else 0
        pixels = (first.pixels * np.exp(-clock / 30) + noise).astype(first.pixels.dtype)
        return replace(first, pixels=pixels, clock=clock)

    selector, faces = restarted(), []
    for clock in range(500):
        if clock == 450:
            selector = restarted(selector, faces)
        selector.strand_stopped = True
        assert selector.see(cooled(clock)).health.condition == "ok", clock


def restarted(before=None, faces=None, settings=SHORT_LIMIT, stills=False):
    """A new selector, with all that the journal holds of the one before."""
    selector = FrameSelector(settings, every_frame=True, replay_folder=stills)
    if before:
        faces += before.monitor.take_new_faces()
        selector.monitor.restore(before.monitor.state, faces)
    return selector


@pytest.mark.parametrize(
    ("query", "condition"),
    [
        ("faults=frozen:38-90", "frozen"),
        ("faults=frozen:38-90&unit=colour", "frozen"),
        ("faults=covered:38-90", "obscured"),
        ("faults=saturated:20-90", "saturated"),
        ("faults=stop:25-90", "no_discharge"),
    ],
)
def test_a_restart_clears_no_fault_that_still_stands(query, condition):
    selector, conditions = restarted(), []
    for frame in film(site(f"pallets=6&fps=3&states=normal&{query}")):
        if frame.clock == 75:
            selector = restarted(selector, [])
        conditions.append(selector.see(frame).health.condition)
    assert [each for each, _ in groupby(conditions)] == ["ok", condition, "ok"]
    assert conditions[3 * 74] == conditions[3 * 89] == condition


def still(frame, pixels):
    return replace(frame, pixels=pixels, followed=FollowedFile(0, frame.time, is_old=False))


@pytest.mark.parametrize(
    ("spoil", "condition", "files"),
    [
        (lambda pixels, first: first, "frozen", 3),
        (
            lambda pixels, first: np.random.default_rng(pixels[50]).permuted(first),
            "obscured",
            3,
        ),
        (lambda pixels, first: pixels // 3, "fouling", 6),
    ],
)
def test_a_followed_folders_stills_are_checked_through_restarts(spoil, condition, files):
    faces = [face.frame for face in labelled_faces(4, 2, site(""))] * 6
    selector, remembered = restarted(stills=True), []
    for frame in faces:
        assert selector.see(still(frame, frame.pixels)).health.condition == "ok"
    selector, conditions = restarted(selector, remembered, stills=True), []
    for number, frame in enumerate(faces[:12]):
        if number >= files:
            selector = restarted(selector, remembered, stills=True)
        spoiled = still(frame, spoil(frame.pixels, faces[0].pixels))
        conditions.append(selector.see(spoiled).health.condition)
    assert conditions == ["ok"] * (files - 1) + [condition] * (13 - files)
    assert [selector.see(still(f, f.pixels)) for f in faces[1:3]][-1].health.condition == "ok"


def test_a_still_ends_a_no_discharge_from_when_its_folder_was_gated():
    selector = folder_selector()
    selector.monitor.restore(HealthState("no_discharge"), [])
    frame = next(iter(labelled_faces(1, 2, site("")))).frame
    assert selector.see(still(frame, frame.pixels)).health.condition == "ok"


def test_a_fouling_window_needs_maintenance_until_it_is_wiped():
    watched = watch(site("pallets=34&period=12&fps=2&states=normal&faults=fouling:170-370"))
    assert [condition for _, condition in watched.conditions] == ["ok", "fouling", "ok"]
    statuses = {key.health.status for key in watched.keys}
    assert statuses == {NE107.NORMAL, NE107.MAINTENANCE_REQUIRED}


@pytest.mark.parametrize("has_corners", [True, False])
def test_a_strand_that_goes_cold_for_long_is_not_fouling(has_corners):
    options = site("")
    face = (aimed(options) if has_corners else WatchSettings()).face
    thumbnails = [
        Thumbnail.of(labelled.frame, face) for labelled in labelled_faces(300, 4, options)
    ]
    fouling = FoulingMonitor(WatchSettings().health.fouling_share)
    for thumbnail in sorted(thumbnails, key=lambda thumbnail: -thumbnail.contrast):
        fouling.see(thumbnail)
        assert not fouling.fouled


def test_a_folder_has_no_frozen_or_discharge_check():
    selector, frame = folder_selector(), next(film(site("")))
    for clock in range(300):
        assert selector.see(replace(frame, clock=clock)).health.condition == "ok"


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        (lambda f: f, "ok"),
        (lambda f: replace(f, camera=CameraInfo(range_celsius=(0, 600))), "saturated"),
        (lambda f: picture(np.minimum(f.in_unit(f.pixels), 650)), "saturated"),
        (lambda f: picture(np.minimum(f.pixels, 16383), "counts"), "saturated"),
        (lambda f: picture(np.full((9, 9), 65535, np.uint16), "counts"), "saturated"),
        (lambda f: picture(np.where(f.pixels > 13000, 900.0, 100.0)), "ok"),  # drawn, not clipped
    ],
)
def test_a_stored_frame_is_checked_for_saturation(change, condition):
    face = next(f for f in labelled_faces(5, 0, site("")) if f.state == "under")
    assert folder_selector().see(change(face.frame)).health.condition == condition


def test_real_pictures_of_other_things_raise_no_fault(data_dir):
    paths = find_frames(data_dir / "images")[::20] + find_frames(data_dir / "radiometric/irb")
    paths += [data_dir / "radiometric/counts16.tiff", data_dir / "radiometric/smartview/Main.txt"]
    selector = folder_selector()
    assert len(paths) > 50
    assert {selector.see(read_frame(path)).health.condition for path in paths} == {"ok"}
