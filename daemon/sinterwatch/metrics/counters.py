"""The metrics that count events. Those that show a present state are in gauges.py."""

from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)

from sinterwatch.messages.alarms import EventName, Priority, Transition
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import Verdict
from sinterwatch.metrics.gauges import PREFIX, read_gauges, states_of
from sinterwatch.overview import Overview

LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    """Any thread may call these."""

    def __init__(self, overview: Callable[[], Overview]) -> None:
        disable_created_metrics()
        self._overview = overview
        self._counted = CollectorRegistry()
        self._verdicts = self._counter("verdicts", "Verdicts published.", "camera", "state")
        self._heats = self._counter(
            "heats",
            "Heat records received.",
            "outcome",
            known=("scored", "collected", "merged", "incomplete", "rejected", "duplicate"),
        )
        self._outcomes = self._counter(
            "outcomes",
            "Outcomes received.",
            "outcome",
            known=("accepted", "corrected", "withdrawn", "rejected", "duplicate"),
        )
        self._events = self._counter(
            "alarm_events", "Changes of alarm state.", "event", known=get_args(EventName)
        )
        self._raised = self._counter(
            "alarms_raised", "Alarms raised.", "priority", known=get_args(Priority)
        )
        self._failures = self._counter("worker_failures", "Failures of a worker thread.", "worker")
        self._dropped = self._counter(
            "archive_frames_dropped", "Key frames that the archive could not store.", "camera"
        )
        self._reloads = self._counter(
            "reloads", "Reloads of the config and bundles.", "outcome", known=("ok", "failed")
        )
        self._latency = Histogram(
            "latency_seconds",
            "Duration of each stage. The camera label is empty for heats.",
            ["stage", "camera"],
            namespace=PREFIX,
            registry=self._counted,
            buckets=LATENCY_BUCKETS,
        )
        ProcessCollector(registry=self._counted)
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def verdict(self, verdict: Verdict) -> None:
        self._verdicts.labels(verdict.camera, verdict.state).inc()

    def heat(self, outcome: str) -> None:
        self._heats.labels(outcome).inc()

    def outcome(self, outcome: str) -> None:
        self._outcomes.labels(outcome).inc()

    def latency(self, stage: str, seconds: float, camera: str = "") -> None:
        self._latency.labels(stage, camera).observe(max(seconds, 0))

    def transition(self, transition: Transition) -> None:
        self._events.labels(transition.event).inc()
        if transition.event == "raised":
            self._raised.labels(transition.priority).inc()

    def worker_failed(self, name: str) -> None:
        self._failures.labels(name).inc()

    def archive_dropped(self, camera: str) -> None:
        self._dropped.labels(camera).inc()

    def reload(self, ok: bool) -> None:
        self._reloads.labels("ok" if ok else "failed").inc()

    def collect(self) -> Iterator[Metric]:
        """Answer one scrape."""
        overview = self._overview()
        # A series that first appears at 1 hides that event from rate(), so each starts at 0.
        for name, camera in overview.cameras.items():
            self._dropped.labels(name)
            for state in states_of(camera):
                self._verdicts.labels(name, state)
        for worker in overview.workers:
            self._failures.labels(worker)
        yield from read_gauges(overview, utc_now())
        yield from self._counted.collect()

    def _counter(self, name: str, what: str, *labels: str, known: Iterable[str] = ()) -> Counter:
        counter = Counter(name, what, labels, namespace=PREFIX, registry=self._counted)
        for value in known:
            counter.labels(value)
        return counter
