import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinterwatch.simulator.source import film
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import WatchSettings
from tests.support.h264 import as_h264
from tests.support.strand import aimed, changed, picture, site, true_pallets, watch


def key_frame_lookout(watch_settings=None):
    return FrameSelector(watch_settings or WatchSettings(), every_frame=False, replay_folder=False)


def assert_all_found(watched, pallets):
    assert watched.found_once() == [True] * pallets
    assert watched.clear() == [True] * pallets
    assert watched.faults() == []


@pytest.mark.parametrize("has_corners", [True, False])
@pytest.mark.parametrize(
    ("query", "pallets"),
    [
        ("states=under,over,normal,over", 5),  # a dull face after a hot one
        ("unit=colour&states=over,under&fps=9", 3),
        ("unit=counts&contrast=0.1&noise=2&states=under,over", 4),
        ("fps=30&period=14", 2),
        ("doubles=1&dust=0.9&shake=0.001&fps=6", 4),
        ("period=60&shutter=25&seed=3", 3),
    ],
)
def test_each_discharge_gives_one_clear_key_frame(query, pallets, has_corners):
    options = site(f"pallets={pallets}&{query}")
    assert_all_found(watch(options, None if has_corners else WatchSettings()), pallets)


def test_compressed_video_is_enough():
    options = site("pallets=4&unit=colour&size=256x192&fps=6&states=under,over,normal,over")
    assert_all_found(watch(options, frames=as_h264(options)), 4)


def test_video_that_stands_still_before_each_fall_is_not_frozen():
    options = site("pallets=3&unit=colour&fps=6&doubles=0")
    frames = list(film(options))
    for (fall,) in true_pallets(options)[2:]:
        quiet = [n for n, frame in enumerate(frames) if fall.start - 5 < frame.clock < fall.start]
        for n in quiet:
            frames[n] = replace(frames[n], pixels=frames[quiet[0]].pixels)
    assert_all_found(watch(options, frames=frames), 3)


def test_faces_without_grain_are_found_by_their_heat():
    rng = np.random.default_rng(0)
    face = 150 + 800 * np.exp(-(((np.linspace(0, 1, 60)[:, None] - 0.8) / 0.12) ** 2))
    lookout, ages = key_frame_lookout(), []
    for clock in np.arange(0, 84, 0.25):
        age = (clock - 5) % 20
        pixels = face * np.exp(-age / 40) * (0.4 if 2 < age < 9 else 1) + rng.normal(
            0, 2, (60, 160)
        )
        if sighting := lookout.see(picture(pixels, clock=clock)):
            ages.append((sighting.frame.clock - 5) % 20)
    assert len(ages) == 4
    assert max(ages) < 2


def test_a_fall_behind_a_shutter_pause_is_still_in_time():
    options = site("pallets=1&fps=9&doubles=0&faults=frozen:5.5-7.2")
    assert watch(options).found_once() == [True]


@pytest.mark.parametrize("reconnects", [False, True])
def test_a_start_in_the_dust_invents_no_discharge(reconnects):
    options = site("pallets=3&dust=0.9&doubles=0&seed=11")
    frames = list(film(options))
    earlier = key_frame_lookout(aimed(options))
    for frame in frames[:80] if reconnects else []:
        earlier.see(frame)
    fall, next_fall = (falls[0] for falls in true_pallets(options)[2:4])
    for start in np.arange(fall.clear_from, next_fall.start - 5, 1):
        lookout = pickle.loads(pickle.dumps(earlier))  # as capture hands it to its next process
        seen = [
            lookout.see(frame) for frame in frames if start <= frame.clock < next_fall.start + 5
        ]
        (sighting,) = filter(None, seen)
        assert sighting.frame.clock > next_fall.start
        assert sighting.period_seconds is None


@pytest.mark.parametrize("left", [40, 46])
def test_a_lump_that_comes_away_is_no_discharge(left):
    def bared(pixels, clock):
        if 30 < clock < 40:
            lump = pixels[:, left : left + 24]
            lump[:] = 2 * lump[:, ::-1]
        return pixels

    options = site("pallets=2&period=40&states=normal")
    assert_all_found(watch(options, frames=changed(film(options), bared)), 2)


def test_a_step_in_exposure_is_no_discharge():
    options = site("pallets=2&period=40&unit=counts")
    frames = changed(film(options), lambda pixels, clock: pixels * (2 if clock > 32 else 1))
    assert_all_found(watch(options, frames=frames), 2)


def test_periods_are_measured_but_not_across_a_stop():
    options = site("pallets=5&faults=stop:55-100")
    watched = watch(options, stopped=lambda clock: 55 < clock < 95)
    true = np.diff([falls[0].start for falls in watched.pallets[1:]])
    expected = [None, *true[:2], None, true[3]]
    assert [s.period_seconds for _, s in watched.sightings] == pytest.approx(expected, abs=0.5)


def test_a_replay_that_ends_just_after_a_fall_still_gives_it():
    lookout = key_frame_lookout()
    assert not any(lookout.see(frame) for frame in film(site("pallets=1")) if frame.clock < 8)
    assert 6 < lookout.flush().frame.clock < 8
    assert lookout.flush() is None


def test_every_frame_is_passed_on_with_the_latest_period():
    frames = list(film(site("pallets=2")))
    lookout = FrameSelector(WatchSettings(), every_frame=True, replay_folder=False)
    sightings = [lookout.see(frame) for frame in frames]
    assert [sighting.frame for sighting in sightings] == frames
    assert sightings[-1].period_seconds == pytest.approx(20, abs=2)


def test_a_clock_that_steps_back_loses_nothing():
    options = site("pallets=3")
    lookout = key_frame_lookout()
    frames = (replace(f, clock=f.clock + (1e6 if f.clock < 8 else 0)) for f in film(options))
    assert len(list(filter(None, map(lookout.see, frames)))) == 3


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.03, 0.5, 1, 2.5, 60, -5]),
            st.sampled_from([(1, 1), (7, 9), (48, 64), (48, 64, 3)]),
            st.sampled_from([0, 1, 256]),
        ),
        max_size=40,
    )
)
def test_no_run_of_pictures_breaks_it_or_gives_a_frame_twice(steps):
    rng = np.random.default_rng(0)
    lookout, clock, frames, keys = key_frame_lookout(), 0, [], []
    for step, shape, levels in steps:
        clock += step
        pixels = (rng.random(shape) * levels).astype(np.uint8)
        frames.append(picture(pixels, "colour" if len(shape) == 3 else "counts", clock=clock))
        with np.errstate(all="raise"):
            keys.append(lookout.see(frames[-1]))
    places = [frames.index(key.frame) for key in [*keys, lookout.flush()] if key]
    assert places == sorted(set(places))
