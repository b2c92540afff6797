"""Messages about the daemon itself."""

from typing import Literal

from pydantic import Field

from sinterwatch.messages.envelope import Message, Part, UtcTime

SHARED_SESSION = "heats"


class Claim(Part):
    since: UtcTime
    taken_over: bool = Field(
        default=False, description="True if `sinterwatch take-over` made this claim."
    )


class Status(Message):
    state: Literal["online", "offline"]
    version: str
    started: UtcTime = Field(description="When this run of the daemon began.")
    valid_until: UtcTime | None = Field(
        default=None,
        description="If no new heartbeat arrives by this time, treat the state as `offline`.",
    )
    claim: Claim | None = Field(
        default=None,
        description="While the daemon has a claim, other daemons cannot use this prefix.",
    )
    session: str = Field(
        default=SHARED_SESSION,
        pattern="^heats(-[0-9a-f]{8})?$",
        description="The end of the client id for which the broker queues heat records.",
    )
