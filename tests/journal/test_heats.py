import itertools
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sinterwatch.bof.records import Outcome
from sinterwatch.journal import export
from sinterwatch.journal.database import FILE_NAME
from sinterwatch.journal.heats import HeatStore
from sinterwatch.journal.journal import Journal
from sinterwatch.journal.migrations import STEPS
from sinterwatch.journal.retention import Retention
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.bof import HeatResult

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
YEAR = 525_600


class Shop:
    """Times are minutes past noon: `at` is the record's own, and `now` its arrival."""

    def __init__(self, folder):
        self.journal = Journal(folder, JournalSettings(reserve_megabytes=0))
        self.heats = HeatStore(self.journal)

    def heat(self, oxygen, *, converter="1", at=None, now=0, repeated=False):
        own, inputs = None if at is None else minute(at), json.dumps({"oxygen": oxygen})
        revision = self.heats.next_revision(
            "007", converter or "", own or minute(now), inputs, repeated=repeated
        )
        if revision:
            result = HeatResult(
                instance="a",
                origin="live",
                quality="good",
                model="m",
                labels={},
                probabilities={},
                no_skill=[],
                missing=[],
                heat_id="007",
                converter=converter,
                heat_time=own,
                time=minute(now),
                revision=revision,
                expected_error_celsius=oxygen,
                out_of_range=[],
            )
            self.heats.add(result, inputs, 1650)
        return revision

    def reading(self, end_temp=1660, *, converter="1", at=None, now=0, corrected=False):
        outcome = Outcome("007", converter, None if at is None else minute(at), end_temp, corrected)
        return self.heats.add_outcome(outcome, minute(now))

    def joined(self):
        return [(result.expected_error_celsius, error) for result, error in self.heats.joined(9)]


def minute(number):
    return NOON + timedelta(minutes=number)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def test_only_a_changed_record_is_a_new_revision(shop):
    assert [shop.heat(oxygen) for oxygen in (1, 1, 2, 2, 1)] == [1, None, 2, None, 3]


def test_an_old_message_that_comes_again_is_no_correction(shop):
    assert [shop.heat(1), shop.heat(2), shop.heat(1, repeated=True)] == [1, 2, None]
    assert shop.heat(3, repeated=True) == 3


def test_a_record_costs_the_same_however_often_its_number_was_used(shop):
    def steps_after(revisions):
        for oxygen in revisions:
            shop.heat(oxygen)
        shop.reading()
        steps = []
        shop.journal.database.set_progress_handler(lambda: steps.append(1), 1)
        shop.heat(-oxygen), shop.heat(-oxygen - 1, repeated=True), shop.heat(oxygen, repeated=True)
        shop.reading(), shop.reading(converter=None)
        shop.journal.database.set_progress_handler(None, 1)
        return len(steps)

    few = steps_after(range(10))
    assert steps_after(range(10, 300)) < 1.2 * few


def test_a_number_comes_round_again_on_another_converter_or_in_another_year(shop):
    assert [shop.heat(1), shop.heat(1, converter="2"), shop.heat(1, now=YEAR)] == [1, 1, 1]


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_the_last_prediction_before_the_reading_counts_in_any_order_of_arrival(shop, order):
    arrivals = [
        lambda: shop.heat(1, at=0, now=60),
        lambda: shop.heat(2, at=10, now=60),
        lambda: shop.reading(at=20, now=60),
        lambda: shop.heat(3, at=30, now=60),
    ]
    for index in order:
        arrivals[index]()
    assert shop.joined() == [(2, 10)]


def test_without_times_a_revision_after_the_reading_does_not_count(shop):
    shop.heat(1), shop.heat(2, now=5), shop.reading(now=6), shop.heat(3, now=7)
    assert shop.joined() == [(2, 10)]


@pytest.mark.parametrize("converter", ["1", None])
def test_a_reading_may_arrive_before_its_heat(shop, converter):
    shop.reading(converter=converter), shop.heat(1, now=1), shop.heat(2, now=2)
    assert shop.joined() == [(1, 10)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_reading_with_no_time_finds_an_old_heat_that_was_played_in(shop, order):
    for arrive in [lambda: shop.heat(1, at=-YEAR), shop.reading][::order]:
        arrive()
    assert shop.reading(1700) == "second"
    assert shop.joined() == [(1, 10)]


def test_a_reading_with_no_time_is_not_guessed_onto_one_of_two_years(shop):
    shop.heat(1, at=-2 * YEAR), shop.heat(2, at=-YEAR)
    assert shop.reading() == "ambiguous"
    assert shop.reading(now=YEAR) == "accepted" and not shop.joined()


def test_a_heat_is_kept_by_its_arrival_and_not_by_its_date(shop):
    shop.heat(1, converter="2", now=-2 * YEAR), shop.heat(1, at=-2 * YEAR)
    Retention(shop.journal, JournalSettings()).prune(NOON.timestamp())
    assert [shop.heat(1, converter="2", now=-2 * YEAR), shop.heat(1, at=-2 * YEAR)] == [1, None]


def test_the_first_reading_stands(shop):
    shop.heat(1)
    statuses = [shop.reading(1620), shop.reading(1620), shop.reading(1650, converter=None)]
    assert statuses == ["accepted", "duplicate", "second"]
    assert shop.joined() == [(1, -30)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "readings", [({"end_temp": 1480}, {"end_temp": 1668}), ({"at": 9}, {"end_temp": 1668, "at": 5})]
)
def test_a_failed_probe_or_a_later_reading_gives_way_in_either_order(shop, readings, order):
    shop.heat(1, at=0)
    for reading in readings[::order]:
        shop.reading(**reading)
    assert shop.joined() == [(1, 18)]


@pytest.mark.parametrize("at", [0, -YEAR])
def test_a_reading_can_be_corrected_and_withdrawn(shop, at):
    shop.heat(1, at=at), shop.reading(1620, at=at + 5)
    assert shop.reading(1640, corrected=True) == "corrected"
    assert shop.joined() == [(1, -10)]
    assert [shop.reading(None), shop.reading(None)] == ["withdrawn", "duplicate"]
    assert [row[-1] for row in export.heats(shop.journal.database, 0, float("inf"))[1]] == [None]


def test_heats_of_the_first_format_are_exported_and_followed_after_the_migration(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as old:
        old.executescript(f"{STEPS[0]} PRAGMA user_version = 1;")
        row = (NOON.timestamp(), '{"oxygen": 5}', json.dumps({"time": NOON.isoformat()}))
        old.execute("INSERT INTO heats VALUES (1, '1', '006', 1, ?, 1, ?, 1650, ?)", row)
        old.execute("INSERT INTO outcomes VALUES (1, '1', '006', ?, 1, 1644, 1)", row[:1])
        old.commit()
    shop = Shop(tmp_path)
    shop.heat(6, now=1)
    assert [reading for *_, reading in shop.heats.recent("1", minute(2), 9)] == [1644, None]
    assert shop.heats.fields(1) == '{"oxygen": 5}'
    _, rows = export.heats(shop.journal.database, 0, float("inf"))
    assert [row[4:] for row in rows] == [(5, 1644), (6, None)]


def test_a_reading_that_fits_two_converters_is_ambiguous(shop):
    shop.heat(1), shop.heat(2, converter="2")
    assert shop.reading(converter=None) == "ambiguous"
    assert shop.reading(converter="2") == "accepted"
    assert shop.joined() == [(2, 10)]


def test_the_export_has_one_row_a_heat_with_the_inputs_from_before_its_reading(shop):
    shop.heat(1), shop.heat(2), shop.reading(), shop.heat(3)
    shop.heat(4, converter="2"), shop.heat(5, converter="2")
    header, rows = export.heats(shop.journal.database, 0, float("inf"))
    assert header == ["heat_id", "converter", "time", "origin", "oxygen", "end_temp"]
    assert [(row[1], *row[4:]) for row in rows] == [("1", 2, 1660), ("2", 5, None)]
