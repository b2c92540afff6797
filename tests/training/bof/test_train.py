import csv
import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.labels import Tolerances
from sinterwatch.bof.table import classify_table
from sinterwatch.errors import InputError
from sinterwatch.learn.metrics import auc
from sinterwatch.simulator.converter import simulate_heats, write_heats
from sinterwatch.tables.write import write_csv
from sinterwatch.training.bof.calibration import fit_calibrator
from sinterwatch.training.bof.evaluate import evaluate_bof
from sinterwatch.training.bof.heats import Columns
from sinterwatch.training.bof.scores import Predictions
from sinterwatch.training.bof.train import train_bof
from tests.support.daemon import sinterwatch

COLUMNS = Columns("heat_id", "end_temp", "target_temp")
FLAGS = ["--id", "heat_id", "--actual", "end_temp", "--target", "target_temp"]


def write(path, heats):
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, list(heats[0]), (heat.values() for heat in heats))
    return path


def classify(bundle, table):
    classifier = HeatClassifier.load(bundle)
    return list(classify_table(classifier, table, encoding=None, instance="test", origin="replay"))


def test_the_plain_command_on_real_heats_is_safe_and_meets_its_targets(data_dir, tmp_path):
    table = data_dir / "heats" / "evraz.csv"
    printed = sinterwatch("train", "bof", table, "--out", tmp_path / "bof", *FLAGS).stdout
    manifest = HeatClassifier.load(tmp_path / "bof").manifest
    assert set(manifest.left_out) == {"end_carbon", "lining_age"}
    assert all(name in printed for name in ("end_carbon", "lining_age", "hm_si"))
    aucs = {label: score.auc[0] for label, score in manifest.held_out.items()}
    assert np.mean(list(aucs.values())) >= 0.735 and manifest.correction
    assert aucs["too_cold"] >= 0.80 and aucs["too_hot"] >= 0.71
    results = classify(tmp_path / "bof", table)
    assert len(results) == 2063 and not manifest.simulated
    assert 150 < sum("hm_si" in result.missing for result in results) < 250
    assert sum(bool(result.out_of_range) for result in results) < 60

    totals = (
        "o2_chronom_sum",
        "o2_flow_sum",
        "blow_s",
        "heat_s",
        "offgas_co_sum",
        "offgas_co2_sum",
    )
    heats = list(csv.DictReader(table.read_text("utf-8").splitlines()))[-300:]
    early = [heat | {n: 0.6 * float(heat[n]) for n in totals if heat[n]} for heat in heats]
    early = classify(tmp_path / "bof", write(tmp_path / "early.csv", early))
    assert np.mean([bool(r.mid_blow) and r.quality == "doubtful" for r in early]) >= 0.95


def test_new_simulated_heats_show_real_imperfect_and_calibrated_skill(sim_bof_bundle, tmp_path):
    write_heats(tmp_path / "new.csv", 2000, seed=9)
    evaluation = evaluate_bof(sim_bof_bundle, tmp_path / "new.csv", report=tmp_path / "new.html")
    figures = json.loads(json.dumps(evaluation.as_json(), allow_nan=False))
    assert (figures["heats"], figures["seen_in_training"], figures["simulated"]) == (2000, 0, True)
    for label in ("too_cold", "too_hot"):
        assert 0.8 < figures["labels"][label]["auc"] < 0.95
        assert figures["alarms"][label]["precision"] > 0.6
    for truth, stated in evaluation.predictions.by_label.values():
        for third in np.array_split(np.argsort(stated), 3):
            assert stated[third].mean() == pytest.approx(truth[third].mean(), abs=0.07)
    assert "simulated heats" in (tmp_path / "new.html").read_text()


def test_the_calibrator_recovers_a_known_distribution_of_errors():
    random = np.random.default_rng(0)
    scores = random.normal(size=8000)
    thresholds = np.array([-30, -15, -10, 0, 10, 15, 30])
    errors = 12 * scores + random.logistic(3, 6, len(scores))
    calibrator = fit_calibrator(scores, errors, thresholds, np.array([1, 2, 4, 5]))
    probes = np.array([[-1], [0], [1]])
    answers = calibrator.answers(probes[:, 0])
    assert answers[:, :4] == pytest.approx(
        expit((thresholds[[1, 2, 4, 5]] - 12 * probes - 3) / 6), abs=0.02
    )
    assert answers[:, 4] == pytest.approx([-9, 3, 15], abs=1)


def test_evaluating_on_training_heats_says_that_it_flatters(sim_bof_bundle, tmp_path):
    heats = simulate_heats(30, seed=1) + simulate_heats(3, seed=5)
    heats[-1]["end_temp"], heats[-2]["lime"] = 0, "lots"
    summary = evaluate_bof(sim_bof_bundle, write(tmp_path / "old.csv", heats)).summary()
    assert "trained on 30 of these heats" in summary and "on 31 heats" in summary
    assert "row 33: lime" in summary and "Left out 1 of" in summary


def test_one_heat_can_be_evaluated_and_none_cannot(sim_bof_bundle, tmp_path):
    (heat,) = simulate_heats(1, seed=5)
    table = write(tmp_path / "one.csv", [heat])
    assert evaluate_bof(sim_bof_bundle, table, report=tmp_path / "r").as_json()["mean_auc"] is None
    with pytest.raises(InputError, match="no heat that can be scored"):
        evaluate_bof(sim_bof_bundle, write(table, [heat | {"end_temp": None}]))


def test_readings_that_follow_no_input_have_no_skill_and_raise_no_alarm(tmp_path):
    heats = simulate_heats(300, seed=4)
    for heat, error in zip(heats, np.random.default_rng(0).normal(0, 18, 300), strict=True):
        heat["end_temp"] = heat["target_temp"] + round(error)
    table = write(tmp_path / "noise.csv", heats)
    manifest = train_bof(table, tmp_path / "bof", COLUMNS, tolerances=(7.5, 20)).manifest
    assert manifest.no_skill == ["within_7.5", "within_20", "too_cold", "too_hot"]
    assert manifest.alarm_thresholds == {}
    assert classify(tmp_path / "bof", table)[0].no_skill == manifest.no_skill


def test_the_same_heats_and_seed_give_the_same_model_in_any_column_order(tmp_path):
    heats = [heat | {"<b>ore</b>": heat["ore"] % 7} for heat in simulate_heats(120, seed=4)]
    mirrored = [dict(reversed(heat.items())) for heat in heats]
    first, second = (
        train_bof(write(tmp_path / f"{n}.csv", rows), tmp_path / n, COLUMNS).manifest
        for n, rows in (("a", heats), ("b", mirrored))
    )
    assert first.id == second.id == HeatClassifier.load(tmp_path / "a").id
    report = (tmp_path / "a" / "report.html").read_text()
    assert first.id in report and "&lt;b&gt;ore" in report and "<b>ore" not in report


def test_later_readings_never_reach_the_model_that_is_scored_on_them(tmp_path):
    heats = simulate_heats(100, seed=6)
    changed = heats[:60] + [heat | {"end_temp": 1600 + n} for n, heat in enumerate(heats[60:])]
    first, second = (
        train_bof(write(tmp_path / f"{n}.csv", rows), tmp_path / n, COLUMNS).uncorrected
        for n, rows in (("a", heats), ("b", changed))
    )
    np.testing.assert_array_equal(first.probabilities, second.probabilities)


def test_the_alarm_threshold_is_the_lowest_that_was_precise_enough():
    # Heats stated at 0.6 are cold half the time, and those at 0.8 always.
    cold = np.tile([0.1, 0.1, 0.6, 0.6, 0.8], 40)
    errors = np.tile([0, 0, 0, -30, -30], 40)
    stated = np.column_stack([1 - cold, 1 - cold, cold, 0 * cold])
    base_rates = {"within_10": 0.6, "within_15": 0.6, "too_cold": 0.4, "too_hot": 0.0}
    predictions = Predictions(
        [], errors, stated, errors, Tolerances(), base_rates, np.zeros((200, 2))
    )
    assert predictions.alarm_thresholds(0.6) == {"too_cold": 0.51}
    assert predictions.alarm_thresholds(0.9) == {"too_cold": 0.61}


def test_auc_agrees_with_scikit_learn_on_ties():
    random = np.random.default_rng(0)
    truth, scores = random.random(200) < 0.3, random.integers(5, size=200)
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))
