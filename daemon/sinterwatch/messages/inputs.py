"""What reaches the streams. An input says nothing of the transport that brought it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sinterwatch.messages.sinter import SignalValue


@dataclass(frozen=True, kw_only=True)
class Input:
    ack: Callable[[], None] = lambda: None  # lets the sender forget it; call it after the commit


@dataclass(frozen=True)
class RecordsInput(Input):
    kind: Literal["heats", "outcomes"]
    payload: bytes
    key: str  # the same when the message comes again
    repeated: bool = False  # it may have been delivered before
    backlog: bool = False  # it waited while the daemon was away
    durable: bool = True  # the sender keeps it until it is acknowledged


@dataclass(frozen=True)
class CommandInput(Input):
    payload: bytes
    retained: bool = False


@dataclass(frozen=True)
class StrandInput(Input):
    camera: str
    payload: bytes  # empty withdraws the signal
    retained: bool = False  # the broker kept it, so it is no new word from the plant


@dataclass(frozen=True)
class Reading:
    camera: str
    name: str
    value: SignalValue | None
    problem: str | None = None  # why it has no value; with neither, its source works again
    time: datetime | None = None  # its own, if it has one
    repeated: bool = False  # the broker kept it, so it may be old


@dataclass(frozen=True)
class SignalInput(Input):
    readings: Sequence[Reading]
    durable: bool = False  # the sender keeps it until it is acknowledged


@dataclass(frozen=True)
class RetainedAlarms(Input):
    """What a console that connects now would be told. It comes before anything is sent."""

    occurrences: Mapping[str, int]  # by alarm


@dataclass(frozen=True)
class SessionLost(Input):
    """What was sent to the daemon while it was away may be gone."""


@dataclass(frozen=True)
class ClockStep(Input):
    seconds: float


@dataclass(frozen=True)
class Failure(Input):
    """A part of the daemon has met an error that it did not expect."""

    part: str
