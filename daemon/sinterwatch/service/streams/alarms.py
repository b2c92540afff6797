"""Announces what the alarm system decides, keeps its state, and answers commands."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import TypeVarTuple

from pydantic import BaseModel, Field, ValidationError

from sinterwatch.alarms.system import AlarmSystem, MonitoredCamera
from sinterwatch.journal.answers import earlier_answer, remember_answer
from sinterwatch.messages.alarms import AlarmMessage, Command, CommandReply, Event, Transition
from sinterwatch.messages.envelope import Origin, explain
from sinterwatch.metrics.counters import Metrics
from sinterwatch.mqtt.connection import Delivery
from sinterwatch.service.setup import Setup
from sinterwatch.service.unit_of_work import Ledger

log = logging.getLogger(__name__)

Facts = TypeVarTuple("Facts")

REPLIES = "commands/replies"
MOST_COMMAND_BYTES = 10_000
CLOCK_STEP_SECONDS = 2  # a greater jump of the wall clock against the steady one is a step


class _Identified(BaseModel):
    id: str = Field(min_length=1, max_length=200)


class AlarmDesk:
    def __init__(
        self, setup: Setup, ledger: Ledger, metrics: Metrics, pin: Callable[[str], None]
    ) -> None:
        self._setup = setup
        self._ledger = ledger
        self._metrics = metrics
        self._pin = pin
        self._clock_offset = time.time() - time.monotonic()
        self.restore()

    def now(self) -> datetime:
        """The wall clock, except that it steps only in `follow_clock`, together with the timers."""
        return datetime.fromtimestamp(time.monotonic() + self._clock_offset, UTC)

    def follow_clock(self) -> None:
        offset = time.time() - time.monotonic()
        step, self._clock_offset = offset - self._clock_offset, offset
        if abs(step) > CLOCK_STEP_SECONDS:
            log.warning("the clock has stepped", extra={"seconds": round(step)})
            self.system.clock_stepped(step)
            self.save()

    def restore(self) -> None:
        """Go back to the state that was last saved."""
        config, saved = self._setup.config, self._ledger.journal.get_value("alarms")
        self.system = AlarmSystem(
            config.alarms, self._cameras(), config.bof is not None, saved, self.now()
        )
        self.alarms = self.system.alarms()  # for other threads to read

    def save(self) -> None:
        self._ledger.journal.set_value("alarms", self.system.snapshot())
        self.alarms = self.system.alarms()

    def apply(self, setup: Setup) -> None:
        self._setup, config = setup, setup.config
        has_bof = config.bof is not None
        self.tell(AlarmSystem.reconfigure, config.alarms, self._cameras(), has_bof)
        for source in (*config.cameras, *(["bof"] if has_bof else [])):
            self.tell(AlarmSystem.on_model, source, setup.problems.get(source))

    def on_reload(self, refusal: str | None) -> None:
        self.tell(AlarmSystem.on_config, refusal)

    def topics(self) -> set[str]:
        return {f"alarms/{alarm.alarm}" for alarm in self.system.alarms()}

    def tell(
        self, news: Callable[[AlarmSystem, *Facts, datetime], list[Transition]], *facts: *Facts
    ) -> None:
        """Pass news to the alarm system with the time, and announce what comes of it."""
        self._announce(news(self.system, *facts, self.now()))

    def on_command(self, delivery: Delivery) -> None:
        if not delivery.payload:  # someone is clearing a retained command
            return
        key = hashlib.sha256(delivery.payload).hexdigest()
        if answer := earlier_answer(self._ledger.journal, key):
            if not delivery.retained:
                self._ledger.outbox.stage(REPLIES, answer)
            return
        answer = self._ledger.publish(REPLIES, self._answer(delivery))
        remember_answer(self._ledger.journal, key, answer)

    def obey(self, command: Command, refusal: str | None = None) -> CommandReply:
        if refusal is None:
            refusal, transitions = self.system.execute(command, self.now())
            self._announce(transitions)
        outcome = f"refused: {refusal}" if refusal else "done"
        self._ledger.journal.add_action(command.user, command.action, f"{command.alarm}: {outcome}")
        return self._reply(refusal, id=command.id)

    def _announce(self, transitions: Iterable[Transition]) -> None:
        for transition in transitions:
            fields = dict(transition) | self._sender(transition.alarm.split("/")[0])
            event, topic = Event(**fields), f"alarms/{transition.alarm}"
            if event.event == "removed":
                self._ledger.outbox.stage(topic, "", retain=True)
            else:
                self._ledger.publish(topic, AlarmMessage(**fields), retain=True)
            self._ledger.journal.add_event(event, self._ledger.publish("events", event))
            self._ledger.afterwards(self._report, event)

    def _answer(self, delivery: Delivery) -> CommandReply:
        if len(delivery.payload) > MOST_COMMAND_BYTES:
            return self._reply(f"a command may have at most {MOST_COMMAND_BYTES:,} bytes")
        try:
            command = Command.model_validate_json(delivery.payload)
        except ValidationError as error:
            log.warning("command unreadable", extra={"cause": explain(error)})
            return self._reply(explain(error), **_id_in(delivery.payload))
        if not self._setup.config.mqtt.commands:
            return self.obey(command, "commands are off: set mqtt.commands = true")
        if delivery.retained:
            return self.obey(command, "a retained command is not obeyed: send it without retain")
        return self.obey(command)

    def _reply(self, refusal: str | None, **identity: str) -> CommandReply:
        fields = {"outcome": "refused" if refusal else "done", "reason": refusal}
        return CommandReply.model_validate(fields | identity | self._sender("daemon"))

    def _report(self, event: Event) -> None:
        log.info("alarm", extra={"alarm": event.alarm, "event": event.event, "text": event.message})
        self._metrics.transition(event)
        if isinstance(verdict := event.evidence.get("verdict"), str):
            self._pin(verdict)

    def _sender(self, source: str) -> dict[str, str | Origin]:
        return {"instance": self._setup.instance, "origin": self._setup.origin_of(source)}

    def _cameras(self) -> Mapping[str, MonitoredCamera]:
        return {
            name: MonitoredCamera(
                camera.normal,
                self._setup.classes_of(name),
                camera.alarms,
                many_frames_a_pallet=camera.many_frames_a_pallet,
                aimed=camera.face.corners is not None,
            )
            for name, camera in self._setup.cameras.items()
        }


def _id_in(payload: bytes) -> dict[str, str]:
    try:
        return _Identified.model_validate_json(payload).model_dump()
    except ValidationError:
        return {}
