"""The journal's queries, and the trend that is drawn from them."""

import re
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinterwatch.journal.history import MAX_IN_SLICE, NEWEST, History
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.sinter import Burn, RedLayer, Verdict
from sinterwatch.web.trend import SLICES, build_trend
from tests.support.page import CLASSES, SENDER

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


def verdict(seconds_ago, state="normal", thickness=0.3, camera="strand1"):
    burn = {"height": 0.2, "peak_celsius": 900, "mean_celsius": 800, "zones": [], "evenness": 1}
    return Verdict(
        camera=camera,
        time=NOW - timedelta(seconds=seconds_ago),
        state=state,
        quality="good",
        red_layer=RedLayer(thickness=thickness, **burn),
        **SENDER,
    )


def history_of(folder, verdicts):
    with closing(Journal(folder, JournalSettings(reserve_megabytes=0))) as journal:
        for each in verdicts:
            journal.add_verdict(each, each.model_dump_json())
        journal.commit()
    return History(folder)


def stretches(bars):
    return [tuple(map(int, bar)) for bar in re.findall(r"M(\d+) 100V(\d+)H(\d+)", bars)]


@settings(max_examples=20)
@given(ages=st.lists(st.integers(0, 4), max_size=20), size=st.integers(1, 5))
def test_paging_gives_each_verdict_once_though_times_repeat_and_step_back(ages, size):
    ours = [verdict(age) for age in ages]
    with tempfile.TemporaryDirectory() as folder:
        history = history_of(Path(folder), [*ours, verdict(2, camera="other")])
        rows, place, before = [], NEWEST, None
        while place:
            page = history.verdicts("strand1", place, size)
            assert (page.newer and history.verdicts("strand1", page.newer, size).rows) == before
            rows, place, before = rows + page.rows, page.older, page.rows
    assert rows == sorted(ours, key=lambda each: each.time)[::-1]


def test_silence_is_a_gap_in_the_trend_and_the_wait_between_pallets_is_not(tmp_path):
    pallets = [verdict(age) for age in (*range(3600, 2400, -40), *range(1200, 0, -40))]
    trend = build_trend(history_of(tmp_path, pallets), "strand1", CLASSES, "1 h", NOW, UTC)
    drawn = {n for first, _, end in stretches(trend.lanes["normal"]) for n in range(first, end)}
    assert sorted(set(range(SLICES)) - drawn) == list(range(64, 120))
    assert stretches(trend.lanes["unknown"]) == [(64, 0, 120)]
    assert trend.thickness.path.count("M") == 2
    assert [f"{time:%H:%M}" for _, time in trend.ticks[:2]] == ["11:00", "11:10"]


def unknown(seconds_ago, quality):
    return Verdict(
        camera="strand1", time=NOW - timedelta(seconds=seconds_ago), quality=quality, **SENDER
    )


@pytest.mark.parametrize("last_word", [[], [unknown(598, "stopped")]], ids=["killed", "stopped"])
def test_no_state_is_drawn_through_an_outage_of_the_daemon(tmp_path, last_word):
    pallets = [verdict(age) for age in (*range(840, 599, -40), *range(480, 0, -40))]
    history = history_of(tmp_path, [*pallets, *last_word, unknown(500, "starting")])
    trend = build_trend(history, "strand1", CLASSES, "15 min", NOW, UTC)
    assert stretches(trend.lanes["normal"]) == [(12, 0, 61), (84, 0, 180)]
    assert stretches(trend.lanes["unknown"]) == [(60, 0, 84)]
    assert trend.thickness.path.count("M") == 2
    week = build_trend(history, "strand1", CLASSES, "7 d", NOW, UTC)
    assert stretches(week.lanes["unknown"])


def test_a_camera_that_judges_every_frame_leaves_no_gap(tmp_path):
    history = history_of(tmp_path, [verdict(age) for age in range(MAX_IN_SLICE * 5, 0, -1)])
    assert build_trend(history, "strand1", CLASSES, "24 h", NOW, UTC).lanes["unknown"] == ""


@pytest.mark.parametrize("now", [NOW.replace(day=31), NOW.replace(month=10, day=27)])
def test_days_start_at_midnight_on_both_sides_of_a_clock_change(tmp_path, now):
    zone = ZoneInfo("Europe/Berlin")
    ticks = build_trend(history_of(tmp_path, []), "strand1", CLASSES, "7 d", now, zone).ticks
    days = [f"{time.astimezone(zone):%d %H:%M}" for _, time in ticks]
    assert days == [f"{day} 00:00" for day in range(now.day - 6, now.day + 1)]


def test_a_zone_that_grows_thicker_is_drawn_darker_from_then_on(tmp_path):
    def pallet(age):
        usual, left = verdict(age), 0.39 if age <= 1800 else 0.3
        zones = [Burn(**dict(usual.red_layer) | {"thickness": each}) for each in (left, 0.3, 0.3)]
        layer = usual.red_layer.model_copy(update={"zones": zones})
        return usual.model_copy(update={"red_layer": layer})

    history = history_of(tmp_path, map(pallet, range(3600, 0, -40)))
    left, middle, _ = build_trend(history, "strand1", CLASSES, "1 h", NOW, UTC).zones
    drawn = {steps: stretches(bars) for steps, bars in left.shades.items()}
    assert drawn == {0: [(0, 0, 90)], 2: [(90, 0, 180)]}
    assert (left.excess, middle.excess) == pytest.approx((3, -1.5))


def test_one_bad_pallet_shows_in_a_weeks_trend(tmp_path):
    pallets = [verdict(age, "under" if age == 120 else "normal") for age in range(40, 8000, 40)]
    trend = build_trend(history_of(tmp_path, pallets), "strand1", CLASSES, "7 d", NOW, UTC)
    [(_, top, _)] = stretches(trend.lanes["under"])
    assert top <= 85


def test_the_axis_grows_to_hold_the_curve(tmp_path):
    history = history_of(tmp_path, [verdict(60, thickness=0.75)])
    curve = build_trend(history, "strand1", CLASSES, None, NOW, UTC).thickness
    assert (curve.low, curve.high, curve.path) == (0, 80, "M168 6.2H180")


@pytest.mark.parametrize(("age", "span"), [(60, "15 min"), (1000, "1 h"), (10**6, "8 h")])
def test_the_trend_starts_short_and_grows_to_a_shift(tmp_path, age, span):
    history = history_of(tmp_path, [verdict(age)])
    assert build_trend(history, "strand1", CLASSES, None, NOW, UTC).span == span


def test_a_signal_is_drawn_where_it_was_known(tmp_path):
    pallets = [
        verdict(age).model_copy(update={"signals": {"running": True, "speed": speed}})
        for age, speed in ((600, 2.04), (560, None), (520, 2.36))
    ]
    trend = build_trend(history_of(tmp_path, pallets), "strand1", CLASSES, "15 min", NOW, UTC)
    [(name, curve)] = trend.signals.items()
    assert (name, curve.path.count("M")) == ("speed", 2)
    assert (curve.low, curve.high) == pytest.approx((2.0, 2.4))
