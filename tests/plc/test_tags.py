from dataclasses import replace
from datetime import timedelta
from typing import get_args

import pytest

from sinterwatch.config.load import load_config
from sinterwatch.errors import InputError
from sinterwatch.messages.sinter import Quality
from sinterwatch.plc.layout import Layout
from sinterwatch.plc.registers import encode
from sinterwatch.plc.settings import ModbusSettings
from sinterwatch.plc.tags import QUALITIES, tag_table
from sinterwatch.plc.values import read_tags
from sinterwatch.service.register_layout import dump_layout, next_layout
from tests.metrics.test_metrics import a_plant, a_verdict
from tests.support.alarms import ControlRoom, heat_result

SOURCES = tag_table(Layout({"strand1": 100}, {"A": 5000}), {"strand1": 24}, bof=True)


def registers(plant, seconds_later=0):
    now = plant.time + timedelta(seconds=seconds_later)
    return encode(read_tags(SOURCES, plant, now, 1800), ModbusSettings())


def test_the_registers_say_what_the_overview_does():
    plant = a_plant(pallets=32_770)
    update = {
        "time": plant.time,
        "heat_time": None,
        "heat_id": "B-70000",
        "expected_error_celsius": -12.3,
    }
    result = heat_result(1, cold=0.7).model_copy(update=update)
    plant = replace(plant, bof=replace(plant.bof, latest={"A": result}))
    expected = {100: 2, 101: 500, 103: 1, 104: 0, 105: 2, 106: 1, 107: 1, 112: 350, 121: 450}
    expected |= {143: 65535, 1: 1, 5000: 2, 5001: 65536 - 123, 5002: 700, 5008: 1, 5009: 4464}
    assert expected.items() <= registers(plant).items()
    later = registers(replace(plant, time=plant.time + timedelta(seconds=1801)))
    assert (later[5000], later[5001]) == (0, 32768)


@pytest.mark.parametrize(
    ("no_skill", "marks"),
    [
        ([], [0, 0, 0]),
        (["within_8"], [0, 0, 0]),  # no tag depends on the inner tolerance
        (["within_20", "too_hot"], [1, 0, 1]),
        (["too_cold"], [0, 1, 0]),
    ],
)
def test_a_probability_without_skill_is_marked(no_skill, marks):
    plant = a_plant()
    chances = {"within_8": 0.1, "within_20": 0.2, "too_cold": 0.7, "too_hot": 0.1}
    update = {"time": plant.time, "probabilities": chances, "no_skill": no_skill}
    result = heat_result(1).model_copy(update=update)
    plant = replace(plant, bof=replace(plant.bof, latest={"A": result}))
    assert [registers(plant)[each] for each in (5012, 5013, 5014)] == marks
    assert [registers(plant, 11)[each] for each in (5012, 5013, 5014)] == [65535] * 3


def test_estimated_temperatures_and_a_simulated_camera_are_marked():
    verdict = a_verdict()
    layer = verdict.red_layer.model_copy(update={"approximate": True})
    estimated = a_plant(verdict=verdict.model_copy(update={"red_layer": layer}), origin="simulated")
    unmeasured = a_plant(verdict=verdict.model_copy(update={"red_layer": None}))
    found = [registers(plant) for plant in (a_plant(), estimated, unmeasured)]
    assert [(each[114], each[115]) for each in found] == [(0, 1), (1, 0), (65535, 1)]


def test_a_converter_without_a_name_has_its_alarms_in_its_own_block():
    room, plant = ControlRoom(), a_plant()
    room.system.on_heat(heat_result(1, cold=0.7, converter=None), {"too_cold": 0.5}, [], room.now)
    sources = tag_table(Layout({}, {"default": 5000, "A": 5100}), {}, bof=True)
    tags = read_tags(sources, replace(plant, alarms=room.system.alarms()), plant.time, 1800)
    assert [encode(tags, ModbusSettings())[each] for each in (16, 5006, 5106)] == [1, 1, 0]


def test_a_verdict_past_its_time_is_unknown():
    plant = a_plant()
    plant = a_plant(verdict=a_verdict(valid_until=plant.time + timedelta(seconds=2)))
    assert [registers(plant, 1)[each] for each in (100, 101)] == [2, 500]
    assert [registers(plant, 3)[each] for each in (100, 101, 102, 103)] == [0, 65535, 65535, 0]


def test_a_stuck_dispatcher_stops_the_heartbeat_and_shows_nothing_as_normal():
    plant = a_plant()
    stuck = registers(plant, 11)
    assert stuck[0] == registers(plant)[0]
    assert [stuck[each] for each in (100, 101, 104, 106, 1)] == [0, *[65535] * 4]
    assert registers(replace(plant, time=plant.time + timedelta(seconds=0.5)))[0] != stuck[0]


def test_no_two_tags_share_a_name_or_a_register():
    tags = [tag for source in SOURCES for tag in source.tags]
    places = [(tag.register, tag.bit) for tag in tags if tag.register is not None]
    places += [(tag.register + 1, None) for tag in tags if tag.kind == "long"]
    assert len({tag.name for tag in tags}) == len(tags)
    assert len(set(places)) == len(places)
    assert set(QUALITIES) == set(get_args(Quality))


@pytest.fixture
def config(tmp_path):
    def load(text, **cameras):
        text += "".join(
            f'\n[cameras.{n}]\nsource = "sim://"\n{keys}' for n, keys in cameras.items()
        )
        (tmp_path / "config.toml").write_text(text)
        return load_config(tmp_path / "config.toml")

    return load


def test_no_block_moves_unless_the_config_says_so(config):
    first = config("[modbus]", a="", b="signals.x.register = 5050")
    layout = next_layout(first, None).with_converter("B", first.signals)
    saved = dump_layout(first, layout, None)
    without = config("[opcua]", b="")
    saved = dump_layout(without, next_layout(without, saved), saved)
    grown = next_layout(config("[modbus]", a="", b="", c=""), saved).with_converter("A", [])
    assert grown == Layout({"a": 100, "b": 200, "c": 300}, {"B": 5100, "A": 5000})
    for cameras in ({"b": ""}, {"a": "", "c": "", "b": ""}):
        with pytest.raises(InputError, match="registers of b from 200 to"):
            next_layout(config("[modbus]", **cameras), saved)
    assert next_layout(config("[modbus]", b="register_base = 100"), saved).cameras == {"b": 100}
    with pytest.raises(InputError, match="overlaps the block of converter B"):
        next_layout(config("[modbus]", a="register_base = 5100"), saved)


@pytest.mark.parametrize(
    ("text", "camera", "cause"),
    [
        (
            "",
            "signals.x.register = 1002",
            r"toml: cameras.a.signals.x: a register needs a \[modbus\] section",
        ),
        ("[modbus]", "signals.x.register = 150", "signal x of a overlaps the block of camera a"),
        ("[modbus]", "signals.x.registr = 1002", "did you mean register"),
        ("[modbus]", "signals.Speed.register = 1002", "write Speed as speed"),
        ("modbus.converters.A = 150", "", "camera a overlaps the block of converter A"),
        ('modbus.listen = "0.0.0.0:502"', "", "needs `allow`"),
        ('opcua.listen = "0.0.0.0:4840"', "", r"needs \[opcua.logins\]"),
    ],
)
def test_an_unsafe_or_impossible_config_is_refused(config, text, camera, cause):
    with pytest.raises(InputError, match=cause):
        config(text, a=camera)
