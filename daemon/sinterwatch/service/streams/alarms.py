"""Announces what the alarm system decides, keeps its state, and answers commands."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field, ValidationError

from sinterwatch.alarms.system import AlarmSystem, MonitoredCamera
from sinterwatch.alarms.table import format_duration
from sinterwatch.messages.alarms import AlarmMessage, Command, CommandReply, Event, Transition
from sinterwatch.messages.envelope import Origin, explain
from sinterwatch.messages.inputs import (
    ClockStep,
    CommandInput,
    Failure,
    Input,
    RetainedAlarms,
    SessionLost,
)
from sinterwatch.overview import Overview
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.base import Context

log = logging.getLogger(__name__)


MAX_COMMAND_BYTES = 10_000


class _Identified(BaseModel):
    id: str = Field(min_length=1, max_length=200)


class AlarmStream:
    """The other streams report to this one, through `notify`."""

    def __init__(self, setup: Setup, context: Context) -> None:
        self._setup, self._context, self._work = setup, context, context.work
        self._work.before_commit.append(self._save)
        self.restore()
        self._at_start: Mapping[str, int] | None = self.system.occurrences()

    def handle(self, item: Input) -> bool:
        match item:
            case CommandInput():
                self._on_command(item)
                self._work.after_commit(item.ack)
            case SessionLost():
                self.notify(AlarmSystem.on_session_lost)
            case ClockStep(seconds):
                self.system.clock_stepped(seconds)
                self._unsaved = True
            case RetainedAlarms(occurrences):
                if self._at_start is not None:  # later, the broker holds what we have sent
                    self.notify(AlarmSystem.on_published, occurrences, self._at_start)
                self._at_start = None
            case Failure(part):
                self.notify(AlarmSystem.on_failure, part)
            case _:
                return False
        return True

    def tick(self) -> None:
        """Unlike `notify`, this saves only after a transition, so an idle daemon seldom writes."""
        journal, now = self._work.journal, self._context.clock.now()
        self._announce(self.system.on_disk(journal.reserve.free_bytes(), journal.writable, now))
        transport = self._work.transport
        self._announce(self.system.on_delivery(transport.problem, transport.delivering, now))
        self._announce(self.system.tick(now))
        if loss := journal.take_loss():
            self.notify(AlarmSystem.on_state_lost, loss)

    def apply(self, setup: Setup) -> None:
        self._setup, config = setup, setup.config
        self.notify(AlarmSystem.reconfigure, config.alarms, self._cameras(), config.bof is not None)
        for name in config.streams:
            self.notify(AlarmSystem.on_model, name, setup.problems.get(name))

    def snapshot(self, overview: Overview) -> Overview:
        shift = self._setup.config.alarms.shift_hours * 3600
        return replace(overview, alarms=self._alarms, max_shelving_seconds=shift)

    def stop(self) -> None:
        pass

    def restore(self) -> None:
        """Go back to the state that was last saved."""
        config, saved = self._setup.config, self._work.journal.get_value("alarms")
        now = self._context.clock.now()
        self.system = AlarmSystem(config.alarms, self._cameras(), bool(config.bof), saved, now)
        self._alarms, self._unsaved = self.system.alarms(), False

    def notify[*Arguments](
        self,
        method: Callable[[AlarmSystem, *Arguments, datetime], list[Transition]],
        *arguments: *Arguments,
    ) -> None:
        """Call a method of the alarm system with the time, and announce its transitions."""
        self._unsaved = True
        try:
            self._announce(method(self.system, *arguments, self._context.clock.now()))
        except Exception:
            self.restore()  # a change that was half made could be neither announced nor saved
            raise

    def execute(self, command: Command, refusal: str | None = None) -> CommandReply:
        if refusal is None:
            refusal, transitions = self.system.execute(command, self._context.clock.now())
            self._unsaved = True
            self._announce(transitions)
        outcome = f"refused: {refusal}" if refusal else "done"
        if command.action == "shelve" and command.seconds and not refusal:
            outcome += f", for {format_duration(command.seconds)}"
        self._work.journal.add_action(command.user, command.action, f"{command.alarm}: {outcome}")
        return self._reply(refusal, id=command.id)

    def _save(self) -> None:
        if self._unsaved:
            self._work.journal.set_value("alarms", self.system.snapshot())
            self._alarms, self._unsaved = self.system.alarms(), False

    def _announce(self, transitions: Sequence[Transition]) -> None:
        transport = self._work.transport
        if transitions:  # saved at once, so that `restore` never takes back what was announced
            self._unsaved = True
            self._save()
        for transition in transitions:
            fields = dict(transition) | self._sender(transition.alarm.split("/")[0])
            event, state = Event(**fields), AlarmMessage(**fields)
            (transport.withdraw if event.event == "removed" else transport.stage)(state)
            transport.stage(event)
            self._work.journal.add_event(event, event.model_dump_json())
            self._work.after_commit(self._report, event)

    def _on_command(self, item: CommandInput) -> None:
        if not item.payload:  # someone is clearing a retained command
            return
        key = hashlib.sha256(item.payload).hexdigest()
        if (earlier := self._work.journal.get_answer(key)) is None:
            self._work.transport.stage(reply := self._answer(item))
            self._work.journal.add_answer(key, reply.model_dump_json())
        elif not item.retained:
            self._work.transport.stage(CommandReply.model_validate_json(earlier))

    def _answer(self, item: CommandInput) -> CommandReply:
        if len(item.payload) > MAX_COMMAND_BYTES:
            return self._reply(f"a command may have at most {MAX_COMMAND_BYTES:,} bytes")
        try:
            command = Command.model_validate_json(item.payload)
        except ValidationError as error:
            log.warning("command unreadable", extra={"cause": explain(error)})
            return self._reply(explain(error), **_id_in(item.payload))
        if not self._setup.config.mqtt.commands:
            return self.execute(command, "commands are off: set mqtt.commands = true")
        if item.retained:
            return self.execute(
                command, "a retained command is not executed: send it without retain"
            )
        return self.execute(command)

    def _reply(self, refusal: str | None, **identity: str) -> CommandReply:
        fields = {"outcome": "refused" if refusal else "done", "reason": refusal}
        return CommandReply.model_validate(fields | identity | self._sender("daemon"))

    def _report(self, event: Event) -> None:
        log.info("alarm", extra={"alarm": event.alarm, "event": event.event, "text": event.message})
        self._context.metrics.transition(event)
        if isinstance(verdict := event.evidence.get("verdict"), str):
            self._context.archive.pin(verdict)

    def _sender(self, source: str) -> dict[str, str | Origin]:
        return {"instance": self._setup.instance, "origin": self._setup.origin_of(source)}

    def _cameras(self) -> Mapping[str, MonitoredCamera]:
        return {
            name: camera.monitored(self._setup.builders[name].recogniser)
            for name, camera in self._setup.cameras.items()
        }


def _id_in(payload: bytes) -> dict[str, str]:
    try:
        return _Identified.model_validate_json(payload).model_dump()
    except ValidationError:
        return {}
