"""Gives stored verdicts and heats to an alarm system, as the daemon's streams gave them."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from math import inf

from pydantic_core import from_json

from sinterwatch.alarms.settings import AlarmSettings
from sinterwatch.alarms.system import AlarmSystem, MonitoredCamera
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.messages.alarms import Transition
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.sinter import Health, Verdict
from sinterwatch.reports.coverage import Standing, is_restart
from sinterwatch.reports.occurrences import OccurrenceLog

# The journal does not keep what the other conditions rest on.
CAMERA_CONDITIONS = (
    *("abnormal", "red_layer", "uneven", "unfamiliar"),
    *("no_verdict", "camera_fault", "fouling"),
)
HEAT_CONDITIONS = ("too_cold", "too_hot", "silent_feed")


class Replay:
    """An alarm system with a clock of its own."""

    tick_seconds = 10

    def __init__(
        self, settings: AlarmSettings, cameras: Mapping[str, MonitoredCamera], bof: bool
    ) -> None:
        self.log = OccurrenceLog()
        self.periods: list[list[float]] = []  # in which the daemon ran
        self._config = settings, cameras, bof
        self._now = 0.0
        self._system = AlarmSystem(*self._config, None, _utc(0))
        waits = [camera.settings.no_verdict_seconds for camera in cameras.values()]
        waits += [settings.silent_feed_seconds, settings.heat_expiry_seconds] if bof else []
        self._longest_wait = max(waits) + settings.settle_seconds

    def _tell[*Arguments](
        self,
        method: Callable[[AlarmSystem, *Arguments, datetime], list[Transition]],
        *arguments: *Arguments,
    ) -> None:
        for transition in method(self._system, *arguments, _utc(self._now)):
            self.log.add(transition, self._now)

    def _run_until(self, time: float) -> None:
        nothing_due = self._now + self._longest_wait
        while self._now < time:
            # Between two pallets one tick is enough.
            is_near = time - self._now < 6 * self.tick_seconds or self._now > nothing_due
            self._now = time if is_near else self._now + self.tick_seconds
            self._tell(AlarmSystem.tick)
        self.periods[-1][1] = self._now

    def _skip_to(self, time: float, *, restart: bool) -> None:
        """No timer runs meanwhile: the daemon was down, or a recording has other dates."""
        if restart or not self.periods:
            self._system = AlarmSystem(*self._config, self._system.snapshot(), _utc(time))
        elif time == self._now:
            return
        else:
            self._system.clock_stepped(time - self._now)
        self._now = time
        self.periods.append([time, time])


class CameraReplay(Replay):
    def __init__(self, settings: AlarmSettings, name: str, camera: MonitoredCamera) -> None:
        super().__init__(settings, {name: camera}, bof=False)
        self._name = name
        self._health: Health | None = None

    def add(self, standing: Standing[Verdict]) -> None:
        verdict = standing.verdict
        self._skip_to(standing.start, restart=is_restart(verdict))
        if verdict.health and verdict.health != self._health:
            self._health = verdict.health
            self._tell(AlarmSystem.on_health, self._name, verdict.health)
        if standing.strand_stopped == self._system.strand_running(self._name):
            self._tell(AlarmSystem.on_strand, self._name, not standing.strand_stopped)
        if verdict.frame_time or verdict.quality == "unusable":  # the others are the stream's own
            self._tell(AlarmSystem.on_verdict, verdict)
        self._run_until(standing.end)


class HeatReplay(Replay):
    tick_seconds = 60

    def __init__(
        self,
        settings: AlarmSettings,
        classifier: HeatClassifier | None,
        outages: Sequence[tuple[float, float]],
    ) -> None:
        """`outages` are the daemon's, in order."""
        super().__init__(settings, {}, bof=True)
        self._thresholds = classifier.alarm_thresholds if classifier else {}
        self._numbers = {each.name for each in classifier.manifest.numbers} if classifier else set()
        self._outages = outages
        self.models: set[str] = set()

    def add(self, message: str) -> None:
        fields = from_json(message)
        self.wait_until(datetime.fromisoformat(fields["time"]).timestamp())
        if "model" not in fields:
            self._tell(AlarmSystem.on_collected, fields["converter"])
            return
        result = HeatResult.model_validate(fields)
        self.models.add(result.model)
        implausible = [name for name in result.out_of_range if name in self._numbers]
        self._tell(AlarmSystem.on_heat, result, self._thresholds, implausible)

    def wait_until(self, time: float) -> None:
        if not self.periods or time < self._now:
            self._skip_to(time, restart=False)
        for down, up in self._outages[bisect(self._outages, self._now, key=lambda each: each[1]) :]:
            if down >= time:
                break
            self._run_until(down)
            self._skip_to(min(up, time), restart=True)
        self._run_until(time)


def gaps(periods: Sequence[list[float]]) -> list[tuple[float, float]]:
    found, covered = [], inf
    for start, end in sorted(periods):
        if start > covered:
            found.append((covered, start))
        covered = end if covered == inf else max(covered, end)
    return found


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
