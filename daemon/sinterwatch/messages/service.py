"""Messages about the daemon itself."""

from typing import Literal

from pydantic import Field

from sinterwatch.messages.envelope import Message, Part, UtcTime

SHARED_SESSION = "heats"


class Claim(Part):
    since: UtcTime
    taken_over: bool = Field(default=False, description="By `sinterwatch take-over`.")


class Status(Message):
    state: Literal["online", "offline"]
    version: str
    started: UtcTime = Field(description="When this run of the daemon began.")
    valid_until: UtcTime | None = Field(
        default=None, description="Past this with no new heartbeat, read `offline`."
    )
    claim: Claim | None = Field(
        default=None, description="While it has one, other daemons are refused this prefix."
    )
    session: str = Field(
        default=SHARED_SESSION,
        pattern="^heats(-[0-9a-f]{8})?$",
        description="How the client id ends under which heats wait at the broker.",
    )
