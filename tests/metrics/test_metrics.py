import subprocess
import urllib.request
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from prometheus_client import generate_latest

from sinterwatch.messages.envelope import utc_now
from sinterwatch.metrics.catalogue import SCRAPED
from sinterwatch.metrics.counters import Metrics
from sinterwatch.metrics.server import serve
from sinterwatch.overview import ModelInfo
from sinterwatch.settings import Address
from tests.support.alarms import ControlRoom, heat_result, red_layer
from tests.support.overviews import a_plant, a_verdict

MEASURED = ("state_probability_ratio", "red_layer_", "zone_", "discharge_period_seconds")


def scrape(plant, metrics=None):
    """Each value by its name, less the prefix, and its label values."""
    return {
        (sample.name.removeprefix("sinterwatch_"), *sample.labels.values()): sample.value
        for family in (metrics or Metrics(lambda: plant)).collect()
        for sample in family.samples
    }


def test_the_metrics_say_what_the_overview_does():
    expected = {
        ("state", "strand1", "under"): 1,
        ("state", "strand1", "normal"): 0,
        ("state_probability_ratio", "strand1", "under"): 0.7,
        ("zone_thickness_ratio", "strand1", "2"): 0.45,
        ("discharge_period_seconds", "strand1"): 41,
        ("frames_dropped_total", "strand1"): 3,
        ("alarms", "unacknowledged", "high"): 1,
        ("alarm_active", "strand1", "abnormal", "high"): 1,
        ("bof_probability_ratio", "A", "too_cold"): 0.7,
        ("bof_bias_celsius", "A"): -12,
        ("bof_bias_evidence_ratio", "A"): 1.1,
        ("red_layer_approximate", "strand1"): 0,
        ("bof_correction_celsius", "A"): -9,
        ("bof_brier_score", "too_cold"): 0.15,
        ("outbox_messages",): 4,
        ("state_code", "strand1"): 2,
        ("red_layer_thickness_meters", "strand1"): 0.35,
        ("signal_value", "strand1", "feo", "%"): 8.5,
    }
    values = scrape(a_plant())
    assert {key: values[key] for key in expected} == expected
    assert {name for name, *_ in values} >= SCRAPED.keys()


def test_a_red_layer_from_colours_is_marked():
    layer = red_layer(0.5).model_copy(update={"approximate": True})
    plant = a_plant(verdict=a_verdict().model_copy(update={"red_layer": layer}))
    assert scrape(plant)["red_layer_approximate", "strand1"] == 1


@pytest.mark.parametrize(
    ("fields", "quality"),
    [
        ({"quality": "camera_fault", "state": "unknown"}, "camera_fault"),
        ({"valid_until": "2020-01-01T00:00:00Z"}, "stale"),
    ],
)
def test_a_dead_camera_shows_unknown_and_no_measurements(fields, quality):
    values = scrape(a_plant(verdict=a_verdict(**fields)))
    assert [key[2] for key, value in values.items() if key[0] == "state" and value] == ["unknown"]
    assert values["quality", "strand1", quality] == 1
    assert not [name for name, *_ in values if name.startswith(MEASURED)]


def test_a_stuck_daemon_shows_nothing_healthy():
    values = scrape(replace(a_plant(), time=utc_now() - timedelta(minutes=1)))
    assert values["worker_up", "dispatcher"] == 0
    assert values["state", "strand1", "unknown"] == 1
    healthy = (*MEASURED, "camera_status", "broker_connected", "journal_writable", "alarm_active")
    assert not [name for name, *_ in values if name.startswith(healthy)]


def test_converters_are_bounded_and_an_old_heat_shows_only_its_time():
    plant, long_ago = a_plant(), utc_now() - timedelta(hours=3)
    latest = {str(number): heat_result(number, time=long_ago) for number in range(100)}
    names = [name for name, *_ in scrape(replace(plant, bof=replace(plant.bof, latest=latest)))]
    assert names.count("bof_last_heat_timestamp_seconds") == 16
    assert "bof_probability_ratio" not in names


def test_counters_start_at_zero_so_that_the_first_event_has_a_rate():
    metrics = Metrics(a_plant)
    keys = [
        ("verdicts_total", "strand1", "under"),
        ("heats_total", "rejected"),
        ("alarms_raised_total", "high"),
        ("worker_failures_total", "dispatcher"),
        ("reloads_total", "failed"),
    ]
    assert [scrape(None, metrics)[key] for key in keys] == [0] * 5
    (room := ControlRoom()).pallets("uuuuu")
    metrics.verdict(a_verdict())
    metrics.heat("rejected")
    metrics.transition(room.heard[0])
    metrics.worker_failed("dispatcher")
    metrics.reload(ok=False)
    assert [scrape(None, metrics)[key] for key in keys] == [1] * 5


def test_promtool_finds_nothing_to_say_even_of_odd_class_names():
    metrics = Metrics(lambda: a_plant(model=ModelInfo("m1", ['欠烧 "\\\n}'], False)))
    metrics.latency("judge", 0.01, "strand1")
    with serve(metrics, Address("127.0.0.1", 0)) as port:
        text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
    assert "欠烧" in text.decode()


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    lines = generate_latest(Metrics(a_plant).registry).decode().splitlines()
    names = {line.split()[2] for line in lines if line.startswith("# TYPE sinterwatch_")}
    assert {
        name for name in names if f"`{name.removeprefix('sinterwatch_')}`" not in manual
    } == set()
