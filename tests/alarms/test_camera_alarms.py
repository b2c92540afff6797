import pytest
from pydantic import ValidationError

from sinterwatch.sinter.health import health_of
from tests.support.alarms import ControlRoom, burn_front, camera, red_layer, verdict

RAISED, CLEARED = ["strand1/abnormal raised"], ["strand1/abnormal cleared"]


@pytest.fixture
def room():
    return ControlRoom()


def chances(under=0.0, over=0.0):
    return {"under": under, "normal": 1 - under - over, "over": over}


def test_five_votes_raise_and_five_of_seven_clear(room):
    assert room.pallets("uuuu") == []
    assert room.pallets("u") == RAISED
    assert room.pallets("..u..") == []
    assert room.pallets(".") == CLEARED
    assert room["strand1/abnormal"].state == "returned"


@pytest.mark.parametrize(("votes", "window"), [(5, 7), (8, 20), (3, 3)])
def test_raise_votes_in_every_window_raise_and_one_fewer_never_do(votes, window):
    def heard(bad):
        room = ControlRoom(
            camera(window=window, raise_votes=votes, clear_votes=window), silent_feed_seconds=1e6
        )
        spread_out = "".join("u" if n * bad % window < bad else "." for n in range(window))
        return room.pallets(spread_out * 20)

    assert heard(votes) == RAISED
    assert heard(votes - 1) == []


@pytest.mark.parametrize(("chance", "pallets"), [(1, 4), (0.99, 4), (0.82, 5), (0.6, 16)])
def test_sure_pallets_raise_sooner_and_doubtful_ones_later(room, chance, pallets):
    assert room.pallets("u" * (pallets - 1), probabilities=chances(under=chance)) == []
    assert room.pallets("u", probabilities=chances(under=chance)) == RAISED


@pytest.mark.parametrize(
    ("letter", "health"), [("?", "ok"), ("!", "fouling"), ("!", "saturated"), (".", "ok")]
)
@pytest.mark.parametrize(("deviations", "advice"), [(9, "reduce the"), (-6, "increase the")])
def test_the_burn_front_raises_what_the_model_cannot(room, letter, health, deviations, advice):
    seen = {"burn_front": burn_front(deviations), "probabilities": chances(0.05, 0.05)}
    assert room.pallets(letter * 4, health=health_of(health), **seen) == RAISED
    assert advice in room["strand1/abnormal"].response
    assert "measured from the red layer" in room["strand1/abnormal"].message
    assert room.pallets(letter * 9, health=health_of(health), **seen) == []
    seen["burn_front"] = burn_front(0)
    assert CLEARED[0] in room.pallets(letter * 5, health=health_of(health), **seen)


@pytest.mark.parametrize("health", ["frozen", "obscured", "no_discharge"])
def test_a_picture_that_may_not_show_this_pallet_gives_no_vote(room, health):
    assert room.pallets("!" * 10, health=health_of(health), burn_front=burn_front(9)) == []


def test_a_normal_front_outvotes_a_model_that_a_dirty_window_misleads():
    room = ControlRoom(camera(thickness_limits=(0.2, 0.4)))
    seen = {"probabilities": chances(over=0.95), "burn_front": burn_front(0.3)}
    assert room.pallets("o" * 20, red_layer(0.02), **seen) == ["strand1/red_layer raised"]
    assert "window" in room["strand1/red_layer"].response


def test_the_model_has_no_say_on_a_face_dimmer_than_any_in_training(room):
    front, sure = burn_front(-0.8), chances(over=0.999)
    dim = front.model_copy(update={"dim": True})
    assert room.pallets("o" * 20, probabilities=sure, burn_front=dim) == []
    assert room.pallets("o" * 20, probabilities=sure, burn_front=front) == RAISED


def test_a_class_that_the_front_cannot_see_is_left_to_the_model():
    room = ControlRoom(camera(("normal", "cracked")))
    front = burn_front(1.5, cracked=0.4)
    assert room.pallets("?" * 9, burn_front=front) == []
    seen = {"state": "cracked", "probabilities": {"normal": 0.02, "cracked": 0.98}}
    assert room.pallets("u" * 4, burn_front=front, **seen) == RAISED


@pytest.mark.parametrize(
    ("classes", "words"), [({"欠烧": 4}, '"欠烧"'), ({"过烧": -3}, "under-sintered")]
)
def test_a_high_front_takes_the_plants_class_on_that_side_if_there_is_one(classes, words):
    room = ControlRoom(camera(("normal", *classes)))
    assert room.pallets("????", burn_front=burn_front(9, **classes)) == RAISED
    assert words in room["strand1/abnormal"].message


def test_chance_measurements_of_a_moved_camera_never_add_up(room):
    for _ in range(30):
        room.pallets("????")
        room.pallets("?", burn_front=burn_front(9))
    assert [each.alarm for each in room.heard] == ["strand1/unfamiliar"]


def test_a_lost_face_puts_the_next_verdicts_in_doubt_until_it_is_found(room):
    for _ in range(3):
        room.pallets("?", face_lost=True)
        room.pallets("o" * 8, probabilities=chances(over=0.99))
    assert [each.alarm for each in room.heard] == ["strand1/unfamiliar"]
    assert (
        room.pallets("oooo", probabilities=chances(over=0.99), burn_front=burn_front(-3)) == RAISED
    )


def test_without_learnt_limits_only_a_very_thick_layer_votes(room):
    assert room.pallets("?????", red_layer(0.02), likeliest="over") == []
    assert room.pallets("????", red_layer(0.6), likeliest="normal") == []
    assert RAISED[0] in room.pallets("?????", red_layer(0.6), likeliest="under")


def test_an_alarm_says_what_happened_what_to_do_and_why(room):
    room.pallets("..uuuu")
    room.tell("on_verdict", last := verdict("u", red_layer(0.5), model="m1", confidence=0.9))
    alarm = room["strand1/abnormal"]
    assert (alarm.priority, alarm.message) == (
        "high",
        "5 of the last 7 pallets were under-sintered.",
    )
    assert "reduce the strand speed" in alarm.response
    facts = {"verdict": last.id, "votes": {"under": 5}, "model": "m1", "thickness": 0.5}
    assert facts.items() <= alarm.evidence.items()


def test_a_plant_words_the_response_to_its_own_classes():
    room = ControlRoom(camera(("normal", "欠烧"), responses={"欠烧": "降低机速"}))
    for _ in range(5):
        room.tell("on_verdict", verdict("u", state="欠烧"))
    assert '"欠烧"' in room["strand1/abnormal"].message
    assert room["strand1/abnormal"].response == "降低机速"


def test_a_run_split_between_classes_raises_one_alarm(room):
    assert room.pallets("uouou") == RAISED
    assert "not normal: 3 under, 2 over" in room["strand1/abnormal"].message
    assert room.pallets("ououo") == []
    assert room.pallets("ooo") == ["strand1/abnormal updated"]
    assert "increase the strand speed" in room["strand1/abnormal"].response


def test_a_swing_to_the_opposite_fault_is_announced_again(room):
    room.pallets("uuuuuuu")
    room.command("acknowledge")
    assert room.pallets("ooooooo") == RAISED
    alarm = room["strand1/abnormal"]
    assert (alarm.state, alarm.occurrence, alarm.evidence["state"]) == ("unacknowledged", 2, "over")


def test_unusable_frames_neither_raise_nor_clear(room):
    assert room.pallets("uuuuxxxx") == []
    assert room.pallets("u") == RAISED
    assert room.pallets("....xxxx????") == []
    assert room.pallets(".") == CLEARED


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        (red_layer(0.5), "too thick"),
        (red_layer(0.1), "too thin"),
        (red_layer(peak=1300), "too hot"),
    ],
)
def test_red_layer_limits_need_no_model(layer, words):
    room = ControlRoom(camera(classes=(), peak_limits_celsius=(800, 1200)))
    assert room["strand1/abnormal"].state == "out_of_service"
    assert room.pallets("-----", layer) == ["strand1/red_layer raised"]
    assert words in room["strand1/red_layer"].message
    assert room.pallets("------", red_layer()) == ["strand1/red_layer cleared"]


def test_with_a_model_only_the_plants_own_thickness_limits_count(room):
    assert room.pallets(".......", red_layer(0.5)) == []
    strict = ControlRoom(camera(thickness_limits=(0.2, 0.4)))
    assert strict.pallets(".....", red_layer(0.5)) == ["strand1/red_layer raised"]


def test_until_the_face_is_aimed_only_the_plants_own_limits_count():
    whole_picture = red_layer(0.04, peak=1300, evenness=0)
    room = ControlRoom(camera(classes=(), aimed=False))
    assert room.pallets("-------", whole_picture) == []
    assert "face.corners" in room["strand1/red_layer"].message
    room = ControlRoom(camera(classes=(), aimed=False, peak_limits_celsius=(800, 1200)))
    assert room.pallets("-------", whole_picture) == ["strand1/red_layer raised"]
    assert "too hot" in room["strand1/red_layer"].message


def test_uneven_burn_names_the_zones(room):
    assert room.pallets(".....", red_layer(evenness=0.3)) == ["strand1/uneven raised"]
    assert "thickest in zone 1 and thinnest in zone 2 of 3" in room["strand1/uneven"].message


def test_one_bad_burn_is_one_alarm_unless_that_one_is_shelved():
    room, bad = ControlRoom(camera(thickness_limits=(0.2, 0.4))), red_layer(0.5, evenness=0.3)
    assert room.pallets("u" * 10, bad) == RAISED
    room.command("shelve")
    assert room.pallets("u" * 10, bad) == ["strand1/red_layer raised"]


@pytest.mark.parametrize("states", ["....uuuu", "uuuu....", ".u", "..oo"])
def test_a_dead_lane_alarms_while_the_state_alternates(room, states):
    lane, heard = red_layer(evenness=0.2), []
    for letter in states * 4:
        sure = chances(under=0.99 * (letter == "u"), over=0.99 * (letter == "o"))
        heard += room.pallets(letter, lane, probabilities=sure)
    assert heard.count("strand1/uneven raised") == 1
    assert room["strand1/uneven"].active


def test_a_dead_lane_that_makes_the_face_unfamiliar_raises_both_alarms(room):
    heard = room.pallets("?" * 10, red_layer(evenness=0.1), burn_front=burn_front(0))
    assert heard == ["strand1/uneven raised", "strand1/unfamiliar raised"]


def test_a_bad_burn_that_the_model_doubts_is_still_one_alarm():
    room, bad = ControlRoom(camera(thickness_limits=(0.2, 0.4))), red_layer(0.5, evenness=0.3)
    assert room.pallets("u" * 20, bad, probabilities=chances(under=0.65)) == RAISED


def test_lasting_unfamiliar_input_alarms_and_its_red_layer_is_not_believed(room):
    assert room.pallets("?????.????", red_layer(evenness=0.1)) == []
    assert room.pallets("?") == ["strand1/unfamiliar raised"]
    assert room.pallets("." * 10) == ["strand1/unfamiliar cleared"]


def test_a_stream_of_every_frame_votes_once_a_pallet_and_not_on_dusty_red_layers():
    room = ControlRoom(camera(stream=True, thickness_limits=(0.2, 0.4)))
    assert room["strand1/red_layer"].state == "out_of_service"
    assert room.pallets("u.o" * 66, red_layer(0.01), seconds=1) == []
    assert room.pallets("u.o" * 2, red_layer(0.01), seconds=1) == RAISED


def test_a_stop_suppresses_the_strands_alarms_and_keeps_an_acknowledgement(room):
    room.pallets("uuuuu")
    room.command("acknowledge")
    assert "strand1/abnormal suppressed" in room.strand(running=False)
    assert room.wait(3600) == []
    assert not room["strand1/abnormal"].active
    room.strand(running=True)
    assert (room["strand1/abnormal"].state, room["strand1/abnormal"].occurrence) == (
        "acknowledged",
        1,
    )


@pytest.mark.parametrize("fault", ["no_frames", "frozen", "saturated", "obscured", "no_discharge"])
def test_a_camera_fault_is_never_suppressed(room, fault):
    room.strand(running=False)
    assert room.health(fault) == ["strand1/camera_fault raised"]
    assert room["strand1/camera_fault"].evidence["condition"] == fault
    assert room.health("starting") == []
    assert room.health("ok") == ["strand1/camera_fault cleared"]


def test_fouling_has_a_lower_priority_than_a_fault(room):
    assert room.health("fouling") == ["strand1/fouling raised"]
    assert room["strand1/fouling"].priority == "low"


def test_a_flapping_camera_is_announced_twice_and_then_stands_until_it_settles(room):
    heard = []
    for _ in range(50):
        heard += room.health("no_frames") + room.wait(3) + room.health("ok") + room.wait(3)
    assert [line.split()[1] for line in heard] == ["raised", "cleared", "raised"]
    assert room.wait(120) == ["strand1/camera_fault cleared"]


def test_no_usable_frame_for_too_long_alarms(room):
    assert room.pallets("x" * 14, reason="dust hid the face") == []
    assert room.pallets("x") == ["strand1/no_verdict raised"]
    assert room["strand1/no_verdict"].message.endswith("dust hid the face")
    assert room.pallets(".") == ["strand1/no_verdict cleared"]


def test_a_camera_fault_explains_the_silence_unless_its_alarm_is_out_of_service(room):
    room.health("no_frames")
    assert room.wait(700) == []
    room.reload(out_of_service=["camera_fault"])
    assert room.wait(700) == ["strand1/no_verdict raised"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"raise_votes": 8}, "at most window"),
        ({"window": 12}, "both raise and clear"),
        ({"thickness_limits": (0.4, 0.2)}, "lowest, highest"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        camera(**settings)
