"""Commands, restarts, reloads and the clock."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from pydantic import ValidationError

from sinterwatch.alarms.conditions import CONDITIONS
from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.errors import InputError
from tests.support.alarms import ControlRoom, camera

ABNORMAL = "strand1/abnormal"


@pytest.fixture
def room():
    """With one alarm standing, and none that would come of waiting."""
    room = ControlRoom(camera(no_verdict_seconds=1e6), silent_feed_seconds=1e6)
    room.pallets("uuuuu")
    return room


def test_an_alarm_is_normal_again_once_it_is_both_acknowledged_and_cleared(room):
    room.command("acknowledge")
    room.pallets("......" + "uuuuu" + "......")
    room.command("acknowledge")
    states = "unacknowledged acknowledged normal unacknowledged returned normal"
    assert [each.state for each in room.heard] == states.split()
    assert room.heard[-1].user == "shift-a"


def test_shelving_expires_and_a_condition_that_is_still_there_sounds_again(room):
    room.command("acknowledge")
    assert room.command("shelve", seconds=600) is None
    assert room.wait(599) == []
    assert room.wait(1) == [f"{ABNORMAL} unshelved"]
    assert (room[ABNORMAL].state, room[ABNORMAL].occurrence) == ("unacknowledged", 2)


def test_what_comes_and_goes_on_the_registry_is_recorded_but_never_sounds(room):
    room.command("shelve")
    assert room.pallets("......ooooo......") == [f"{ABNORMAL} updated"] * 3
    room.command("unshelve")
    assert room[ABNORMAL].state == "normal"


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("shelve", {"seconds": 8 * 3600 + 1}, "one shift at most"),
        ("shelve", {"seconds": float("inf")}, "one shift at most"),
        ("acknowledge", {"occurrence": 0}, "at occurrence 1, not 0"),
        ("acknowledge", {"alarm": "strand1/uneven"}, "nothing to acknowledge"),
        ("acknowledge", {"alarm": "abnormal"}, "SOURCE/CONDITION"),
        ("acknowledge", {"time": "2027-02-28T23:00:00Z"}, "stale"),
        ("acknowledge", {"time": "0001-01-01T00:00:00+08:00"}, "stale"),
        ("shelve", {"time": "9999-12-31T23:59:59-08:00"}, "from the future"),
        ("unshelve", {}, "nothing to unshelve"),
    ],
)
def test_a_refused_command_says_why_and_changes_nothing(room, action, fields, cause):
    before = room.system.snapshot()
    assert cause in room.command(action, **fields)
    assert room.system.snapshot() == before


def test_config_takes_an_alarm_out_of_service_and_puts_it_back(room):
    assert room.reload(out_of_service=[ABNORMAL]) == [f"{ABNORMAL} removed_from_service"]
    assert "out of service" in room.command("shelve")
    assert room.reload() == [f"{ABNORMAL} returned_to_service"]
    assert (room[ABNORMAL].state, room[ABNORMAL].occurrence) == ("unacknowledged", 2)


def test_config_sets_priorities_and_the_more_exact_name_wins(room):
    priorities = {"abnormal": "low", ABNORMAL: "medium"}
    assert room.reload(priorities=priorities) == [f"{ABNORMAL} updated"]
    assert room[ABNORMAL].priority == "medium"
    with pytest.raises(ValidationError, match="no condition is named 'abnormel'"):
        room.reload(out_of_service=["strand1/abnormel"])


def test_an_alarm_that_loses_its_model_goes_out_of_service_and_comes_back_clean(room):
    room.cameras["strand1"] = camera(classes=())
    room.reload()
    assert (room[ABNORMAL].state, room[ABNORMAL].present) == ("out_of_service", False)
    room.cameras["strand1"] = camera()
    back = [f"strand1/{name} returned_to_service" for name in ("abnormal", "unfamiliar")]
    assert room.reload() == back
    assert room.pallets("uuuu") == []


def test_a_restart_announces_nothing_twice_and_keeps_the_votes(room):
    room.health("frozen")
    room.pallets("....")
    assert room.restart() + room.health("starting") + room.health("frozen") == []
    assert room.pallets(".") == [f"{ABNORMAL} cleared"]


def test_the_state_that_release_0_1_0_stored_is_carried_on(room, caplog):
    """Five under-sintered pallets, a frozen picture that was acknowledged, four normal pallets."""
    saved = (Path(__file__).parent / "state_of_release_0.1.0.json").read_text()
    room.system = AlarmSystem(room.settings, room.cameras, False, saved, room.now)
    assert room.wait(0) == [] and not caplog.text
    assert room["strand1/camera_fault"].state == "acknowledged"
    assert (room[ABNORMAL].state, room[ABNORMAL].occurrence) == ("unacknowledged", 1)
    assert room.pallets(".") == [f"{ABNORMAL} cleared"]
    assert room[ABNORMAL].state == "returned"


def test_only_alarms_that_were_ever_published_are_announced_as_removed(room):
    room.cameras, room.has_bof = {}, False
    assert room.restart() == [f"{ABNORMAL} removed"]
    assert not room.heard[-1].active
    assert {alarm.alarm.split("/")[0] for alarm in room.system.alarms()} == {"daemon"}


def test_unreadable_state_gives_a_fresh_start_and_a_newer_format_is_refused(room, caplog):
    def start(saved):
        return AlarmSystem(room.settings, room.cameras, True, saved, room.now)

    fresh = start(room.system.snapshot()[:-9]).alarms()
    assert [alarm.alarm for alarm in fresh if alarm.active] == ["daemon/state_lost"]
    assert "alarm state unreadable" in caplog.text
    with pytest.raises(InputError, match="format version 3"):
        start('{"format_version": 3}')


@pytest.mark.parametrize("step", [-40 * 86_400, 40 * 86_400])
def test_timers_run_their_true_length_through_a_clock_step(room, step):
    room.command("shelve", seconds=1800)
    room.heat(1, cold=0.8)
    assert room.step_clock(step) + room.wait(1799) == [f"{ABNORMAL} updated"]
    assert room.wait(1) == [f"{ABNORMAL} unshelved", "bof-A/too_cold cleared"]


def test_a_clock_set_back_across_a_restart_registries_for_no_more_than_a_shift(room):
    room.command("shelve")
    room.now -= timedelta(days=365)
    room.restart()
    assert f"{ABNORMAL} unshelved" in room.wait(8 * 3600)


def test_low_disk_has_a_dead_band_and_an_unwritable_journal_is_urgent(room):
    def disk(megabytes, writable=True):
        return room.tell("on_disk", megabytes * 10**6, writable)

    assert disk(499) == ["daemon/low_disk raised"]
    assert disk(510) + disk(490) == []
    assert disk(0, writable=False) == ["daemon/journal raised"]
    assert room["daemon/journal"].priority == "high"
    assert disk(600) == ["daemon/low_disk cleared", "daemon/journal cleared"]


@pytest.mark.parametrize(
    ("method", "sources", "alarm"),
    [
        ("on_model", ["strand1"], "strand1/model"),
        ("on_model", ["bof"], "bof/model"),
        ("on_camera_change", ["strand1"], "strand1/camera_changed"),
        ("on_config", [], "daemon/config"),
        ("on_restart_needed", [], "daemon/restart"),
        ("on_listen", [], "daemon/listen"),
    ],
)
def test_a_problem_stands_with_its_cause_until_it_is_mended(room, method, sources, alarm):
    assert room.tell(method, *sources, "the cause") == [f"{alarm} raised"]
    assert room.tell(method, *sources, "the cause") == []
    assert room[alarm].message.endswith(": the cause")
    assert room.tell(method, *sources, None) == [f"{alarm} cleared"]


def test_the_manual_gives_every_condition_with_its_priority():
    manual = (Path(__file__).parents[2] / "docs" / "alarms.md").read_text()
    for name, condition in CONDITIONS.items():
        assert re.search(rf"[`/]{name}`[^|\n]*\| {condition.priority} \|", manual), name


def test_occurrences_go_on_from_those_published_after_a_backup(room):
    system, now = room.system, room.now
    at_start = system.occurrences()
    system.on_config("raised before the broker was reached", now)
    published = {"daemon/config": 7, "daemon/low_disk": 4, "bof-Z/too_cold": 9, ABNORMAL: 1}
    moved = system.on_published(published, at_start, now)
    assert {each.alarm: each.occurrence for each in moved} == {
        "daemon/config": 8,
        "daemon/low_disk": 4,
    }
    room.heat(1, cold=0.8, converter="Z")
    assert room["bof-Z/too_cold"].occurrence == 10


def test_an_alarm_that_is_removed_and_comes_back_counts_on(room):
    room.system.reconfigure(room.settings, {}, True, room.now)
    again = AlarmSystem(room.settings, room.cameras, True, room.system.snapshot(), room.now)
    assert again.occurrences()[ABNORMAL] == 1


def test_a_cause_that_is_not_text_can_be_published(room):
    (raised,) = room.system.on_config("cannot read \udcb5.toml", room.now)
    assert "udcb5" in raised.model_dump_json() and room.system.snapshot()
