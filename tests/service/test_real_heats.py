"""The later real heats through the daemon, as level 2 would send them."""

import csv

import numpy as np
import pytest

from sinterwatch.training.bof.evaluate import evaluate_bof
from sinterwatch.training.bof.heats import Columns
from sinterwatch.training.bof.train import train_bof
from tests.support.plant import EVENTS, HEATS, OUTCOMES, REJECTED, RESULTS, STATUS, wait_for_results

EARLIER = 1237
TOTALS = ("o2_chronom_sum", "o2_flow_sum", "blow_s", "heat_s", "offgas_co_sum", "offgas_co2_sum")
CONFIG = """[bof]
model = "{model}"
score_when = "event == 'blow_end'"
names = {{ "charge.hot_metal.temp" = "hm_temp" }}
"""


def messages(heat):
    rest, key = dict(heat), {"heat_id": heat["heat_id"]}
    reading = key | {name: rest.pop(name) for name in ("end_temp", "end_carbon")}
    blow = key | {name: rest.pop(name) for name in TOTALS} | {"event": "blow_end"}
    lab = key | {name: {"value": rest.pop(name), "quality": "good"} for name in ("hm_si", "hm_mn")}
    charge = {"charge": {"hot_metal": {"temp": rest.pop("hm_temp")}}, **rest}
    first = [charge, lab] if int(heat["heat_id"]) % 2 else [lab, charge]
    return [*((HEATS, part) for part in (*first, blow)), (OUTCOMES, reading)]


def test_in_parts_and_through_kills_the_daemon_gets_what_evaluate_gets(
    data_dir, tmp_path, broker, start_daemon
):
    header, *lines = (data_dir / "heats" / "evraz.csv").read_text("utf-8").splitlines(True)
    earlier, later, model = tmp_path / "earlier.csv", tmp_path / "later.csv", tmp_path / "bof"
    earlier.write_text("".join([header, *lines[:EARLIER]]), "utf-8")
    later.write_text("".join([header, *lines[EARLIER:]]), "utf-8")
    train_bof(earlier, model, Columns("heat_id", "end_temp", "target_temp"))
    evaluation = evaluate_bof(model, later)
    expected = evaluation.predictions
    assert expected.mean_auc >= 0.735 and expected.mean_miss <= 16.3
    assert 0.76 <= expected.coverage <= 0.84 and len(evaluation.biased_from) <= 1

    plant, daemon = broker.subscriber(), start_daemon(CONFIG.format(model=model))
    plant.wait_for(STATUS, state="online")
    heats = list(csv.DictReader([header, *lines[EARLIER:]]))
    for start in range(0, len(heats), 140):
        batch = heats[start : start + 140]
        for heat in batch:
            for topic, message in messages(heat):
                plant.publish(topic, message)
        if start % 280 == 0:
            wait_for_results(plant, batch[:30])
            daemon.kill()
            daemon.start()
        wait_for_results(plant, batch)
    assert abs(daemon.metric("sinterwatch_bof_bias_celsius")) < 9
    assert daemon.stop() == 0

    results = list({result["id"]: result for result in plant.bodies(RESULTS)}.values())
    assert [result["heat_id"] for result in results] == expected.ids
    for name, wanted in (
        ("expected_error_celsius", expected.expected_errors),
        ("error_interval_celsius", expected.intervals),
    ):
        assert np.array([result[name] for result in results]) == pytest.approx(wanted, abs=0.11)
    stated = np.array([list(result["probabilities"].values()) for result in results])
    assert stated == pytest.approx(expected.probabilities, abs=3e-4)
    corrections = expected.expected_errors - evaluation.uncorrected.expected_errors
    assert [each["correction_celsius"] for each in results] == pytest.approx(corrections, abs=0.21)
    assert np.mean([bool(result["mid_blow"]) for result in results]) <= 0.05
    assert not plant.bodies(REJECTED)
    assert len({each["id"] for each in plant.bodies(EVENTS, alarm="bof/bias", event="raised")}) <= 1
    assert not plant.bodies(EVENTS, alarm="bof/rejections")
