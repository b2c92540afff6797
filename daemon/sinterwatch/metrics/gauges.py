"""The overview as metrics. What is not known now is absent, never left at its last value."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import product
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from sinterwatch import __version__
from sinterwatch.alarms.conditions import BOF
from sinterwatch.messages.alarms import Priority, State
from sinterwatch.messages.sinter import UNKNOWN, Burn, Condition, Quality, Verdict, state_code
from sinterwatch.metrics.catalogue import SCRAPED
from sinterwatch.overview import BofOverview, CameraOverview, ModelInfo, Overview

PREFIX = "sinterwatch"
MAX_OVERVIEW_AGE = timedelta(seconds=30)
MAX_HEAT_AGE = timedelta(hours=2)
MAX_CONVERTERS = 16

Sample = tuple[str, tuple[str, ...], float | None]  # name, label values, value


def read_gauges(overview: Overview, now: datetime) -> Iterable[Metric]:
    families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
    for name, values, value in _samples(overview, now):
        if value is None:
            continue
        if name not in families:
            labels, what = SCRAPED[name]
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"{PREFIX}_{name}", what, labels=labels)
        families[name].add_metric(values, value)
    return families.values()


def states_of(camera: CameraOverview) -> list[str]:
    return list(dict.fromkeys([*(camera.model.classes if camera.model else ()), UNKNOWN]))


def _samples(overview: Overview, now: datetime) -> Iterator[Sample]:
    # A daemon that is stuck still answers scrapes, from an overview that it no longer renews.
    fresh = abs(now - overview.time) < MAX_OVERVIEW_AGE
    yield "build_info", (__version__, overview.instance), 1
    yield "last_update_timestamp_seconds", (), overview.time.timestamp()
    for worker, alive in overview.workers.items():
        yield "worker_up", (worker,), alive and fresh
    for name, camera in overview.cameras.items():
        yield from _camera(name, camera)
        verdict = camera.verdict
        if fresh and not (verdict.valid_until and verdict.valid_until < now):
            yield from _state(name, camera, verdict.state, verdict.quality)
            yield from _measurements(name, verdict)
        else:
            yield from _state(name, camera, UNKNOWN, "stale")
        if fresh:
            yield from _health(name, camera)
    if not fresh:
        return
    yield "broker_connected", (), overview.broker_connected
    yield "delivery_failing", (), overview.delivery_problem is not None
    yield "outbox_messages", (), overview.outbox_depth
    yield "journal_writable", (), overview.journal_writable
    yield "disk_free_bytes", (), overview.disk_free_bytes
    yield from _alarms(overview)
    if overview.bof:
        yield from _bof(overview.bof, now)


def _one_of(metric: str, camera: str, choices: Iterable[str], chosen: str) -> Iterator[Sample]:
    return ((metric, (camera, choice), choice == chosen) for choice in choices)


def _model(source: str, model: ModelInfo | None) -> Iterator[Sample]:
    yield "model_loaded", (source,), model is not None
    if model:
        yield "model_info", (source, model.id, str(model.simulated).lower()), 1


def _camera(name: str, camera: CameraOverview) -> Iterator[Sample]:
    yield "camera_info", (name, camera.origin, camera.normal), 1
    yield from _model(name, camera.model)
    yield "frames_total", (name,), camera.frames_taken
    yield "frames_dropped_total", (name,), camera.frames_dropped
    yield "frames_unreadable_total", (name,), camera.frames_unreadable
    yield "camera_reconnections_total", (name,), camera.reconnections
    if camera.key_verdict:
        yield "last_frame_judged_timestamp_seconds", (name,), camera.key_verdict.time.timestamp()


def _state(name: str, camera: CameraOverview, state: str, quality: Quality) -> Iterator[Sample]:
    states = states_of(camera)
    # Just after a reload, the verdict may still name a class of the model before.
    yield from _one_of("state", name, states, state if state in states else UNKNOWN)
    yield "state_code", (name,), state_code(state, camera.normal)
    yield from _one_of("quality", name, get_args(Quality), quality)


def _health(name: str, camera: CameraOverview) -> Iterator[Sample]:
    yield "camera_status", (name,), camera.health.status
    yield from _one_of("camera_condition", name, get_args(Condition), camera.health.condition)
    yield "archive_ok", (name,), camera.archive_problem is None
    if camera.strand:
        yield "strand_running", (name,), camera.strand.running
        yield "strand_speed", (name,), camera.strand.speed
    for signal, state in camera.signals.items():
        yield "signal_lost", (name, signal), state.lost
        if not isinstance(state.value, str):
            yield "signal_value", (name, signal, state.unit or ""), state.value
        if state.is_laboratory and state.sampled:
            yield "signal_sample_timestamp_seconds", (name, signal), state.sampled.timestamp()


def _measurements(name: str, verdict: Verdict) -> Iterator[Sample]:
    if verdict.quality not in ("good", "no_model", "unfamiliar"):
        return
    yield "discharge_period_seconds", (name,), verdict.discharge_period_seconds
    if verdict.quality == "good":
        for state, probability in (verdict.probabilities or {}).items():
            yield "state_probability_ratio", (name, state), probability
    if layer := verdict.red_layer:
        yield "red_layer_evenness_ratio", (name,), layer.evenness
        yield "red_layer_approximate", (name,), layer.approximate
        if layer.thickness_mm is not None:
            yield "red_layer_thickness_meters", (name,), layer.thickness_mm / 1000
        yield from _burn("red_layer", (name,), layer)
        for number, zone in enumerate(layer.zones, start=1):
            yield from _burn("zone", (name, str(number)), zone)


def _burn(where: str, labels: tuple[str, ...], burn: Burn) -> Iterator[Sample]:
    yield f"{where}_thickness_ratio", labels, burn.thickness
    yield f"{where}_height_ratio", labels, burn.height
    yield f"{where}_peak_celsius", labels, burn.peak_celsius
    yield f"{where}_mean_celsius", labels, burn.mean_celsius


def _alarms(overview: Overview) -> Iterator[Sample]:
    counts = Counter((alarm.state, alarm.priority) for alarm in overview.alarms)
    for labels in product(get_args(State), get_args(Priority)):
        yield "alarms", labels, counts[labels]
    for alarm in overview.alarms:
        source, _, condition = alarm.alarm.partition("/")
        yield "alarm_active", (source, condition, alarm.priority), alarm.active


def _bof(bof: BofOverview, now: datetime) -> Iterator[Sample]:
    yield from _model(BOF, bof.model)
    for converter in heapq.nlargest(MAX_CONVERTERS, bof.latest, lambda name: bof.latest[name].time):
        result = bof.latest[converter]
        yield "bof_last_heat_timestamp_seconds", (converter,), result.time.timestamp()
        if now - (result.heat_time or result.time) < MAX_HEAT_AGE:
            yield "bof_expected_error_celsius", (converter,), result.expected_error_celsius
            yield "bof_correction_celsius", (converter,), result.correction_celsius or 0
            for label, probability in result.probabilities.items():
                yield "bof_probability_ratio", (converter, label), probability
    for converter, drift in bof.drift.items():
        yield "bof_bias_celsius", (converter,), drift.bias_celsius
        yield "bof_bias_evidence_ratio", (converter,), drift.bias_evidence
        yield "bof_new_category_ratio", (converter,), drift.new_category_share
    yield "bof_judged_heats", (), bof.accuracy.heats if bof.accuracy else 0
    if bof.accuracy:
        yield "bof_hit_ratio", (), bof.accuracy.hit_rate
        for label, score in bof.accuracy.brier.items():
            yield "bof_brier_score", (label,), score
            yield "bof_base_brier_score", (label,), bof.accuracy.base_brier[label]
