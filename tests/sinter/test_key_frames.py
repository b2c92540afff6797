import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinterwatch.simulator.source import film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from tests.support.h264 import as_h264
from tests.support.second_tail import SecondTail
from tests.support.sites import random_site
from tests.support.strand import (
    MAX_DELAY,
    Watched,
    aimed,
    changed,
    picture,
    site,
    tally,
    true_falls,
    watch,
)

LEFT = np.arange(160) < 80


def key_frame_selector(watch_settings=None):
    return FrameSelector(watch_settings or WatchSettings(), every_frame=False, replay_folder=False)


def assert_all_found(watched, pallets):
    assert watched.outcomes() == ["clear"] * pallets
    assert watched.strays() == watched.faults() == []
    assert watched.longest_delay() < MAX_DELAY


def assert_targets_met(runs):
    counts = tally([watched for watched, _ in runs])
    assert counts["one"] == counts["falls"]
    assert counts["stray"] == counts["old face"] == 0
    assert counts["clear"] >= 0.85 * counts["falls"]
    ours, ideal = np.mean([e for watched, aim in runs for e in watched.thickness_errors(aim)], 0)
    assert ours < ideal + 0.015


@pytest.mark.parametrize("has_corners", [True, False])
@pytest.mark.parametrize(
    ("query", "pallets"),
    [
        ("states=under,over,normal,over", 5),  # a dull face after a hot one
        ("unit=colour&states=over,under&fps=9", 3),
        ("unit=counts&contrast=0.1&noise=2&states=under,over", 4),
        ("fps=30&period=14", 2),
        ("dust=0.9&shake=0.003&fps=6", 4),
        ("period=60&shutter=25&seed=3", 3),
        ("elevation=30&turn=16&period=30", 3),
        ("elevation=0&dust_delay=0&period=30", 3),
    ],
)
def test_each_discharge_gives_one_clear_key_frame(query, pallets, has_corners):
    options = site(f"pallets={pallets}&{query}")
    assert_all_found(watch(options, None if has_corners else WatchSettings()), pallets)


@pytest.mark.parametrize("has_corners", [True, False])
def test_late_slabs_in_thick_dust_give_one_key_frame(has_corners):
    """It may be dim: the dust can take longer to go than a verdict may wait."""
    options = site("pallets=4&doubles=1&dust=0.9&fps=6")
    counts = tally([watch(options, None if has_corners else WatchSettings())])
    assert (counts["clear"] + counts["dim"], counts["stray"]) == (4, 0)


def test_random_sites_meet_the_targets():
    sites = [random_site(seed, "pallets=4&fps=5&size=160x120") for seed in range(101, 105)]
    assert_targets_met([(watch(options), aimed(options)) for options in sites])


def test_the_independent_simulator_meets_the_targets(data_dir):
    tails = [SecondTail(data_dir, site, pallets=7) for site in (102, 210)]  # each has a long stop
    assert_targets_met(
        [(Watched(t.falls()).play(t.frames(), t.settings), t.settings) for t in tails]
    )


def test_compressed_video_is_enough():
    options = site("pallets=4&unit=colour&size=256x192&fps=6&states=under,over,normal,over")
    assert_all_found(watch(options, frames=as_h264(options)), 4)


def test_video_that_stands_still_before_each_fall_is_not_frozen():
    options = site("pallets=3&unit=colour&fps=6&doubles=0")
    frames = list(film(options))
    for fall in true_falls(options)[1:]:
        quiet = [n for n, frame in enumerate(frames) if fall.start - 5 < frame.clock < fall.start]
        for n in quiet:
            frames[n] = replace(frames[n], pixels=frames[quiet[0]].pixels)
    assert_all_found(watch(options, frames=frames), 3)


def plain_tail(seconds, shown):
    """A face without grain at 5, 25, 45 ... s. `shown(age)` is the share of its heat in view."""
    rng = np.random.default_rng(0)
    layer = 800 * np.exp(-(((np.linspace(0, 1, 60)[:, None] - 0.8) / 0.12) ** 2))
    for clock in np.arange(0, seconds, 0.2):
        age = (clock - 5) % 20
        heat = layer * np.exp(-age / 40) * shown(age)
        yield picture(150 + heat + rng.normal(0, 2, (60, 160)), clock=clock)


def test_faces_that_only_get_hotter_are_found():
    frames = plain_tail(80, lambda age: 0.4 if 2 < age < 9 else 1)
    ages = [(key.frame.clock - 5) % 20 for key in Watched([]).play(frames, WatchSettings()).keys]
    assert len(ages) == 4
    assert max(ages) < 2


@pytest.mark.parametrize(
    "shown",
    [
        lambda age: LEFT * (age < 18),  # a slab stays on the pallet
        lambda age: (LEFT if age < 2 else 0.4) * (age < 18),  # the first slab's dust stays
    ],
)
def test_a_pallet_with_no_whole_clear_face_is_not_measured(shown):
    def usual(age):
        return age < 18

    frames = [*plain_tail(44, usual), *(f for f in plain_tail(64, shown) if f.clock >= 44)]
    builder = VerdictBuilder("test", "replay", WatchSettings(), None, 180)
    keys = Watched([]).play(frames, WatchSettings()).keys
    verdicts = [builder.verdict(key.frame, clarity=key.clarity) for key in keys]
    assert [verdict.quality for verdict in verdicts] == ["no_model", "no_model", "unusable"]
    assert "no whole, clear face" in verdicts[-1].reason
    assert verdicts[-1].red_layer is None
    assert [verdict.shows_the_burn for verdict in verdicts] == [True, True, False]


def test_a_slab_that_hangs_longer_than_the_search_is_waited_for():
    def shown(age):
        return (LEFT if age < 10 else 1) * (age < 18)

    frames = [*plain_tail(24, lambda age: age < 18), *list(plain_tail(44, shown))[120:]]
    _, key = Watched([]).play(frames, WatchSettings()).keys
    assert 35 <= key.frame.clock < 36
    assert key.clarity > 0.6


def test_a_lane_that_dies_is_still_measured():
    assert_all_found(watch(site("pallets=4&states=normal&faults=lane:35")), 4)


def test_a_fall_behind_a_shutter_pause_is_found():
    options = site("pallets=1&fps=9&doubles=0&faults=frozen:5.5-7.2")
    assert_all_found(watch(options), 1)


@pytest.mark.parametrize("reconnects", [False, True])
def test_a_start_at_any_moment_gives_no_old_face(reconnects):
    options = site("pallets=3&dust=0.9&doubles=0&seed=11")
    frames = list(film(options))
    earlier = key_frame_selector(aimed(options))
    for frame in frames[:80] if reconnects else []:
        earlier.see(frame)
    _, _, fall, next_fall = discharges(options)
    for start in np.arange(fall.gone, next_fall.start - 2, 1):
        selector = pickle.loads(pickle.dumps(earlier))  # as capture hands it to its next process
        *before, last = filter(None, (selector.see(f) for f in frames if start <= f.clock))
        assert next_fall.is_clear(last.frame.clock)
        # Dust that lifts may still bare the face that had just fallen.
        assert all(key.frame.clock < fall.start + 14 for key in before)
        assert len(before) <= 1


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
    options = site("pallets=3&period=40&unit=counts")
    step = true_falls(options)[1].start + 24
    frames = changed(film(options), lambda pixels, clock: pixels * (2 if clock > step else 1))
    assert_all_found(watch(options, frames=frames), 3)


@pytest.mark.parametrize("age", [22, 60])
def test_a_face_that_comes_back_from_behind_steam_is_no_discharge(age):
    second = true_falls(site("pallets=3&period=40"))[1].start
    options = site(f"pallets=3&period=40&faults=stop:{second + 20:.0f}-{second + 80:.0f}")
    frames = changed(film(options), lambda p, t: p // 5 if 0 < t - second - age < 4 else p)
    assert_all_found(watch(options, frames=frames), 3)


@pytest.mark.parametrize("before_fall", [2, 4])
def test_a_stop_with_the_crack_open_is_no_discharge(before_fall):
    query = "pallets=3&elevation=25&states=under"
    stop = true_falls(site(query))[1].start - before_fall
    assert_all_found(watch(site(f"{query}&faults=stop:{stop:.1f}-{stop + 18:.1f}")), 3)


def test_periods_are_measured_but_not_across_a_stop():
    options = site("pallets=5&faults=stop:55-100")
    watched = watch(options, stopped=lambda clock: 55 < clock < 95)
    true = np.diff([fall.start for fall in watched.falls])
    expected = [None, *true[:2], None, true[3]]
    assert [key.period_seconds for key in watched.keys] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(("end", "keys"), [(6.4, 0), (10, 1)])
def test_a_replay_that_ends_gives_the_last_face_only_if_it_was_bare(end, keys):
    options = site("pallets=1")
    watched = watch(options, frames=(frame for frame in film(options) if frame.clock < end))
    assert watched.outcomes() == ["clear" if keys else "missed"]


def test_every_frame_is_passed_on_with_the_latest_period():
    frames = list(film(site("pallets=2")))
    selector = FrameSelector(WatchSettings(), every_frame=True, replay_folder=False)
    selected = [selector.see(frame) for frame in frames]
    assert [each.frame for each in selected] == frames
    assert selected[-1].period_seconds == pytest.approx(20, abs=2)


def test_a_clock_that_steps_back_loses_nothing():
    options = site("pallets=3")
    selector = key_frame_selector()
    frames = (replace(f, clock=f.clock + (1e6 if f.clock < 10 else 0)) for f in film(options))
    assert len(list(filter(None, map(selector.see, frames)))) == 3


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
    selector, clock, frames, keys = key_frame_selector(), 0, [], []
    for step, shape, levels in steps:
        clock += step
        pixels = (rng.random(shape) * levels).astype(np.uint8)
        frames.append(picture(pixels, "colour" if len(shape) == 3 else "counts", clock=clock))
        with np.errstate(all="raise"):
            keys.append(selector.see(frames[-1]))
    places = [frames.index(key.frame) for key in [*keys, selector.flush()] if key]
    assert places == sorted(set(places))
