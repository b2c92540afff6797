"""The fields that every outgoing message carries."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

Origin = Literal["live", "replay", "simulated"]


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC)
    except OverflowError:  # pydantic would let it through, as a crash
        raise ValueError("the time is out of range") from None


UtcTime = Annotated[AwareDatetime, AfterValidator(_in_utc)]


def utc_now() -> datetime:
    return datetime.now(UTC)


class Part(BaseModel):
    """A message, or an object inside one."""

    model_config = ConfigDict(
        frozen=True,
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )


class Message(Part):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    id: str = Field(
        default_factory=lambda: uuid.uuid4().hex,
        description="Unique for each message. A duplicate has the same id.",
    )
    instance: str = Field(description="The daemon that sent the message.")
    origin: Origin
    time: UtcTime = Field(
        default_factory=utc_now,
        description="When the event happened, not when the message was sent.",
    )


def explain(error: ValidationError) -> str:
    """The first thing wrong with an incoming message, in one line."""
    problem = error.errors()[0]
    return ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
