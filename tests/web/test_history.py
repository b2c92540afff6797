"""The journal's queries, and the trend that is drawn from them."""

import re
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinterwatch.journal.history import NEWEST, History
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.sinter import RedLayer, Verdict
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
        rows, place = [], NEWEST
        while place:
            page = history.verdicts("strand1", place, size)
            rows, place = rows + page.rows, page.older
    assert rows == sorted(ours, key=lambda each: each.time)[::-1]


def test_silence_is_a_gap_in_the_trend_and_the_wait_between_pallets_is_not(tmp_path):
    pallets = [verdict(age) for age in (*range(3600, 2400, -40), *range(1200, 0, -40))]
    trend = build_trend(history_of(tmp_path, pallets), "strand1", CLASSES, "1 h", NOW, UTC)
    drawn = {n for first, _, end in stretches(trend.lanes["normal"]) for n in range(first, end)}
    assert sorted(set(range(SLICES)) - drawn) == list(range(64, 120))
    assert trend.thickness.path.count("M") == 2
    assert [f"{time:%H:%M}" for _, time in trend.ticks[:2]] == ["11:00", "11:10"]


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
