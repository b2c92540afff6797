"""Messages about heats."""

from typing import Literal, NamedTuple

from pydantic import Field

from sinterwatch.messages.envelope import Message, UtcTime


class HeatRevision(Message):
    """Without a model, this is all that the journal keeps beside a heat's fields."""

    heat_id: str
    converter: str | None
    heat_time: UtcTime | None = Field(default=None, description="The record's own time.")
    revision: int = Field(default=1, description="Goes up when the heat's record is changed.")


class HeatResult(HeatRevision):
    labels: dict[str, bool]
    probabilities: dict[str, float]
    expected_error_celsius: float = Field(description="End temperature less the target.")
    error_interval_celsius: tuple[float, float] | None = Field(
        default=None, description="Holds the error four times in five."
    )
    correction_celsius: float | None = Field(
        default=None,
        description="What the converter's earlier readings added to the expected error. "
        "Null if the model does not correct.",
    )
    influences_celsius: dict[str, float] = Field(
        default={},
        description="The inputs that moved the score most, against their usual values. "
        "These are associations, not causes.",
    )
    no_skill: list[str] = Field(description="Labels that were no better than their base rate.")
    quality: Literal["good", "doubtful"] = Field(
        description="Doubtful when an input is missing, out of range or unseen, or the blow "
        "looks unfinished."
    )
    missing: list[str]
    out_of_range: list[str] = Field(description="Includes categories that training never saw.")
    mid_blow: list[str] = Field(
        default=[], description="Inputs that are low together, as totals are before the blow ends."
    )
    model: str


class LatestResult(HeatResult):
    """The result of a converter's newest heat."""

    @property
    def converter_name(self) -> str:
        return self.converter or "default"


class Drift(NamedTuple):
    """How far one converter's latest heats are from those that the model was trained on."""

    bias_celsius: float | None  # the uncorrected model's mean miss; None without readings
    bias_evidence: float  # 1 and over is a lasting bias, and 0 is none
    new_category_share: float
    new_categories: list[str]


class Rejection(Message):
    reason: str
    heat_id: str | None = None
    converter: str | None = None
