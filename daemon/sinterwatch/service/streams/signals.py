"""Takes the plant's signals to their cameras, stores laboratory results, and reports losses."""

import logging
import time
from collections.abc import Sequence

from sinterwatch.alarms.system import AlarmSystem
from sinterwatch.journal.samples import add_sample
from sinterwatch.messages.inputs import Input, Reading, SignalInput
from sinterwatch.overview import Overview
from sinterwatch.service.setup import Setup
from sinterwatch.service.streams.alarms import AlarmStream
from sinterwatch.service.streams.base import Context
from sinterwatch.service.streams.camera import CameraStream

log = logging.getLogger(__name__)


class SignalStream:
    """Live values stay in memory. Only those that stand at a verdict are stored, inside it."""

    def __init__(
        self, setup: Setup, context: Context, alarms: AlarmStream, cameras: Sequence[CameraStream]
    ) -> None:
        self._setup, self._context, self._alarms = setup, context, alarms
        self._cameras = {camera.name: camera for camera in cameras}
        self._reported: dict[str, list[str]] = {}  # by camera, the names of its lost signals
        self._logged: dict[tuple[str, str], str | None] = {}  # each laboratory signal's problem

    def handle(self, item: Input) -> bool:
        if not isinstance(item, SignalInput):
            return False
        work, now, wall_time = self._context.work, time.monotonic(), self._context.clock.now()
        for reading in item.readings:
            self._cameras[reading.camera].signals.on_reading(reading, now, wall_time)
            if self._setup.cameras[reading.camera].signals[reading.name].is_laboratory:
                add_sample(work.journal, reading, durable=item.durable)
                self._log_problem(reading)
        for name in {reading.camera for reading in item.readings}:
            self._cameras[name].follow_signals()
        # On a full disk, the sender then stops after a few, and keeps the rest itself.
        (work.after_write if item.durable else work.after_commit)(item.ack)
        return True

    def tick(self) -> None:
        now = time.monotonic()
        for name, camera in self._cameras.items():
            states = camera.signals.states(now)
            lost = [signal for signal, state in states.items() if state.lost]
            # An alarm from before a restart stays until each signal has shown that it is back.
            unsure = not lost and name not in self._reported and camera.signals.awaited(now)
            if lost != self._reported.get(name) and not unsure:
                self._reported[name] = lost
                causes = {signal: states[signal].problem or "" for signal in lost}
                self._alarms.notify(AlarmSystem.on_signals_lost, name, causes)

    def apply(self, setup: Setup) -> None:
        self._setup = setup

    def snapshot(self, overview: Overview) -> Overview:
        return overview  # each camera shows its own

    def stop(self) -> None:
        pass

    def _log_problem(self, reading: Reading) -> None:
        """The next good result ends the alarm, and an unreadable one must still leave a trace."""
        key = (reading.camera, reading.name)
        if reading.problem and reading.problem != self._logged.get(key):
            fields = {"camera": reading.camera, "signal": reading.name, "cause": reading.problem}
            log.warning("laboratory result missing", extra=fields)
        self._logged[key] = reading.problem
