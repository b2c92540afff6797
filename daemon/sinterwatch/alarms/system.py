"""The alarm system as the daemon sees it. It has no clock, thread or file of its own.

Each call returns the transitions that it caused. Those caused by starting, such as the removal of
a camera's alarms, come with the first call.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sinterwatch.alarms.commands import execute
from sinterwatch.alarms.memory import Memory, dump, load
from sinterwatch.alarms.rules import daemon
from sinterwatch.alarms.rules.camera import CameraMemory, CameraRules, MonitoredCamera
from sinterwatch.alarms.rules.drift import judge_drift
from sinterwatch.alarms.rules.heats import HeatMemory, HeatRules
from sinterwatch.alarms.settings import AlarmSettings
from sinterwatch.alarms.table import AlarmTable, alarm_text
from sinterwatch.messages.alarms import Alarm, Command, Transition
from sinterwatch.messages.bof import Drift, HeatResult, Rejection
from sinterwatch.messages.names import escape_name
from sinterwatch.messages.sinter import Health, Verdict

__all__ = ["AlarmSystem", "MonitoredCamera"]


class AlarmSystem:
    def __init__(
        self,
        settings: AlarmSettings,
        cameras: Mapping[str, MonitoredCamera],
        bof: bool,
        saved: str | None,
        now: datetime,
    ) -> None:
        loaded = load(saved) if saved else Memory()
        self._memory = loaded or Memory()
        self._table = AlarmTable(self._memory.points, self._memory.absent, settings)
        self._cameras: dict[str, CameraRules] = {}
        self._bof: HeatRules | None = None
        self._configure(cameras, bof, now)
        if loaded is None:
            daemon.on_state_lost(self._table, "The stored alarm state could not be read.", now)

    def occurrences(self) -> dict[str, int]:
        return self._table.occurrences()

    def alarms(self) -> list[Alarm]:
        return [point.alarm for point in self._table.points.values()]

    def snapshot(self) -> str:
        return dump(self._memory)

    def strand_running(self, camera: str) -> bool:
        """The plant's last word, which outlasts a restart. With none, the strand is running."""
        return self._cameras[camera].memory.strand_running

    def on_verdict(self, verdict: Verdict, now: datetime) -> list[Transition]:
        if rules := self._cameras.get(verdict.camera or ""):
            rules.on_verdict(verdict, now)
        return self._table.take_transitions()

    def on_health(self, camera: str, health: Health, now: datetime) -> list[Transition]:
        if rules := self._cameras.get(camera):
            rules.on_health(health, now)
        return self._table.take_transitions()

    def on_strand(self, camera: str, running: bool, now: datetime) -> list[Transition]:
        if rules := self._cameras.get(camera):
            rules.on_strand(running, now)
        return self._table.take_transitions()

    def on_signals_lost(
        self, camera: str, causes: Mapping[str, str], now: datetime
    ) -> list[Transition]:
        if rules := self._cameras.get(camera):
            rules.on_signals_lost(causes, now)
        return self._table.take_transitions()

    def on_heat(
        self,
        result: HeatResult,
        thresholds: Mapping[str, float],
        implausible: Sequence[str],
        now: datetime,
    ) -> list[Transition]:
        if self._bof:
            self._bof.on_heat(result, thresholds, implausible, now)
        return self._table.take_transitions()

    def on_rejection(self, rejection: Rejection, now: datetime) -> list[Transition]:
        if self._bof:
            self._bof.on_rejection(rejection, now)
        return self._table.take_transitions()

    def on_outcome(
        self, converter: str | None, refusal: str | None, now: datetime
    ) -> list[Transition]:
        if self._bof:
            self._bof.on_outcome(converter, refusal, now)
        return self._table.take_transitions()

    def on_collected(self, converter: str | None, now: datetime) -> list[Transition]:
        if self._bof:
            self._bof.on_collected(converter, now)
        return self._table.take_transitions()

    def on_drift(self, model: str, drift: Mapping[str, Drift], now: datetime) -> list[Transition]:
        if self._bof:
            judge_drift(self._bof.memory.drift, self._table, model, drift, now)
        return self._table.take_transitions()

    def on_accuracy(
        self, heats: int, brier: Mapping[str, float], base_brier: Mapping[str, float], now: datetime
    ) -> list[Transition]:
        if self._bof:
            self._bof.on_accuracy(heats, brier, base_brier, now)
        return self._table.take_transitions()

    def on_delivery(self, problem: str | None, proven: bool, now: datetime) -> list[Transition]:
        daemon.on_delivery(self._table, problem, proven, now)
        return self._table.take_transitions()

    def on_session_lost(self, now: datetime) -> list[Transition]:
        daemon.on_session_lost(self._table, now)
        return self._table.take_transitions()

    def on_model(self, source: str, problem: str | None, now: datetime) -> list[Transition]:
        name = f"{escape_name(source)}/model"
        return self._on_problem(name, "The model cannot be loaded", problem, now)

    def on_config(self, problem: str | None, now: datetime) -> list[Transition]:
        return self._on_problem(daemon.CONFIG, "The new config was refused", problem, now)

    def on_restart_needed(self, keys: str | None, now: datetime) -> list[Transition]:
        return self._on_problem(daemon.RESTART, "These config changes need a restart", keys, now)

    def on_listen(self, problem: str | None, now: datetime) -> list[Transition]:
        return self._on_problem(daemon.LISTEN, "The daemon cannot listen", problem, now)

    def on_camera_change(self, camera: str, change: str | None, now: datetime) -> list[Transition]:
        name = f"{escape_name(camera)}/camera_changed"
        return self._on_problem(name, "The camera's settings differ from training", change, now)

    def on_disk(self, free_bytes: int, journal_writable: bool, now: datetime) -> list[Transition]:
        daemon.on_disk(self._table, free_bytes, journal_writable, now)
        return self._table.take_transitions()

    def on_published(
        self, published: Mapping[str, int], at_start: Mapping[str, int], now: datetime
    ) -> list[Transition]:
        """Count on from the occurrences that were published after our state was backed up."""
        for name, occurrence in published.items():
            if occurrence > at_start.get(name, 0):
                self._table.count_on_from(name, occurrence, at_start.get(name, 0), now)
        return self._table.take_transitions()

    def on_state_lost(self, loss: str, now: datetime) -> list[Transition]:
        daemon.on_state_lost(self._table, loss, now)
        return self._table.take_transitions()

    def on_failure(self, part: str, now: datetime) -> list[Transition]:
        daemon.on_failure(self._table, part, now)
        return self._table.take_transitions()

    def execute(self, command: Command, now: datetime) -> tuple[str | None, list[Transition]]:
        """Why the command was refused, if it was, and what it changed."""
        self._table.expire(now)
        return execute(command, self._table, now), self._table.take_transitions()

    def tick(self, now: datetime) -> list[Transition]:
        """Call this about once a second."""
        self._table.expire(now)
        daemon.tick(self._table, now)
        for rules in self._cameras.values():
            rules.tick(now)
        if self._bof:
            self._bof.tick(now)
        return self._table.take_transitions()

    def clock_stepped(self, seconds: float) -> None:
        """Make every timer run its true length. Call it before passing in the new time."""
        step = timedelta(seconds=seconds)
        self._table.clock_stepped(step)
        for rules in self._cameras.values():
            rules.silence.started += step
        if self._bof:
            self._bof.clock_stepped(step)

    def reconfigure(
        self,
        settings: AlarmSettings,
        cameras: Mapping[str, MonitoredCamera],
        bof: bool,
        now: datetime,
    ) -> list[Transition]:
        self._table.settings = settings
        self._configure(cameras, bof, now)
        return self._table.take_transitions()

    def _configure(self, cameras: Mapping[str, MonitoredCamera], bof: bool, now: datetime) -> None:
        table, memory = self._table, self._memory
        names = set(daemon.NAMES)
        for name in daemon.NAMES:
            table.configure(name, now)

        memory.cameras = {name: memory.cameras.get(name, CameraMemory()) for name in cameras}
        self._cameras = {
            name: self._cameras.get(name)
            or CameraRules(name, camera, memory.cameras[name], table, now)
            for name, camera in cameras.items()
        }
        for name, rules in self._cameras.items():
            rules.configure(cameras[name], now)
            names.update(rules.names.values())

        if bof:
            self._bof = self._bof or HeatRules(memory.bof, table, now)
            self._bof.configure(now)
            names.update(self._bof.names())
        else:
            self._bof, memory.bof = None, HeatMemory()

        for name in sorted(table.points.keys() - names):
            table.remove(name, now)

    def _on_problem(
        self, name: str, what: str, cause: str | None, now: datetime
    ) -> list[Transition]:
        if name in self._table.points:
            if cause:
                self._table.hold(name, alarm_text(name.rpartition("/")[2], f"{what}: {cause}"), now)
            else:
                self._table.clear(name, now)
        return self._table.take_transitions()
