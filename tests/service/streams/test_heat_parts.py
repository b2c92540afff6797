"""Heats as a level-2 system sends them, and the model's life cycle, with no broker."""

import itertools
import json
from datetime import timedelta

import pytest

from sinterwatch.journal import export
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import RecordsInput
from sinterwatch.service.setup import load_setup
from sinterwatch.service.streams.heats import HeatStream
from sinterwatch.simulator.converter import simulate_heats
from tests.support.core import Core
from tests.support.daemon import sinterwatch
from tests.support.plant import bof_section, heat_records

MERGING = """score_when = "event == 'blow_end'"
names = { "charge.hot_metal.temp" = "hm_temp" }
"""


@pytest.fixture
def core(tmp_path, sim_bof_bundle):
    return Core(tmp_path, bof_section(sim_bof_bundle) + MERGING, HeatStream)


def parts(heat):
    """The charge, the laboratory's analysis, which names no converter, and the end of the blow."""
    rest, key = dict(heat), {"heat_id": heat["heat_id"]}
    lab = {name: {"value": rest.pop(name), "quality": "good"} for name in ("hm_si", "hm_mn")}
    blow = {name: rest.pop(name) for name in ("oxygen", "offgas_co2_share")}
    return [
        {"charge": {"hot_metal": {"temp": rest.pop("hm_temp")}}, "oxygen": 0, **rest},
        key | lab | {"hm_ti": 0.08},
        key | blow | {"event": "blow_end", "converter": heat["converter"]},
    ]


def send(core, messages, kind="heats", **marks):
    core.step(RecordsInput(kind, json.dumps(messages).encode(), "key", **marks))
    core.step()


def sent(core, topic):
    return [json.loads(each) for each in core.pending(f"bof/{topic}")]


def exported(core):
    header, rows = export.heats(core.journal.database, 0, float("inf"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_a_heat_s_messages_give_one_record_in_any_order(core):
    (heat,) = heat_records(1)
    send(core, heat | {"event": "blow_end"})
    for number, order in enumerate(itertools.permutations(range(3))):
        messages = parts(heat | {"heat_id": str(number)})
        for index in order:
            send(core, messages[index])
        send(core, [messages[index] for index in order], repeated=True)
    whole, *results = sent(core, "results")
    last = {result["heat_id"]: result["probabilities"] for result in results}
    assert list(last.values()) == [whole["probabilities"]] * 6
    assert [each["revision"] for each in results if each["heat_id"] == "0"] == [1]
    assert not sent(core, "rejected")
    assert [row["hm_ti"] for row in exported(core)[1:]] == [0.08] * 6


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("has_model", [False, True])
def test_a_heat_whose_converter_is_named_late_stays_one_heat(
    tmp_path, sim_bof_bundle, has_model, repeated
):
    section = bof_section(sim_bof_bundle) if has_model else "[bof]\n"
    core = Core(tmp_path, section + MERGING, HeatStream)
    (heat,) = heat_records(1)
    key = {"heat_id": heat["heat_id"]}
    send(core, heat | {"event": "blow_end", "converter": None})
    send(core, key | {"end_temp": 1650}, "outcomes")
    for _ in range(2):
        send(core, key | {"converter": "A"}, repeated=repeated)
    send(core, key | {"end_temp": 1655, "converter": "A", "corrected": True}, "outcomes")
    assert [(row["converter"], row["end_temp"]) for row in exported(core)] == [("A", 1655)]
    results = [(each["converter"], each["revision"]) for each in sent(core, "results")]
    assert results == ([(None, 1), ("A", 2)] if has_model else [])

    send(core, heat | {"event": "blow_end", "converter": "B"})
    assert sorted(row["converter"] for row in exported(core)) == ["A", "B"]


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_late_name_moves_the_latest_result_and_its_alarm(core, overtaken):
    core.setup.classifier.alarm_thresholds = {"too_cold": 0}
    named = {"event": "blow_end", "converter": "A", "time": None}
    first, second, third = (each | named for each in heat_records(3))
    send(core, first)
    send(core, second | {"converter": None})
    if overtaken:
        send(core, third)
    send(core, {"heat_id": second["heat_id"], "converter": "A"})
    expected = {"A": third, "default": second} if overtaken else {"A": second}
    latest = core.dispatcher.overview({}).bof.latest
    assert {name: each.heat_id for name, each in latest.items()} == {
        name: each["heat_id"] for name, each in expected.items()
    }
    assert core.alarm("bof-A/too_cold").evidence["heat_id"] == expected["A"]["heat_id"]
    assert core.alarm("bof/too_cold").active == overtaken


def test_a_field_that_the_model_does_not_use_is_kept_unless_it_follows_the_reading(core):
    (heat,) = heat_records(1)
    key = {"heat_id": heat["heat_id"]}
    send(core, [*parts(heat), key | {"Slag": {"FeO": "1,650", "CaO": "44,5"}, "x": float("nan")}])
    send(core, key | {"end_temp": 1650}, "outcomes")
    send(core, key | {"reblow_oxygen": 300})
    (row,) = exported(core)
    assert (row["Slag.FeO"], row["x"], row["end_temp"]) == (1.65, None, 1650)
    assert "reblow_oxygen" not in row and len(sent(core, "results")) == 1


def test_a_heat_that_never_completes_is_reported_once_and_forgotten(core, monkeypatch):
    def after(**time):
        later = utc_now() + timedelta(**time)
        monkeypatch.setattr("sinterwatch.service.streams.heat_parts.utc_now", lambda: later)
        core.step(), core.step()
        return [each["reason"] for each in sent(core, "rejected")]

    monkeypatch.setattr(type(core.context.work.transport), "receiving", True)
    first, second, third = map(parts, heat_records(3))
    send(core, [first[0], second[2], *third])
    assert after(minutes=1) == []
    (lacking,) = after(minutes=3)
    assert "never completed" in lacking and "hm_weight" in lacking
    assert after(hours=3) == [
        lacking,
        "the heat never completed: no message matched bof.score_when",
    ]
    assert len(after(days=8)) == 2
    assert core.journal.database.execute("SELECT count(*) FROM open_heats").fetchone() == (0,)


def test_a_feed_that_never_pauses_does_not_hide_an_incomplete_heat(core, monkeypatch):
    monkeypatch.setattr(type(core.context.work.transport), "receiving", True)
    send(core, {"heat_id": 1})
    later = utc_now() + timedelta(hours=3)
    monkeypatch.setattr("sinterwatch.service.streams.heat_parts.utc_now", lambda: later)
    for limit, reported in ((300, []), (0, ["1"])):
        monkeypatch.setattr("sinterwatch.service.streams.heats.MAX_BUSY_SECONDS", limit)
        core.step(RecordsInput("heats", b'{"heat_id": 2}', "key"))
        assert [each["heat_id"] for each in sent(core, "rejected")] == reported


def test_a_message_that_fits_two_converters_or_would_grow_a_heat_for_ever_is_rejected(core):
    send(core, [{"heat_id": 1, "converter": name} for name in ("A", "B", None)])
    for name in "ab":
        send(core, {"heat_id": 2, name: "x" * 600_000})
    ambiguous, large = (each["reason"] for each in sent(core, "rejected"))
    assert "send `converter`" in ambiguous and "add up to more than" in large


def test_a_second_reading_is_never_dropped_in_silence(core):
    (heat,) = heat_records(1)
    send(core, parts(heat))
    for reading, kept in [
        ({"end_temp": 1620}, 1620),
        ({"end_temp": 1650}, 1620),
        ({"end_temp": {"value": 1640, "quality": 192}, "corrected": True}, 1640),
        ({"withdrawn": True}, None),
    ]:
        send(core, reading | {"heat_id": heat["heat_id"]}, "outcomes")
        assert exported(core)[0]["end_temp"] == kept
    (rejection,) = sent(core, "rejected")
    assert '"corrected": true' in rejection["reason"]


def test_a_new_grade_asks_for_retraining_until_it_is_rare_again(core):
    records = [each | {"event": "blow_end", "converter": "A"} for each in heat_records(70)]
    send(core, [each | {"grade": "HX420"} for each in records[:9]])
    assert not core.alarm("bof/new_grade").active
    send(core, records[9] | {"grade": "HX420"})
    assert "grade HX420. Retrain the model" in core.alarm("bof/new_grade").message
    send(core, records[10:])
    assert not core.alarm("bof/new_grade").active


def test_from_collecting_through_a_bias_to_a_better_model_and_back(tmp_path):
    def play(heats):
        send(core, [{k: v for k, v in heat.items() if k != "end_temp"} for heat in heats])
        send(core, heats, "outcomes")

    def run(*command, status=0):
        done = sinterwatch(*command, "--bof", "--config", config, status=status)
        core.dispatcher.apply(load_setup(core.setup.config))
        core.step(), core.step()
        return done.stdout + done.stderr

    core, config = (
        Core(tmp_path, 'state_dir = "."\n[bof]\n', HeatStream),
        tmp_path / "sinterwatch.toml",
    )
    heats = simulate_heats(400, seed=3)
    assert "the journal has 0 heats" in run("retrain", status=2)
    play(heats[:150])
    assert not sent(core, "results") and len(exported(core)) == 150
    assert "from 150 heats" in run("retrain")
    run("models", "promote", "v1")

    # A new material cools the bath, and is sent as a field that the model does not know.
    coolant = [100 * (number % 5 + 1) for number in range(250)]
    pairs = zip(heats[150:], coolant, strict=True)
    play([h | {"sinter": kg, "end_temp": h["end_temp"] - kg / 10} for h, kg in pairs])
    bias = core.alarm("bof/bias")
    assert bias.active and bias.evidence["bias_celsius"].keys() == {"BOF1", "BOF2"}
    assert all(-38 < celsius < -22 for celsius in bias.evidence["bias_celsius"].values())

    printed = run("retrain")
    assert "Better than" in printed
    assert "on 100 later heats that neither model was trained on" in printed
    run("models", "promote", "latest")
    assert "sinter" in load_setup(core.setup.config).classifier.inputs
    assert "* v2" in run("models", "list")
    assert run("models", "rollback").strip().endswith("v1")
    core.dispatcher.apply(core.setup)  # with no model, there is no bias
    core.step(), core.step()
    assert not core.alarm("bof/bias").active
