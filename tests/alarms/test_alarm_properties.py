"""Whatever happens in whatever order, the alarms keep to ISA-18.2 and tell their whole story."""

from datetime import timedelta
from itertools import pairwise
from statistics import fmean

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from sinterwatch.messages.alarms import Alarm
from tests.support.alarms import CLASSES, ControlRoom, camera, red_layer
from tools.benchmarks import alarm_week

SEEN = {"normal", "unacknowledged", "acknowledged", "returned"}
ANY = SEEN | {"shelved", "suppressed", "out_of_service"}
ALLOWED = {
    "raised": {(before, "unacknowledged") for before in SEEN},
    "cleared": {("unacknowledged", "returned"), ("acknowledged", "normal")},
    "acknowledged": {("unacknowledged", "acknowledged"), ("returned", "normal")},
    "shelved": {(before, "shelved") for before in ANY - {"out_of_service"}},
    "unshelved": {("shelved", after) for after in ("normal", "unacknowledged", "suppressed")},
    "suppressed": {(before, "suppressed") for before in SEEN},
    "unsuppressed": {("suppressed", after) for after in SEEN},
    "removed_from_service": {(before, "out_of_service") for before in ANY - {"out_of_service"}},
    "returned_to_service": {
        ("out_of_service", after) for after in ("normal", "unacknowledged", "suppressed")
    },
    "updated": {(state, state) for state in ANY},
    "removed": {(before, "out_of_service") for before in ANY},
}
NAMES = st.sampled_from(
    ["strand1/abnormal", "strand1/red_layer", "strand1/camera_fault", "bof-A/too_cold"]
)
RUNS = st.builds(str.__mul__, st.sampled_from(".uo?x"), st.integers(1, 8))
LAYERS = st.sampled_from([None, red_layer(), red_layer(0.6), red_layer(evenness=0.2)])


class Plant(RuleBasedStateMachine):
    """Two alarm systems hear the same. One of them is restarted, which must make no difference."""

    def __init__(self):
        super().__init__()
        self.rooms = self.room, self.twin = ControlRoom(), ControlRoom()
        self.retained = {}
        self.reload(has_model=True, out_of_service=[])

    def both(self, method, *arguments, **fields):
        before = len(self.room.heard)
        answers = [getattr(room, method)(*arguments, **fields) for room in self.rooms]
        assert answers[0] == answers[1]
        for event in self.room.heard[before:]:
            self.check_step(event)
        return answers[0]

    def check_step(self, event):
        assert (event.previous, event.state) in ALLOWED[event.event]
        if last := self.retained.get(event.alarm):
            assert event.previous == last.state
            rise = event.occurrence - last.occurrence
            assert rise == 0 or (rise == 1 and event.state == "unacknowledged")
            assert rise == 1 or event.event != "raised"
        assert event.user or event.event not in ("acknowledged", "shelved")
        self.retained[event.alarm] = event

    @rule(letters=RUNS, layer=LAYERS)
    def pallets(self, letters, layer):
        self.both("pallets", letters, layer)

    @rule(condition=st.sampled_from(["ok", "ok", "starting", "no_frames", "frozen", "fouling"]))
    def health(self, condition):
        self.both("health", condition)

    @rule(running=st.booleans())
    def strand(self, running):
        self.both("strand", running)

    @rule(number=st.integers(1, 3), cold=st.sampled_from([0.1, 0.8]), age=st.sampled_from([0, 900]))
    def heat(self, number, cold, age):
        time = self.room.now - timedelta(seconds=age)
        self.both("heat", number, cold=cold, heat_time=time, id="result")

    @rule(action=st.sampled_from(["acknowledge", "shelve", "unshelve"]), name=NAMES)
    def command(self, action, name):
        before = len(self.room.heard)
        refusal = self.both("command", action, name, seconds=900)
        assert not refusal or not any(each.user for each in self.room.heard[before:])

    @rule(seconds=st.sampled_from([1, 130, 1000, 30_000]))
    def wait(self, seconds):
        self.both("wait", seconds)

    @rule(seconds=st.sampled_from([-86_400, -30, 30, 86_400]))
    def step_clock(self, seconds):
        assert all(line.endswith("updated") for line in self.both("step_clock", seconds))

    @rule(has_model=st.booleans(), out_of_service=st.lists(NAMES, max_size=1))
    def reload(self, has_model, out_of_service):
        # Silences are timed from the start, so these two alarms do differ after a restart.
        watched = camera(
            CLASSES if has_model else (), thickness_limits=(0.2, 0.4), no_verdict_seconds=2e6
        )
        for room in self.rooms:
            room.cameras["strand1"] = watched
        wanted = {"out_of_service": out_of_service, "silent_feed_seconds": 2e6}
        self.both("reload", **wanted)
        assert self.both("reload", **wanted) == []

    @rule()
    def restart(self):
        before = self.twin.system.alarms()
        assert self.twin.restart() == []
        assert self.twin.system.alarms() == before

    @invariant()
    def a_subscriber_knows_all_that_there_is_to_know(self):
        for alarm in self.room.system.alarms():
            if told := self.retained.get(alarm.alarm):
                assert {name: getattr(told, name) for name in Alarm.model_fields} == dict(alarm)
            else:
                assert not alarm.present and alarm.state in ("normal", "out_of_service")

    @invariant()
    def a_condition_is_hidden_only_for_a_reason(self):
        running, now = self.room.system.strand_running("strand1"), self.room.now
        for alarm in self.room.system.alarms():
            assert alarm.active == (alarm.present and alarm.state in SEEN)
            assert alarm.acknowledged == (alarm.state not in ("unacknowledged", "returned"))
            if alarm.state == "suppressed":
                assert not running and not alarm.alarm.endswith(("camera_fault", "fouling"))
            if alarm.state == "shelved":
                assert now < alarm.shelved_until <= now + timedelta(seconds=900)


TestPlant = Plant.TestCase
TestPlant.settings = settings(max_examples=100, stateful_step_count=40)


@given(st.lists(RUNS, max_size=20).map("".join))
def test_unusable_frames_change_nothing_that_the_usable_ones_decide(letters):
    def abnormal(letters):
        return [line for line in ControlRoom().pallets(letters) if "abnormal" in line]

    assert abnormal(letters) == abnormal(letters.replace("x", ""))


@given(st.text(".uo", max_size=80))
def test_no_order_of_verdicts_makes_an_alarm_come_and_go_quickly(letters):
    room = ControlRoom()
    room.pallets(letters)
    times = [each.since for each in room.heard if each.event in ("raised", "cleared")]
    assert all(later - earlier >= timedelta(minutes=2) for earlier, later in pairwise(times))


def test_weighted_votes_halve_the_false_alarms_of_five_in_seven_and_come_no_later():
    ours, plain = alarm_week.compare(range(2000, 2003), alarm_week.Conditions())
    assert plain.false > 60 and len(ours.caught) > 150
    assert ours.false <= plain.false / 2
    assert fmean(ours.delays) <= fmean(plain.delays)
    assert fmean(ours.caught) >= 0.97
