"""One alarm, and the ISA-18.2 state machine that it goes through."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sinterwatch.messages.alarms import Alarm, EventName, Priority, State, Transition

HIDDEN = ("shelved", "suppressed", "out_of_service")
WAITING = ("unacknowledged", "returned")


class AlarmText(NamedTuple):
    """What the operator reads."""

    message: str
    response: str
    evidence: dict[str, Any]


@dataclass
class AlarmPoint:
    """Each method returns the transition that it caused, if anything changed."""

    alarm: Alarm
    unacknowledged: bool = False
    unannounced: bool = False  # it becomes a new occurrence as soon as it may be announced
    suppressed: bool = False
    out_of_service: bool = False
    clears_at: datetime | None = None
    cleared_at: datetime | None = None
    repeating: bool = False  # it came back soon after it last cleared
    published: bool = False  # it has had a transition, so subscribers know of it

    @classmethod
    def new(
        cls,
        name: str,
        priority: Priority,
        text: AlarmText,
        in_service: bool,
        occurrence: int,
        now: datetime,
    ) -> AlarmPoint:
        alarm = Alarm(
            alarm=name,
            state="normal" if in_service else "out_of_service",
            active=False,
            acknowledged=True,
            occurrence=occurrence,
            priority=priority,
            since=now,
            **text._asdict(),
        )
        return cls(alarm, out_of_service=not in_service)

    def raise_alarm(self, text: AlarmText, now: datetime) -> Transition | None:
        """Announce the condition, as a new occurrence even if it is already active."""
        self.unacknowledged = self.unannounced = True
        self.clears_at = None
        return self._transition("raised", now, present=True, **text._asdict())

    def clear(self, now: datetime) -> Transition | None:
        if not self.alarm.present:
            return None
        self.clears_at, self.cleared_at = None, now
        if self.alarm.state in HIDDEN:
            self.unacknowledged = self.unannounced = False
        return self._transition("cleared", now, present=False)

    def acknowledge(self, user: str, now: datetime) -> Transition | None:
        if self.alarm.state not in WAITING:
            return None
        self.unacknowledged = False
        return self._transition("acknowledged", now, user)

    def shelve(self, until: datetime, user: str, now: datetime) -> Transition | None:
        self._announce_on_return()
        return self._transition("shelved", now, user, shelved_until=until)

    def unshelve(self, user: str | None, now: datetime) -> Transition | None:
        return self._transition("unshelved", now, user, shelved_until=None)

    def suppress(self, suppressed: bool, now: datetime) -> Transition | None:
        """An acknowledgement outlasts this, so a short stop does not sound the alarm again."""
        self.suppressed = suppressed
        return self._transition("suppressed" if suppressed else "unsuppressed", now)

    def set_service(self, in_service: bool, now: datetime, **details: Any) -> Transition | None:
        self.out_of_service = not in_service
        if in_service:
            return self._transition("returned_to_service", now, **details)
        self._announce_on_return()
        return self._transition("removed_from_service", now, shelved_until=None, **details)

    def update(self, now: datetime, **details: Any) -> Transition | None:
        return self._transition("updated", now, **details)

    def remove(self, now: datetime) -> Transition | None:
        if not self.published:
            return None
        last = dict(
            self.alarm,
            state="out_of_service",
            active=False,
            acknowledged=True,
            present=False,
            since=now,
            shelved_until=None,
        )
        return Transition(**last, event="removed", previous=self.alarm.state)

    def shift_timers(self, step: timedelta) -> None:
        self.clears_at = self.clears_at and self.clears_at + step
        self.cleared_at = self.cleared_at and self.cleared_at + step

    def _announce_on_return(self) -> None:
        self.unacknowledged = self.unannounced = self.alarm.present

    def _state(self, present: bool, shelved: bool) -> State:
        if self.out_of_service:
            return "out_of_service"
        if shelved:
            return "shelved"
        if self.suppressed:
            return "suppressed"
        if present:
            return "unacknowledged" if self.unacknowledged else "acknowledged"
        return "returned" if self.unacknowledged else "normal"

    def _transition(
        self, event: EventName, now: datetime, user: str | None = None, **changes: Any
    ) -> Transition | None:
        before = self.alarm
        fields = before.__dict__ | changes
        state = self._state(fields["present"], shelved=fields["shelved_until"] is not None)
        fields["state"] = state
        fields["active"] = state in ("unacknowledged", "acknowledged")
        fields["acknowledged"] = state not in WAITING
        if state == "unacknowledged" and self.unannounced:
            self.unannounced = False
            fields.update(occurrence=before.occurrence + 1, since=now)
        elif state != before.state:
            fields["since"] = now
        elif fields == before.__dict__:
            return None
        elif user is None:
            event = "updated"
        self.alarm, self.published = Alarm(**fields), True
        return Transition(**fields, event=event, previous=before.state, user=user)
