"""What a BOF bundle knows besides its graph."""

from typing import Literal

from pydantic import Field

from sinterwatch.bundle.manifest import Manifest, Section

GRAPH = "model.onnx"
TRAINED_ON = "heats.npy"
LAST_HEATS = "last_heats.npy"


class NumberInput(Section):
    name: str
    always_present: bool
    missing_codes: list[float] = Field(description='Values that stood for "not measured".')
    low: float = Field(description="Below this, a value is out of range.")
    high: float
    zero_is_usual: bool = Field(description="0 is in range even so, as for a flux not added.")
    least: float = Field(description="The model takes a lower value as this.")
    most: float
    centre: float = Field(description="The feature is (value - centre) × scale, and 0 if missing.")
    scale: float
    weight: float = Field(description="The feature's spread in training.")
    too_early: float | None = Field(
        default=None, description="Below this, it may be a total that is still growing."
    )


class CategoryInput(Section):
    name: str
    always_present: bool
    levels: dict[str, float] = Field(description="The model's feature, by folded category.")
    weight: float


class LabelScore(Section):
    """One label on heats that the model had not seen. An AUC needs heats of both kinds."""

    positives: int
    auc: tuple[float, float, float] | None = Field(description="With its 95% interval.")
    brier: float
    base_brier: float = Field(description="Of always stating training's base rate.")

    @property
    def has_skill(self) -> bool:
        return self.auc is not None and self.auc[1] > 0.5 and self.brier < self.base_brier


class Covariance(Section):
    """What two heats' misses have in common, as shares of their variance."""

    noise: float = Field(description="Nothing: it belongs to one heat.")
    recent: float = Field(description="One heat came just after the other.")
    drift: float = Field(description="They are within a hundred heats or so.")
    similar: float = Field(description="Their inputs are alike.")
    linear: float = Field(description="An input's effect is not what the model takes it for.")
    feature_spread: float


class KnownAnswers(Section):
    numbers: list[list[float | None]]
    categories: list[list[str | None]]
    answers: list[list[float]]


class BofManifest(Manifest):
    kind: Literal["bof"] = "bof"
    id_column: str
    actual_column: str
    target_column: str
    tolerances: tuple[float, float]
    heats: int
    seed: int
    parameters: dict[str, tuple[float, float]] = Field(description="Width and λ1, by machine.")
    left_out: dict[str, str] = Field(description="Why a column is not an input.")
    base_rates: dict[str, float]
    held_out_heats: int
    held_out: dict[str, LabelScore]
    held_out_svc_auc: dict[str, float | None]
    no_skill: list[str]
    alarm_thresholds: dict[str, float]
    numbers: list[NumberInput]
    categories: list[CategoryInput]
    known: KnownAnswers
    usual_misses: tuple[float, float] | None = Field(
        default=None, description="The 10% and 90% quantiles of the cross-validated misses, in °C."
    )
    correction: Covariance | None = Field(default=None, description="None if it did not help.")
    alarm_precision: float = 0.6
    warnings: tuple[str, ...] = ()
