"""Alarms, their events, and the commands that act on them."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from sinterwatch.messages.envelope import Message, Part, UtcTime

State = Literal[
    "normal",
    "unacknowledged",
    "acknowledged",
    "returned",
    "shelved",
    "suppressed",
    "out_of_service",
]
Priority = Literal["low", "medium", "high"]
EventName = Literal[
    "raised",
    "cleared",
    "acknowledged",
    "shelved",
    "unshelved",
    "suppressed",
    "unsuppressed",
    "removed_from_service",
    "returned_to_service",
    "updated",  # its details changed, and its state did not
    "removed",  # it no longer exists, and its retained topic is cleared
]


class Alarm(Part):
    alarm: str = Field(description="SOURCE/CONDITION, as in its topic and in commands.")
    state: State
    active: bool = Field(description="True if the state is unacknowledged or acknowledged.")
    acknowledged: bool = Field(description="False while the alarm waits for an acknowledgement.")
    present: bool = Field(
        default=False,
        description="True while the condition exists, even if the alarm is shelved or suppressed.",
    )
    occurrence: int = Field(description="Increases each time that the alarm is raised.")
    priority: Priority
    message: str
    response: str = Field(description="What the operator should do.")
    evidence: dict[str, JsonValue] = Field(
        description="The values that caused the alarm. `verdict` is the id of the related "
        "verdict, if any."
    )
    since: UtcTime = Field(description="When the alarm entered this state.")
    shelved_until: UtcTime | None = None


class Transition(Alarm):
    event: EventName
    previous: State
    user: str | None = None


class AlarmMessage(Alarm, Message):
    """On `alarms/SOURCE/CONDITION`."""


class Event(Transition, Message):
    """On `events`."""


class Command(BaseModel):
    id: str = Field(min_length=1, max_length=200)
    time: AwareDatetime
    user: str = Field(min_length=1, max_length=200)
    action: Literal["acknowledge", "shelve", "unshelve"]
    alarm: str = Field(max_length=400)
    occurrence: int | None = Field(
        default=None, description="The occurrence that the operator saw. Default: the current one."
    )
    seconds: float | None = Field(default=None, gt=0, description="How long to shelve the alarm.")


class CommandReply(Message):
    """Its `id` is the command's own, where that could be read."""

    outcome: Literal["done", "refused"]
    reason: str | None = None
