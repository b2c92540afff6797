"""Messages about heats."""

from typing import Literal

from pydantic import Field

from sinterwatch.messages.envelope import Message, UtcTime


class HeatResult(Message):
    heat_id: str
    converter: str | None
    heat_time: UtcTime | None = Field(default=None, description="The record's own time.")
    revision: int = Field(default=1, description="Goes up when the heat's record is changed.")
    labels: dict[str, bool]
    probabilities: dict[str, float]
    expected_error_celsius: float = Field(description="End temperature less the target.")
    no_skill: list[str] = Field(description="Labels that were no better than their base rate.")
    quality: Literal["good", "doubtful"] = Field(
        description="Doubtful when an input is missing, out of range or unseen."
    )
    missing: list[str]
    out_of_range: list[str] = Field(description="Includes categories that training never saw.")
    model: str


class LatestResult(HeatResult):
    """The result of a converter's newest heat."""

    @property
    def converter_name(self) -> str:
        return self.converter or "default"


class Rejection(Message):
    reason: str
    heat_id: str | None = None
    converter: str | None = None
