from datetime import timedelta

import pytest

from sinterwatch.messages.bof import Drift
from tests.support.alarms import ControlRoom


@pytest.fixture
def room():
    room = ControlRoom()
    room.cameras = {}
    room.reload()
    return room


def test_each_converter_has_low_priority_alarms_that_clear_with_its_next_heat(room):
    assert room.heat(1, cold=0.59) == []
    assert room.heat(2, cold=0.6) == ["bof-A/too_cold raised"]
    assert room.heat(2, hot=0.7, converter="B") == ["bof-B/too_hot raised"]
    alarm = room["bof-A/too_cold"]
    assert alarm.priority == "low"
    assert alarm.message.startswith("The chance that heat 2 in converter A ends too cold is 60%")
    assert room.heat(3) == ["bof-A/too_cold cleared"]
    assert room["bof-B/too_hot"].active


def test_a_second_cold_heat_is_a_new_occurrence_and_a_revision_is_not(room):
    room.heat(1, cold=0.7)
    room.command("acknowledge", "bof-A/too_cold")
    assert room.heat(1, cold=0.8, revision=2) == ["bof-A/too_cold updated"]
    assert room.heat(2, cold=0.7) == ["bof-A/too_cold raised"]
    assert room["bof-A/too_cold"].occurrence == 2


def test_a_heats_alarm_expires(room):
    room.heat(1, cold=0.7)
    assert room.wait(1799) == []
    assert room.wait(1) == ["bof-A/too_cold cleared"]


def test_a_label_with_no_skill_or_no_threshold_raises_nothing(room):
    assert room.heat(1, cold=0.8, no_skill=["too_cold"]) == []
    assert room.heat(2, cold=0.8, thresholds={"too_hot": 0.5}) == []


def test_a_record_from_the_middle_of_the_blow_raises_nothing_until_the_blow_ends(room):
    assert room.heat(1, cold=0.9, mid_blow=["oxygen", "blow_s"]) == []
    assert room.heat(1, cold=0.7, revision=2) == ["bof-A/too_cold raised"]


def test_a_bias_stands_until_no_evidence_is_left_or_the_model_changes(room):
    def drift(evidence, model="old"):
        return room.tell("on_drift", model, {"A": Drift(-14, evidence, 0, [])})

    assert [drift(0.9), drift(1), drift(1.2)] == [[], ["bof/bias raised"], []]
    assert "-14 °C in converter A" in room["bof/bias"].message
    room.restart()
    assert [drift(0.2), drift(0), drift(1)] == [[], ["bof/bias cleared"], ["bof/bias raised"]]
    assert drift(0.2, "new") == ["bof/bias cleared"]


def test_a_late_heat_raises_nothing(room):
    assert room.heat(1, cold=0.8, heat_time=room.now - timedelta(minutes=11)) == []


def test_news_of_an_earlier_heat_leaves_the_present_alarm_alone(room):
    room.heat(2, cold=0.8)
    assert room.heat(1, heat_time=room.now - timedelta(minutes=5)) == []
    assert room.heat(1, revision=2) == []


def test_converter_names_are_bounded_and_stay_one_topic_level():
    room = ControlRoom(max_converters=2)
    assert room.heat(1, cold=0.8, converter="a/#") == ["bof-a%2F%23/too_cold raised"]
    for number in range(100):
        room.heat(number, cold=0.8, converter=str(number))
    sources = {each.alarm for each in room.system.alarms() if each.alarm.endswith("too_cold")}
    assert sources == {"bof-a%2F%23/too_cold", "bof-0/too_cold", "bof/too_cold"}


def test_stray_names_give_way_to_real_converters_but_displace_no_standing_alarm(room):
    for number in range(40):
        room.heat(number, converter=f"stray{number}")
    assert room.heat(1, cold=0.8) == ["bof-A/too_cold raised"]
    assert room.heat(2, converter="B") == []
    for number in range(40):
        assert room.heat(number, converter=f"more{number}") == []
    assert room["bof-A/too_cold"].active
    assert sum(each.alarm.endswith("too_cold") for each in room.system.alarms()) == 16


def test_a_shared_alarm_is_cleared_only_by_the_converter_that_raised_it():
    room = ControlRoom(max_converters=1)
    room.heat(1, cold=0.8)
    assert room.heat(1, cold=0.8, converter="B") == ["bof/too_cold raised"]
    assert room.heat(1, converter="C") + room.heat(1, converter=None) == []
    assert room.heat(2, hot=0.8, converter="C") == ["bof/too_hot raised"]
    assert room.heat(2, converter="B") == ["bof/too_cold cleared"]
    room.heat(2)
    assert "bof/too_hot cleared" in room.heat(3, converter="C")


@pytest.mark.parametrize(("name", "good_heats_to_clear"), [("B", 1), (None, 4)])
def test_a_good_converter_does_not_hide_one_that_is_always_rejected(
    room, name, good_heats_to_clear
):
    heard = [room.reject(name) + room.heat(number) + room.wait(2400) for number in range(5)]
    assert heard == [[]] * 4 + [["bof/rejections raised"]]
    assert ("converter B" if name else "without a converter") in room["bof/rejections"].message
    heard = [room.heat(number, converter="B") for number in range(good_heats_to_clear)]
    assert heard[-1] == ["bof/rejections cleared"]


def test_a_converter_that_seldom_blows_has_its_rejections_counted_too(room):
    for number in range(4):
        room.reject("B"), room.heat(number), room.wait(86_400)
    assert room.reject("B") == ["bof/rejections raised"]


def test_a_stray_names_rejections_neither_stand_for_ever_nor_hide_silence(room):
    for _ in range(5):
        room.reject("test")
    assert room.heat(1) + room.wait(7199) == []
    assert room.wait(1) == ["bof/rejections cleared", "bof/silent_feed raised"]


def test_a_converter_that_is_silent_for_a_month_loses_its_alarms(room):
    room.heat(1, cold=0.8)
    room.wait(86_400)
    assert room.wait(30 * 86_400) == ["bof-A/too_cold removed"]
    assert "bof-A/too_cold raised" in room.heat(2, cold=0.8)


def test_a_silent_feed_alarms_and_so_does_one_that_is_always_late(room):
    room.heat(1, heat_time=room.now - timedelta(hours=8))
    assert room.wait(7200) == ["bof/silent_feed raised"]
    assert "time zone" in room["bof/silent_feed"].message
    assert room.heat(2) == ["bof/silent_feed cleared"]


def test_a_run_of_rejections_is_one_alarm(room):
    heard = [room.reject() for _ in range(4)] + [room.heat(1)] + [room.reject() for _ in range(4)]
    assert not any(heard)
    assert room.reject() == ["bof/rejections raised"]
    assert room.reject() + room.wait(7200) == []
    assert room.heat(2) == ["bof/rejections cleared"]


def test_rejected_outcomes_hide_neither_rejected_heats_nor_silence(room):
    heard = [room.tell("on_outcome", None, "end_temp is missing") for _ in range(5)]
    assert heard == [[]] * 4 + [["bof/rejections raised"]]
    assert room.wait(7200) == ["bof/silent_feed raised"]
    room.command("acknowledge", "bof/rejections")
    assert [room.reject() for _ in range(5)] == [[]] * 4 + [["bof/rejections raised"]]
    assert "heat records" in room["bof/rejections"].message
    room.heat(1)
    assert room["bof/rejections"].active and "outcomes" in room["bof/rejections"].message


def test_falling_accuracy_alarms_on_enough_heats_and_has_a_dead_band(room):
    def score(heats, brier):
        return room.tell("on_accuracy", heats, {"too_cold": brier}, {"too_cold": 0.2})

    assert score(49, 0.3) + score(50, 0.21) == []
    assert score(51, 0.23) == ["bof/accuracy raised"]
    assert score(52, 0.21) == []
    assert score(53, 0.19) == ["bof/accuracy cleared"]
    score(54, 0.3)
    assert score(1, 0.3) == ["bof/accuracy cleared"]  # the first outcome of a new model
