"""All the alarms, the settings that govern them, and the transitions not yet handed over."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sinterwatch.alarms.conditions import CONDITIONS
from sinterwatch.alarms.settings import AlarmSettings
from sinterwatch.alarms.state_machine import AlarmPoint, AlarmText
from sinterwatch.messages.alarms import Transition

MAX_TEXT = 500
MAX_ABSENT = 1000  # alarms that do not exist now, and whose occurrence is remembered


def alarm_text(
    condition: str, message: str, response: str | None = None, /, **evidence: Any
) -> AlarmText:
    message = message.encode(errors="backslashreplace").decode()  # a path need not be text
    return AlarmText(message[:MAX_TEXT], response or CONDITIONS[condition].response, evidence)


class AlarmTable:
    def __init__(
        self, points: dict[str, AlarmPoint], absent: dict[str, int], settings: AlarmSettings
    ) -> None:
        self.points = points
        self._absent = absent
        self.settings = settings
        self._transitions: list[Transition] = []
        self._clock_step = timedelta()

    def record(self, transition: Transition | None) -> None:
        if transition:
            self._transitions.append(transition)

    def take_transitions(self) -> list[Transition]:
        transitions, self._transitions = self._transitions, []
        return transitions

    def configure(self, name: str, now: datetime, *, unavailable: str | None = None) -> None:
        """Make this alarm exist as config has it. `unavailable` says why it cannot work at all."""
        condition = name.rpartition("/")[2]
        default, title, _ = CONDITIONS[condition]
        priorities = self.settings.priorities
        priority = priorities.get(name, priorities.get(condition, default))
        blank = alarm_text(condition, unavailable or title)
        in_service = not unavailable and {name, condition}.isdisjoint(self.settings.out_of_service)
        if not (point := self.points.get(name)):
            occurrence = self._absent.pop(name, 0)
            self.points[name] = AlarmPoint.new(name, priority, blank, in_service, occurrence, now)
            return
        # Its own words are kept while they are of use, so a restart announces nothing.
        reword = unavailable or (in_service and point.out_of_service and not point.alarm.present)
        words = blank._asdict() if reword else {}
        self.record(point.set_service(in_service, now, priority=priority, **words))
        if unavailable:
            self.clear(name, now)

    def remove(self, name: str, now: datetime) -> None:
        point = self.points.pop(name)
        self.record(point.remove(now))
        self._remember(name, point.alarm.occurrence)

    def occurrences(self) -> dict[str, int]:
        return self._absent | {name: each.alarm.occurrence for name, each in self.points.items()}

    def count_on_from(self, name: str, published: int, at_start: int, now: datetime) -> None:
        """Consoles know of a later occurrence than the one that this run started with."""
        ours = self.occurrences().get(name, 0)
        if not (point := self.points.get(name)):
            self._remember(name, published + ours - at_start)
            return
        # What waits for the operator must be new to a console, so that it sounds.
        waiting = point.alarm.state == "unacknowledged"
        self.record(point.update(now, occurrence=published + max(ours - at_start, waiting)))

    def is_present(self, name: str) -> bool:
        return self.points[name].alarm.present

    def is_active(self, name: str) -> bool:
        """Whether the operator sees it, so that its effects need no alarm."""
        return self.points[name].alarm.active

    def raise_alarm(self, name: str, text: AlarmText, now: datetime) -> None:
        self.record(self.points[name].raise_alarm(text, now))

    def clear(self, name: str, now: datetime) -> None:
        self.record(self.points[name].clear(now))

    def hold(self, name: str, text: AlarmText, now: datetime) -> None:
        """The condition is there: raise it, or only reword it if it is already present."""
        point = self.points[name]
        if not point.alarm.present:
            settle = timedelta(seconds=self.settings.settle_seconds)
            point.repeating = bool(point.cleared_at and abs(now - point.cleared_at) < settle)
            self.raise_alarm(name, text, now)
            return
        point.clears_at = None
        if text.message != point.alarm.message:
            self.record(point.update(now, **text._asdict()))

    def release(self, name: str, now: datetime) -> None:
        """The condition has gone. One that keeps coming back has to stay away for a while."""
        point = self.points[name]
        if not point.repeating:
            self.clear(name, now)
        elif point.alarm.present and not point.clears_at:
            point.clears_at = now + timedelta(seconds=self.settings.settle_seconds)

    def follow(
        self, name: str, present: bool | None, explain: Callable[[], AlarmText], now: datetime
    ) -> None:
        """Follow a condition that has a dead band of its own, inside which it is None."""
        if present and not self.is_present(name):
            self.raise_alarm(name, explain(), now)
        elif present is False:
            self.clear(name, now)

    def clock_stepped(self, step: timedelta) -> None:
        self._clock_step += step
        for point in self.points.values():
            point.shift_timers(step)

    def expire(self, now: datetime) -> None:
        settings = self.settings
        step, self._clock_step = self._clock_step, timedelta()
        # The clock may have gone back unreported, as across a restart: no timer may outlast that.
        last_unshelving = now + timedelta(hours=settings.shift_hours)
        longest = max(settings.heat_expiry_seconds, settings.settle_seconds)
        for point in self.points.values():
            if point.clears_at:
                point.clears_at = min(point.clears_at, now + timedelta(seconds=longest))
                if point.clears_at <= now:
                    self.record(point.clear(now))
            if point.alarm.shelved_until:
                until = min(point.alarm.shelved_until + step, last_unshelving)
                if until <= now:
                    self.record(point.unshelve(None, now))
                elif until != point.alarm.shelved_until:
                    self.record(point.update(now, shelved_until=until))

    def _remember(self, name: str, occurrence: int) -> None:
        if occurrence:
            self._absent[name] = occurrence
        if len(self._absent) > MAX_ABSENT:
            del self._absent[next(iter(self._absent))]


class SilenceTimer:
    """How long it is since the last input, or since the daemon started."""

    def __init__(self, now: datetime) -> None:
        self.started = now

    def exceeds(self, seconds: float, now: datetime) -> bool:
        self.started = min(self.started, now)
        return (now - self.started).total_seconds() >= seconds


def format_duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / size:.3g} {unit}"
