"""What training makes of a table before it fits anything."""

import numpy as np
import pytest

from sinterwatch.bof.labels import Tolerances
from sinterwatch.errors import InputError
from sinterwatch.simulator.converter import simulate_heats
from sinterwatch.tables.write import write_csv
from sinterwatch.training.bof.encoding import fit_encoder
from sinterwatch.training.bof.heats import Columns, read_training_heats

HEATS = simulate_heats(200, seed=2)
NOISE = np.random.default_rng(0).normal(size=len(HEATS))
ERRORS = np.array([heat["end_temp"] - heat["target_temp"] for heat in HEATS])
READINGS = np.array([heat["end_temp"] for heat in HEATS])
ROWS = np.arange(len(HEATS))


@pytest.fixture
def read(tmp_path):
    def read(heats=HEATS, said=None, **columns):
        rows = [
            heat | {n: values[i] for n, values in columns.items()} for i, heat in enumerate(heats)
        ]
        with (tmp_path / "heats.csv").open("w", encoding="utf-8", newline="") as file:
            write_csv(file, list(rows[0]), (row.values() for row in rows))
        roles = {"id": "heat_id", "actual": "END TEMP", "target": "target_temp"} | (said or {})
        return read_training_heats(tmp_path / "heats.csv", Columns(**roles), Tolerances())

    return read


def test_an_ordinary_table_loses_nothing(read):
    heats = read()
    assert heats.errors.tolist() == ERRORS.tolist()
    assert (heats.category_names, len(heats.number_names)) == (["grade"], 11)
    assert heats.columns.actual == "end_temp"
    assert not heats.left_out and not heats.simulated


@pytest.mark.parametrize(
    "leak",
    [
        READINGS * 1.8 + 32,
        READINGS + 3 * NOISE,
        -ERRORS,
        np.abs(ERRORS),
        np.where(np.abs(ERRORS) <= 15, "hit", "miss"),
        np.where(ERRORS < -15, 40 + NOISE, None),
        np.where(ROWS % 3, None, READINGS),
    ],
    ids=["fahrenheit", "second probe", "shortfall", "miss", "verdict", "reblow", "now and then"],
)
def test_an_input_that_gives_the_outcome_away_is_refused_by_name(read, leak):
    with pytest.raises(InputError, match="'x' reveals the outcome"):
        read(x=leak)
    assert "x" in read(x=leak, said={"ignore": ["X"]}).left_out


def test_two_inputs_that_add_up_to_the_reading_are_refused_by_name(read):
    rise = READINGS - [heat["hm_temp"] for heat in HEATS]
    with pytest.raises(InputError, match="calculated from 'hm_temp' and 'rise': use --ignore"):
        read(rise=rise)
    assert "follows 'hm_temp' and 'rise' to within 1." in read(rise=rise + 1.5 * NOISE).notices[0]


def test_a_strong_honest_input_is_kept(read):
    assert "sublance" in read(sublance=READINGS - 45 + 10 * NOISE).number_names


def test_an_input_that_follows_widely_spread_targets_is_kept(read):
    targets = 1620 + 40 * (ROWS * 7 % 4)
    heats = read(target_temp=targets, end_temp=targets + ERRORS / 2, liquidus=targets - 120 + NOISE)
    assert "liquidus" in heats.number_names


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("lining_age", 900 + ROWS, "counts time"),
        ("day", [f"March {row // 10}" for row in ROWS], "values rarely repeat"),
        ("shop", [2] * len(ROWS), "never changes"),
        ("remark", [None] * len(ROWS), "empty"),
        ("EndCarbon", NOISE, "measured with the outcome"),
        ("终点碳", NOISE, "measured with the outcome"),
    ],
)
def test_a_misleading_column_is_left_out_with_a_notice(read, name, values, reason):
    heats = read(**{name: values})
    assert name not in heats.number_names + heats.category_names
    assert any(name in notice and reason in notice for notice in heats.notices)


def test_names_that_only_look_like_outcomes_are_kept(read):
    assert not read(blend=NOISE, end_carbon_aim=NOISE[::-1]).left_out
    chosen = read(end_carbon=NOISE, said={"inputs": ["end_carbon", "converter"]})
    assert chosen.number_names == ["target_temp", "end_carbon"]
    assert chosen.category_names == ["converter"]


def test_codes_for_not_measured_are_told_from_real_zeros(read):
    sample = {name: np.where(ROWS % 10, 1 + NOISE**2, 0) for name in ("s", "p", "v")}
    columns = sample | {"probe": np.where(ROWS % 30, 1350 + NOISE, 0)}
    columns |= {"flow": np.where(ROWS % 7, 5 + NOISE, -9999)}
    codes = {name: found for name, found in read(**columns).missing_codes.items() if found}
    assert codes == {name: [0] for name in [*sample, "probe", "target_temp"]} | {"flow": [-9999]}
    told = read(**columns, said={"zero_is_real": ["s"], "zero_is_missing": ["ore"]})
    assert (told.missing_codes["s"], told.missing_codes["ore"]) == ([], [0])


def test_heats_without_a_number_or_a_plausible_reading_and_repeats_are_left_out(read):
    unmeasured = [heat | {"end_temp": t} for heat, t in zip(HEATS, (0, None, 16500), strict=False)]
    heats = read([*HEATS, *unmeasured, HEATS[5], HEATS[6] | {"heat_id": None}])
    assert heats.errors.tolist() == ERRORS.tolist()
    assert "Left out 2 of the heats, from row 202: end_temp is blank or 0." in heats.notices


def test_heats_are_put_oldest_first(read):
    ids = [heat["heat_id"] for heat in HEATS]
    assert read(HEATS[::-1]).ids == ids
    assert read(time=[f"2026-03-01 {23 - r // 60}:{59 - r % 60:02}" for r in ROWS]).ids == ids[::-1]


def test_times_that_cannot_order_the_heats_are_not_passed_over_in_silence(read):
    notices = " ".join(read(time=["night"] * len(ROWS)).notices)
    assert "row 2: time: 'night' is not a date" in notices and "table's order" in notices
    with pytest.raises(InputError, match="--dates"):
        read(time=["03/04/2026"] * len(ROWS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"end_temp": READINGS * 1.8 + 32}, "0 usable heats.*end_temp is outside"),
        ({"lime": ["ca. 9000", *NOISE[1:]]}, "row 2: lime: 'ca. 9000' is not a number"),
        ({"lime": [f"{9000 + row % 9} kg" for row in ROWS]}, "lime: '9000 kg'.*199 more"),
        ({"lime": [-1e299, *NOISE[1:]]}, "row 2: lime: -1e.299 is too large"),
        ({"said": {"inputs": ["end_temp"]}}, "the outcome itself"),
        ({"said": {"ignore": ["lyme"]}}, "no column 'lyme'"),
        ({"said": {"actual": "target_temp"}}, "the same column"),
        ({"said": {"inputs": ["target_temp"]}}, "no usable input"),
    ],
)
def test_a_table_that_cannot_be_trained_on_says_why(read, change, cause):
    with pytest.raises(InputError, match=cause):
        read(**change)


def test_one_typing_error_does_not_stretch_a_small_tables_range(read):
    heats = read(HEATS[:60], hm_weight=[2_003_000, *(200_000 + 3000 * NOISE)])
    (weight,) = (each for each in fit_encoder(heats, ROWS[:60]).numbers if each.name == "hm_weight")
    assert weight.high < 230_000


def test_numbered_grades_can_be_read_as_categories(read):
    grades = [("1008", "1010", "304", "304L")[row % 4] for row in ROWS]
    assert read(grade=grades, said={"categories": ["grade"]}).category_names == ["grade"]


def test_a_grade_in_a_doubtful_code_page_does_not_go_into_a_bundle(read, tmp_path):
    read(grade=["螺纹钢", "S355"] * 100)
    path, columns = tmp_path / "heats.csv", Columns("heat_id", "end_temp", "target_temp")
    path.write_bytes(path.read_text("utf-8").encode("gbk"))
    with pytest.raises(InputError, match="--encoding"):
        read_training_heats(path, columns, Tolerances())
    assert "螺纹钢" in read_training_heats(path, columns, Tolerances(), "gbk").inputs.categories
