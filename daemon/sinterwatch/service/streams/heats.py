"""Heats and outcomes: each is committed with its answer before the broker is told to forget it."""

import json
import logging
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from sinterwatch.alarms.conditions import BOF
from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.records import (
    MAX_BATCH,
    BadRecord,
    HeatRecord,
    Outcome,
    parse_heats,
    parse_outcomes,
    stored_fields,
)
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.bof.table import ORIGIN, is_simulated
from sinterwatch.journal.heats import HeatStore
from sinterwatch.messages.bof import Drift, HeatResult, HeatRevision, Rejection
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.inputs import Input, RecordsInput
from sinterwatch.overview import Accuracy, BofOverview, ModelInfo, Overview
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.accuracy import HEATS_COUNTED, live_accuracy
from sinterwatch.service.streams.alarms import AlarmStream
from sinterwatch.service.streams.base import Context
from sinterwatch.service.streams.heat_parts import HeatParts
from sinterwatch.service.streams.latest_heats import LatestHeats
from sinterwatch.service.streams.past_heats import PastHeats
from sinterwatch.service.streams.waiting_records import WaitingMessage, WaitingRecords

log = logging.getLogger(__name__)

GROUP_SECONDS = 0.2  # verdicts, commands and the heartbeat wait while a group is answered
HELD_SECONDS = 60  # a record that waited this long for disk space or a model counts as backlog
MAX_BUSY_SECONDS = 300  # a feed that never pauses for this long is not a backlog
MAX_FAILURES = 10  # in one message, after which its other records are not tried
WHOLE_MESSAGE = -1
FAILED = "sinterwatch had an internal error on this record or its message: see the log"
IDLE_CONVERTER = timedelta(days=7)  # after which its drift is no longer judged
REFUSED_READINGS = {
    "ambiguous": "several heats have this number: send `converter` and `time` too",
    "second": 'the first reading is kept: to replace it, send this one with "corrected": true',
}


class HeatStream:
    def __init__(self, setup: Setup, context: Context, alarms: AlarmStream) -> None:
        self._setup, self._context, self._work, self._alarms = setup, context, context.work, alarms
        self._heats = HeatStore(self._work.journal)
        self._latest = LatestHeats(self._work.transport)
        self._parts = HeatParts(self._work.journal)
        self._past = setup.classifier and PastHeats(self._heats, setup.classifier)
        self._drift: dict[str, Drift] = {}
        self._waiting = WaitingRecords()
        self._scheduled = False
        self._index = 0  # of the record in hand, within its message
        self._busy = False  # whether a record has come since the last tick
        self._busy_since = time.monotonic()
        self._accuracy: Accuracy | None = None
        self._accuracy_is_old = True

    def handle(self, item: Input) -> bool:
        if not isinstance(item, RecordsInput):
            return False
        self._waiting.add(item)
        self._busy = True
        self._schedule()
        return True

    def tick(self) -> None:
        self._schedule()  # the disk or the model may be back
        classifier = self._setup.classifier
        if self._has_caught_up():
            # To the minute, so that an idle daemon seldom writes.
            self._work.journal.set_value("heats_heard_until", str(time.time() // 60 * 60))
            self._report_incomplete()  # only now, since a heat's last part may have been waiting
        if self._accuracy_is_old and (classifier or self._collecting):
            self._work.commit(self._renew_figures)
            if accuracy := self._accuracy:
                figures = (accuracy.heats, accuracy.brier, accuracy.base_brier)
            else:  # a new model must not inherit the old one's alarm
                figures = (0, {}, {})
            self._alarms.notify(AlarmSystem.on_accuracy, *figures)
            self._judge_drift()

    def apply(self, setup: Setup) -> None:
        self._setup, self._accuracy_is_old = setup, True
        self._past = setup.classifier and PastHeats(self._heats, setup.classifier)

    def snapshot(self, overview: Overview) -> Overview:
        model = self._setup.classifier
        info = ModelInfo(model.id, model.labels, model.simulated) if model else None
        latest = self._latest.by_converter
        bof = BofOverview(info, latest, self._accuracy, self._drift, self._collecting)
        return replace(overview, bof=bof)

    def stop(self) -> None:
        self._waiting = WaitingRecords()  # they are not acknowledged, so they come again

    @property
    def _collecting(self) -> bool:
        """Unlike this, a model that cannot be loaded makes the heats wait for it."""
        return self._setup.bundles[BOF] is None

    def _has_caught_up(self) -> bool:
        """Whether the broker has no backlog left for the daemon."""
        now, busy, self._busy = time.monotonic(), self._busy, False
        if not self._work.transport.receiving or self._waiting.seconds_waited(now) > HELD_SECONDS:
            self._busy_since = now  # the limit counts from when records can be answered again
            return False
        if (busy or self._waiting) and now - self._busy_since < MAX_BUSY_SECONDS:
            return False
        self._busy_since = now
        return True

    def _schedule(self) -> None:
        """Go to the back of the inbox, so that other inputs are handled between two groups."""
        if self._waiting and not self._scheduled:
            self._scheduled = True
            self._context.inbox.post(self._answer_group)

    def _answer_group(self) -> None:
        self._scheduled = False
        ready, settings = self._setup.classifier or self._collecting, self._setup.config.bof
        # Each attempt that fails restarts the alarms' silence timers, so none is made in vain.
        if not (self._waiting and ready and settings and self._work.journal.writable):
            return
        group: list[WaitingMessage] = []

        def answer_all() -> None:
            deadline = time.monotonic() + GROUP_SECONDS
            if dropped := self._waiting.dropped:
                reason = (
                    f"{dropped} messages sent at QoS 0 were lost, because too many were waiting"
                )
                self._publish_rejection(BadRecord(reason))
            while self._waiting and (not group or time.monotonic() < deadline):
                group.append(message := self._waiting.take())
                self._answer(message, settings)
                self._work.after_commit(self._finish, message)
            if any(message.item.kind == "outcomes" for message in group):
                self._renew_drift()
                self._judge_drift()

        committed = False
        try:
            committed = self._work.commit_or_discard(answer_all)
        except Exception:
            if group:  # the next attempt rejects that record, so that it holds up no other
                group[-1].failed.add(self._index)
            raise
        finally:
            if committed:
                self._waiting.dropped = 0
                self._schedule()
            else:
                self._waiting.put_back(group)
                self._alarms.restore()
                self._latest.restore()

    def _answer(self, message: WaitingMessage, settings: RecordSettings) -> None:
        item = message.item
        if not (item.payload or message.refusal):  # someone is clearing a retained record
            return
        if time.monotonic() - message.received > HELD_SECONDS:
            item = replace(item, backlog=True)
        is_heat, metrics = item.kind == "heats", self._context.metrics
        for index, record in enumerate(self._records(message, settings)):
            self._index = index
            if isinstance(record, HeatRecord):
                status = self._take(record, settings, item)
            else:
                status = self._join(record) if isinstance(record, Outcome) else record
            if isinstance(status, BadRecord):
                status = self._reject(status, f"{item.key}/{index}", item)
            self._work.after_commit(metrics.heat if is_heat else metrics.outcome, status)

    def _records(
        self, message: WaitingMessage, settings: RecordSettings
    ) -> list[HeatRecord | Outcome | BadRecord]:
        failed, self._index = message.failed, WHOLE_MESSAGE
        if message.refusal or WHOLE_MESSAGE in failed:
            return [message.refusal or BadRecord(FAILED)]
        parse = parse_heats if message.item.kind == "heats" else parse_outcomes
        untried_from = max(failed) if len(failed) >= MAX_FAILURES else MAX_BATCH
        return [
            BadRecord(FAILED, record.heat_id, record.converter)
            if index in failed or index >= untried_from
            else record
            for index, record in enumerate(parse(message.item.payload, settings))
        ]

    def _take(
        self, record: HeatRecord, settings: RecordSettings, item: RecordsInput
    ) -> str | BadRecord:
        classifier = self._setup.classifier
        answer = partial(self._score, classifier, item) if classifier else partial(self._keep, item)
        if settings.score_when is None:
            return answer(record)
        return self._parts.add(record, answer, settings.incomplete_seconds, repeated=item.repeated)

    def _keep(self, item: RecordsInput, record: HeatRecord) -> str:
        fields = stored_fields(record, {})
        if not (revision := self._next_revision(record, utc_now(), fields, item)):
            return "duplicate"
        heat = HeatRevision(
            instance=self._setup.instance,
            origin="simulated" if is_simulated(record.inputs.get(ORIGIN, "")) else "live",
            heat_id=record.heat_id,
            converter=record.converter,
            heat_time=record.time,
            revision=revision,
        )
        self._heats.add(heat, fields, None)
        self._alarms.notify(AlarmSystem.on_collected, record.converter)
        return "collected"

    def _score(
        self, classifier: HeatClassifier, item: RecordsInput, record: HeatRecord
    ) -> str | BadRecord:
        instance, origin, now = self._setup.instance, self._setup.origin_of(BOF), utc_now()
        past = self._past.before(record, now) if self._past else []
        result = classifier.classify(record, past=past, instance=instance, origin=origin)
        if isinstance(result, Rejection):
            incomplete = classifier.is_incomplete(record)
            return BadRecord(result.reason, record.heat_id, record.converter, incomplete)
        inputs = classifier.known_inputs(record)
        text, fields = json.dumps(inputs, ensure_ascii=False), stored_fields(record, inputs)
        revision = self._next_revision(record, result.time, text, item)
        if revision is None:
            self._heats.update_fields(record, now, text, fields)
            return "duplicate"
        result = result.model_copy(update={"revision": revision})
        self._work.transport.stage(result)
        target = inputs.get(classifier.target_column)
        self._heats.add(result, text, None if target is None else float(target), fields)
        self._accuracy_is_old = True
        if self._latest.offer(result):
            dated = self._dated(result) if item.backlog else result
            # A new grade is out of range too, but no sign of a wrong unit or a failed sensor.
            numbers = [each.name for each in classifier.manifest.numbers]
            implausible = [name for name in result.out_of_range if name in numbers]
            thresholds = classifier.alarm_thresholds
            self._alarms.notify(AlarmSystem.on_heat, dated, thresholds, implausible)
        return "scored"

    def _next_revision(
        self, record: HeatRecord, now: datetime, inputs: str, item: RecordsInput
    ) -> int | None:
        identity = (record.heat_id, record.converter or "", record.time or now)
        settings = self._setup.config.bof
        is_merged = settings and settings.score_when is not None
        if is_merged and record.converter and (last := self._heats.name_converter(*identity)):
            return last + 1  # also with the same inputs, since the converter changes the result
        return self._heats.next_revision(*identity, inputs, repeated=item.repeated)

    def _dated(self, result: HeatResult) -> HeatResult:
        """A record that waited at the broker, with no time of its own, may be as old as the gap."""
        heard_until = self._work.journal.get_value("heats_heard_until")
        if result.heat_time or heard_until is None:
            return result
        earliest = datetime.fromtimestamp(float(heard_until), UTC)
        return result.model_copy(update={"heat_time": earliest})

    def _join(self, outcome: Outcome) -> str | BadRecord:
        status = self._heats.add_outcome(outcome, utc_now())
        if reason := REFUSED_READINGS.get(status):
            return BadRecord(reason, outcome.heat_id, outcome.converter)
        self._accuracy_is_old = True
        self._alarms.notify(AlarmSystem.on_outcome, outcome.converter, None)
        return status

    def _reject(self, record: BadRecord, key: str, item: RecordsInput) -> str:
        if item.repeated and self._work.journal.get_answer(key):
            return "duplicate"
        if item.kind == "outcomes":
            record = replace(record, reason=f"outcome: {record.reason}")
        rejection = self._publish_rejection(record)
        self._work.journal.add_answer(key, rejection.model_dump_json())
        if item.kind == "heats":
            self._alarms.notify(AlarmSystem.on_rejection, rejection)
        else:
            self._alarms.notify(AlarmSystem.on_outcome, record.converter, record.reason)
        return "rejected"

    def _publish_rejection(self, record: BadRecord) -> Rejection:
        rejection = Rejection(
            instance=self._setup.instance,
            origin=self._setup.origin_of(BOF),
            reason=record.reason,
            heat_id=record.heat_id,
            converter=record.converter,
        )
        log.warning("record rejected", extra={"heat": record.heat_id, "cause": record.reason})
        self._work.transport.stage(rejection)
        return rejection

    def _finish(self, message: WaitingMessage) -> None:
        message.item.ack()
        self._context.metrics.latency("heat", time.monotonic() - message.received)

    def _report_incomplete(self) -> None:
        rejections: list[Rejection] = []

        def publish() -> None:
            rejections.extend(map(self._publish_rejection, self._parts.take_overdue()))

        if self._work.journal.writable and self._work.commit_or_discard(publish):
            for rejection in rejections:
                self._alarms.notify(AlarmSystem.on_rejection, rejection)
                self._context.metrics.heat("incomplete")

    def _renew_figures(self) -> None:
        classifier = self._setup.classifier
        joined = self._heats.joined(HEATS_COUNTED)
        self._accuracy = live_accuracy(joined, classifier) if classifier else None
        self._accuracy_is_old = False
        self._renew_drift()

    def _renew_drift(self) -> None:
        now, past = utc_now(), self._past
        self._drift = {
            name: past.drift(latest.converter, max(latest.heat_time or now, now))
            for name, latest in self._latest.by_converter.items()
            if past and now - latest.time < IDLE_CONVERTER
        }

    def _judge_drift(self) -> None:
        classifier = self._setup.classifier
        self._alarms.notify(AlarmSystem.on_drift, classifier.id if classifier else "", self._drift)
