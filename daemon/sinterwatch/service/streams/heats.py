"""Heats and outcomes: each is committed with its answer before the broker is told to forget it."""

import dataclasses
import hashlib
import json
import logging
import time
from collections import deque
from datetime import UTC, datetime

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.records import BadRecord, HeatRecord, Outcome, parse_heats, parse_outcomes
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.journal.answers import earlier_answer, remember_answer
from sinterwatch.journal.heats import HeatStore
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.envelope import utc_now
from sinterwatch.metrics.counters import Metrics
from sinterwatch.mqtt.clients import HEATS
from sinterwatch.mqtt.connection import Delivery
from sinterwatch.overview import Accuracy, BofOverview, ModelInfo
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.accuracy import HEATS_COUNTED, live_accuracy
from sinterwatch.service.streams.alarms import AlarmDesk
from sinterwatch.service.streams.latest_heats import LatestHeats
from sinterwatch.service.unit_of_work import Ledger

log = logging.getLogger(__name__)

# The broker holds QoS 1 records for us. Only those sent at QoS 0 can pile up here.
MOST_WAITING = 10_000
GROUP_SECONDS = 0.2  # verdicts, commands and the heartbeat wait while a group is answered
HELD_SECONDS = 60  # a record that waited this long for disk space or a model counts as backlog


class HeatDesk:
    def __init__(self, setup: Setup, ledger: Ledger, alarms: AlarmDesk, metrics: Metrics) -> None:
        self.setup = setup
        self._ledger = ledger
        self._alarms = alarms
        self._metrics = metrics
        self._heats = HeatStore(ledger.journal)
        self._latest = LatestHeats(ledger)
        self._waiting: deque[tuple[Delivery, float]] = deque(maxlen=MOST_WAITING)
        self._busy = False  # whether a record has come since the last tick
        self._accuracy: Accuracy | None = None
        self._accuracy_is_old = True

    def receive(self, delivery: Delivery) -> None:
        if len(self._waiting) == MOST_WAITING:
            log.error("a record sent at QoS 0 was lost: too many are waiting")
        self._waiting.append((delivery, time.monotonic()))
        self._busy = True

    def work(self) -> bool:
        """Answer a group of the waiting records. Says whether to call again at once."""
        classifier, settings = self.setup.classifier, self.setup.config.bof
        # Each attempt that fails restarts the alarms' silence timers, so none is made in vain.
        if not (self._waiting and classifier and settings and self._ledger.journal.writable):
            return False
        group: list[tuple[Delivery, float]] = []

        def answer_all() -> None:
            deadline = time.monotonic() + GROUP_SECONDS
            while self._waiting and (not group or time.monotonic() < deadline):
                group.append(self._waiting.popleft())
                delivery, received = group[-1]
                if time.monotonic() - received > HELD_SECONDS:
                    delivery = dataclasses.replace(delivery, backlog=True)
                self._answer(delivery, classifier, settings)
                self._ledger.afterwards(self._finish, delivery, received)
            self._alarms.save()

        self._alarms.save()
        if self._ledger.commit_or_forget(answer_all):
            return bool(self._waiting)
        self._alarms.restore()
        self._latest.restore()
        self._waiting.extendleft(reversed(group))
        return False

    def tick(self, listening: bool) -> None:
        journal, classifier = self._ledger.journal, self.setup.classifier
        busy, self._busy = self._busy or bool(self._waiting), False
        if listening and not busy:
            # To the minute, so that an idle daemon seldom writes.
            journal.set_value("heats_heard_until", str(time.time() // 60 * 60))
        if self._accuracy_is_old and classifier:
            journal.commit(lambda: self._renew_accuracy(classifier))
            if accuracy := self._accuracy:
                figures = (accuracy.heats, accuracy.brier, accuracy.base_brier)
            else:  # a new model must not inherit the old one's alarm
                figures = (0, {}, {})
            self._alarms.tell(AlarmSystem.on_accuracy, *figures)

    def apply(self, setup: Setup) -> None:
        self.setup, self._accuracy_is_old = setup, True

    def overview(self) -> BofOverview:
        model = self.setup.classifier
        info = ModelInfo(model.id, model.labels, model.simulated) if model else None
        return BofOverview(info, self._latest.by_converter(), self._accuracy)

    def _answer(
        self, delivery: Delivery, classifier: HeatClassifier, settings: RecordSettings
    ) -> None:
        if not delivery.payload:  # someone is clearing a retained record
            return
        is_heat = delivery.topic == HEATS
        parse = parse_heats if is_heat else parse_outcomes
        digest = hashlib.sha256(delivery.topic.encode() + delivery.payload).hexdigest()
        for place, record in enumerate(parse(delivery.payload, settings)):
            if isinstance(record, HeatRecord):
                fate = self._score(record, classifier, delivery)
            elif isinstance(record, Outcome):
                fate = self._join(record)
            else:
                fate = record
            if isinstance(fate, BadRecord):
                fate = self._reject(fate, f"{digest}/{place}", delivery, is_heat)
            self._ledger.afterwards(self._metrics.heat if is_heat else self._metrics.outcome, fate)

    def _score(
        self, record: HeatRecord, classifier: HeatClassifier, delivery: Delivery
    ) -> str | BadRecord:
        instance, origin = self.setup.instance, self.setup.origin_of("bof")
        result = classifier.classify(record, instance=instance, origin=origin)
        if isinstance(result, Rejection):
            return BadRecord(result.reason, result.heat_id)
        inputs = classifier.known_inputs(record)
        text = json.dumps(inputs, ensure_ascii=False)
        identity = (record.heat_id, record.converter or "", record.time or result.time)
        revision = self._heats.next_revision(*identity, text, repeated=delivery.repeated)
        if revision is None:
            return "duplicate"
        result = result.model_copy(update={"revision": revision})
        payload = self._ledger.publish("bof/results", result)
        target = inputs.get(classifier.target_column)
        self._heats.add(result, payload, text, None if target is None else float(target))
        self._accuracy_is_old = True
        if self._latest.offer(result, payload):
            dated = self._dated(result) if delivery.backlog else result
            thresholds = classifier.alarm_thresholds
            self._alarms.tell(AlarmSystem.on_heat, dated, thresholds)
        return "scored"

    def _dated(self, result: HeatResult) -> HeatResult:
        """A record that waited at the broker, with no time of its own, may be as old as the gap."""
        heard_until = self._ledger.journal.get_value("heats_heard_until")
        if result.heat_time or heard_until is None:
            return result
        earliest = datetime.fromtimestamp(float(heard_until), UTC)
        return result.model_copy(update={"heat_time": earliest})

    def _join(self, outcome: Outcome) -> str | BadRecord:
        fate = self._heats.add_outcome(outcome, utc_now())
        if fate == "ambiguous":
            reason = "several heats have this number: send `converter` and `time` too"
            return BadRecord(reason, outcome.heat_id)
        self._accuracy_is_old = True
        return fate

    def _reject(self, record: BadRecord, key: str, delivery: Delivery, is_heat: bool) -> str:
        if delivery.repeated and earlier_answer(self._ledger.journal, key):
            return "duplicate"
        rejection = Rejection(
            instance=self.setup.instance,
            origin=self.setup.origin_of("bof"),
            reason=record.reason if is_heat else f"outcome: {record.reason}",
            heat_id=record.heat_id,
        )
        log.warning("record rejected", extra={"heat": record.heat_id, "cause": rejection.reason})
        remember_answer(self._ledger.journal, key, self._ledger.publish("bof/rejected", rejection))
        if is_heat:
            self._alarms.tell(AlarmSystem.on_rejection, rejection)
        return "rejected"

    def _finish(self, delivery: Delivery, received: float) -> None:
        delivery.acknowledge()
        self._metrics.latency("heat", time.monotonic() - received)

    def _renew_accuracy(self, classifier: HeatClassifier) -> None:
        self._accuracy = live_accuracy(self._heats.joined(HEATS_COUNTED), classifier)
        self._accuracy_is_old = False
