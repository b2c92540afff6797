import csv
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.manifest import BofManifest
from sinterwatch.bof.records import parse_heats
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.bof.table import classify_table
from sinterwatch.bundle.store import read_bundle, write_bundle
from sinterwatch.errors import InputError
from sinterwatch.messages.bof import Rejection
from sinterwatch.simulator.converter import simulate_heats, write_heats

HEAT = simulate_heats(1, seed=7)[0]


@pytest.fixture(scope="module")
def classifier(sim_bof_bundle):
    return HeatClassifier.load(sim_bof_bundle)


def parse(heat, **settings):
    return parse_heats(json.dumps(heat).encode(), RecordSettings(**settings))[0]


def classify(classifier, heat, **settings):
    return classifier.classify(parse(heat, **settings), instance="test", origin="simulated")


def classify_file(classifier, path):
    return list(classify_table(classifier, path, encoding=None, instance="test", origin="replay"))


def content(answer):
    return answer.model_dump(exclude={"id", "time"})


@pytest.mark.parametrize(
    ("more_scrap", "label", "sign"), [(4000, "too_cold", -1), (-4000, "too_hot", 1)]
)
def test_scrap_cools_a_heat(classifier, more_scrap, label, sign):
    # By the simulator's heat balance, four tonnes make 30 °C.
    results = [
        classify(classifier, heat | {"scrap_weight": heat["scrap_weight"] + more_scrap})
        for heat in simulate_heats(50, seed=7)
    ]
    assert mean(result.labels[label] for result in results) > 0.5
    assert 15 < sign * mean(result.expected_error_celsius for result in results) < 35


@pytest.mark.parametrize(
    ("sent", "settings"),
    [
        ({name.upper(): value for name, value in HEAT.items()}, {}),
        ({name: f" {value}" for name, value in HEAT.items()}, {}),
        ({name: str(value).replace(".", ",") for name, value in HEAT.items()}, {}),
        (HEAT | {"shift": {"crew": ["a"]}, "end_temp": None}, {}),
        (
            {n: v for n, v in HEAT.items() if n != "lime"} | {"CaO_t": HEAT["lime"] / 1000},
            {"names": {"cao_t": "lime"}, "units": {"lime": {"scale": 1000}}},
        ),
    ],
)
def test_a_record_as_plants_send_it_is_the_same_heat(classifier, sent, settings):
    assert content(classify(classifier, sent, **settings)) == content(classify(classifier, HEAT))
    assert classifier.known_inputs(parse(sent, **settings)) == classifier.known_inputs(parse(HEAT))


def test_the_manuals_record_and_config_work(classifier):
    page = (Path(__file__).parents[2] / "docs" / "heats.md").read_text()
    fences = dict(
        re.findall(r"```(json|toml)\n(.*?)```", page, re.DOTALL)[::-1]
    )  # the first of each
    result = classify(classifier, json.loads(fences["json"]))
    assert (result.missing, result.out_of_range) == (["hm_mn"], [])
    settings = tomllib.loads(fences["toml"])["bof"]
    del settings["model"]
    sent = {"HEAT_NO": 7, "time": "03/04/2026 12:00", "hm_weight": "201,300", "lime": "BAD"}
    record = parse(sent, **settings)
    assert (record.heat_id, record.time.isoformat()) == ("7", "2026-04-03T10:00:00+00:00")
    assert (record.inputs["hm_weight"], record.inputs["lime"]) == (201_300, None)


def test_a_few_odd_inputs_are_scored_and_flagged_by_name(classifier):
    assert classify(classifier, HEAT | {"grade": HEAT["grade"].lower()}).quality == "good"
    odd = {"hm_weight": 201.5, "grade": "new", "hm_si": None, "lime": "-9999"}
    result = classify(classifier, HEAT | odd, missing_codes=[-9999])
    assert (result.quality, result.missing) == ("doubtful", ["hm_si", "lime"])
    assert result.out_of_range == ["hm_weight", "grade"]


@pytest.mark.parametrize("name", ["hm_weight", "scrap_weight", "lime", "ore"])
def test_tonnes_for_kilograms_are_flagged(classifier, name):
    assert classify(classifier, HEAT | {name: HEAT[name] / 1000}).out_of_range == [name]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (dict.fromkeys(["lime", "ore", "oxygen", "offgas_co2_share"]), "too early"),
        (dict.fromkeys(["hm_temp", "lime", "oxygen", "offgas_co2_share"], 0), "too early"),
        ({"target_temp": 0}, "target_temp is missing"),
        ({"lime": "9 t"}, "lime: '9 t' is not a number"),
        ({"lime": "NaN"}, "lime: 'NaN'"),
        ({"lime": float("inf")}, "lime: inf is not a finite"),
        ({"lime": "9,100"}, "could be 9100 or 9.1"),
        ({"lime": [9100]}, "lime: [9100]"),
        ({"grade": {"a": 1}}, "grade: "),
    ],
)
def test_a_heat_that_cannot_be_scored_is_rejected_with_the_cause(classifier, change, cause):
    rejection = classify(classifier, HEAT | change)
    assert cause in rejection.reason and rejection.heat_id == HEAT["heat_id"]


ANYTHING = st.none() | st.floats() | st.integers() | st.booleans() | st.text(st.characters())


@given(change=st.dictionaries(st.sampled_from(list(HEAT)[2:]), ANYTHING, max_size=3))
def test_any_inputs_give_consistent_probabilities_or_a_rejection(classifier, change):
    answer = classify(classifier, HEAT | change)
    answer.model_dump_json()
    json.dumps(classifier.known_inputs(parse(HEAT | change)), allow_nan=False)
    if not isinstance(answer, Rejection):
        inner, outer, cold, hot = answer.probabilities.values()
        assert 0 <= inner <= outer <= 1 and min(cold, hot) >= 0
        assert outer + cold + hot == pytest.approx(1, abs=1e-9)


def test_a_table_gives_what_its_records_give(classifier, tmp_path):
    write_heats(tmp_path / "heats.csv", 1100, seed=3)
    from_table = classify_file(classifier, tmp_path / "heats.csv")
    from_records = [classify(classifier, heat) for heat in simulate_heats(1100, seed=3)]
    assert list(map(content, from_table)) == list(map(content, from_records))


def test_a_bad_row_is_rejected_and_the_rest_go_on(classifier, tmp_path):
    heats = [HEAT | {"lime": "lots"}, HEAT | {"heat_id": ""}, HEAT]
    with (tmp_path / "heats.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEAT, *(heat.values() for heat in heats), ["8", "BOF1", 5]])
    dirty, nameless, good, cut = classify_file(classifier, tmp_path / "heats.csv")
    assert "heats.csv, row 2: lime: 'lots'" in dirty.reason
    assert "row 3: heat_id is missing" in nameless.reason
    assert "row 5: the row has 3 cells" in cut.reason
    assert (good.quality, good.origin) == ("good", "replay")


def test_another_kind_of_table_is_refused_whole(classifier, tmp_path):
    (tmp_path / "other.csv").write_text("heat_id,weight\n1,2\n")
    with pytest.raises(InputError, match=r"no column 'target_temp'.*read as 'heat_id', 'weight'"):
        classify_file(classifier, tmp_path / "other.csv")


def test_loading_replays_the_known_answers(sim_bof_bundle, tmp_path):
    manifest, files = read_bundle(sim_bof_bundle, BofManifest)
    swapped = manifest.model_copy(update={"numbers": manifest.numbers[::-1]})
    write_bundle(tmp_path / "bof", swapped, files)
    with pytest.raises(InputError, match="known answers"):
        HeatClassifier.load(tmp_path / "bof")


def test_scoring_loads_no_training_library():
    script = "import sys, sinterwatch.bof.classifier; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "scipy", "sklearn", "onnx", "matplotlib"} & set(loaded)


def test_influences_show_the_simulator_s_heat_balance_even_in_an_extreme_heat(classifier):
    usual = HEAT | {each.name: each.centre for each in classifier.manifest.numbers}
    change = {"scrap_weight": usual["scrap_weight"] + 8000, "hm_temp": usual["hm_temp"] - 30}
    first, second, *others = classify(classifier, usual | change).influences_celsius.items()
    assert first == ("scrap_weight", pytest.approx(-60, rel=0.35))
    assert second == ("hm_temp", pytest.approx(-22, rel=0.35))
    assert all(abs(celsius) < 5 for _, celsius in others)


def test_a_bundle_without_its_misses_takes_the_interval_from_its_curve(classifier, sim_bof_bundle):
    manifest, files = read_bundle(sim_bof_bundle, BofManifest)
    older = manifest.model_copy(update={"usual_misses": None, "correction": None})
    result, usual = classify(HeatClassifier(older, files), HEAT), classify(classifier, HEAT)
    assert (result.probabilities, result.correction_celsius) == (usual.probabilities, None)
    assert result.error_interval_celsius == pytest.approx(usual.error_interval_celsius, abs=3)
