"""Messages about heats."""

from typing import Literal, NamedTuple

from pydantic import Field

from sinterwatch.messages.envelope import Message, UtcTime

DEFAULT_CONVERTER = "default"  # for heats that name none


class HeatRevision(Message):
    """Without a model, this is all that the journal keeps beside a heat's fields."""

    heat_id: str
    converter: str | None
    heat_time: UtcTime | None = Field(
        default=None, description="The time stated in the heat record."
    )
    revision: int = Field(default=1, description="Increases when the heat record changes.")


class HeatResult(HeatRevision):
    labels: dict[str, bool]
    probabilities: dict[str, float]
    expected_error_celsius: float = Field(description="End temperature minus the target.")
    error_interval_celsius: tuple[float, float] | None = Field(
        default=None, description="Contains the error for 80% of heats."
    )
    correction_celsius: float | None = Field(
        default=None,
        description="The part of the expected error that comes from the converter's earlier "
        "outcomes. Null if the model has no correction.",
    )
    influences_celsius: dict[str, float] = Field(
        default={},
        description="The inputs that changed the score most, compared with their usual values. "
        "These are associations, not causes.",
    )
    no_skill: list[str] = Field(
        description="Labels that the model predicted no better than their base rate."
    )
    quality: Literal["good", "doubtful"] = Field(
        description="Doubtful if an input is missing, out of range or a new category, or if the "
        "blow looks unfinished."
    )
    missing: list[str]
    out_of_range: list[str] = Field(
        description="Includes categories that were not in the training data."
    )
    mid_blow: list[str] = Field(
        default=[],
        description="Inputs that are all unusually low, which suggests that the blow has not "
        "ended.",
    )
    model: str


class LatestResult(HeatResult):
    """The result of a converter's newest heat."""

    @property
    def converter_name(self) -> str:
        return self.converter or DEFAULT_CONVERTER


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
