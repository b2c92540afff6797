"""The `[alarms]` and `[cameras.NAME.alarms]` sections."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sinterwatch.alarms.conditions import CONDITIONS
from sinterwatch.messages.alarms import Priority
from sinterwatch.settings import Settings

DAY = 86_400


def _names_an_alarm(name: str) -> str:
    if (condition := name.rpartition("/")[2]) not in CONDITIONS:
        raise ValueError(f"no condition is named {condition!r}: use one of {', '.join(CONDITIONS)}")
    return name


def _rises(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("write the limits as [lowest, highest]")
    return limits


AlarmName = Annotated[str, AfterValidator(_names_an_alarm)]
Seconds = Annotated[float, Field(gt=0, le=30 * DAY)]
Share = Annotated[float, Field(ge=0, le=1)]


class AlarmSettings(Settings):
    out_of_service: list[AlarmName] = Field(
        default=[], description="Alarms that never sound, each as CONDITION or SOURCE/CONDITION."
    )
    priorities: dict[AlarmName, Priority] = Field(
        default={}, description="Other priorities, by CONDITION or SOURCE/CONDITION."
    )
    shift_hours: float = Field(
        default=8, gt=0, le=12, description="The longest that an alarm can be shelved for."
    )
    stale_command_seconds: Seconds = Field(
        default=60, description="A command whose time is further than this from now is refused."
    )
    settle_seconds: float = Field(
        default=120,
        ge=0,
        le=DAY,
        description="A fault that comes back this soon must stay away this long to clear again.",
    )
    low_disk_megabytes: float = Field(
        default=500, ge=0, description="Free space in the state folder below which it alarms."
    )
    heat_expiry_seconds: Seconds = Field(
        default=1800, description="How long a heat's alarm stays active if no other heat follows."
    )
    late_heat_seconds: Seconds = Field(
        default=600, description="A heat whose own time is older than this raises no alarm."
    )
    silent_feed_seconds: Seconds = Field(
        default=7200, description="How long the feed may bring no timely heat."
    )
    rejections_in_a_row: int = Field(
        default=5,
        ge=1,
        description="Unusable records in a row, of one converter or of all, that alarm.",
    )
    accuracy_heats: int = Field(
        default=50, ge=1, description="Outcomes needed before live accuracy is judged."
    )
    accuracy_margin: Share = Field(
        default=0.02, description="How far the Brier score may be above the base rate's."
    )
    max_converters: int = Field(
        default=16,
        ge=1,
        le=100,
        description="Converters with alarms of their own. A new one replaces the longest silent.",
    )


class CameraAlarmSettings(Settings):
    window: int = Field(default=7, ge=1, le=100, description="The latest pallets that vote.")
    raise_votes: int = Field(
        default=5,
        ge=1,
        description="Bad pallets in the window that raise. For `abnormal`, their weighted sum.",
    )
    clear_votes: int = Field(default=5, ge=1, description="Good pallets in the window that clear.")
    vote_probability: float = Field(
        default=0.78,
        gt=0.5,
        lt=1,
        description="A pallet this sure of its state is one vote on `abnormal`. "
        "Raise it for fewer and later alarms.",
    )
    pallet_seconds: Seconds = Field(
        default=40, description="With every frame of a stream classified, the span of one vote."
    )
    thickness_limits: Annotated[tuple[Share, Share], AfterValidator(_rises)] | None = Field(
        default=None,
        description="[lowest, highest] red-layer thickness, as shares of the bed. "
        "Unset, it is [0.15, 0.4] for a camera with face.corners and no model, and else off.",
    )
    peak_limits_celsius: Annotated[tuple[float, float], AfterValidator(_rises)] | None = Field(
        default=None, description="[lowest, highest] peak temperature of the red layer."
    )
    min_evenness: Share = Field(
        default=0.5, description="Evenness across the width below which a pallet is uneven."
    )
    unfamiliar_pallets: int = Field(
        default=10,
        ge=1,
        le=100,
        description="Unfamiliar pallets that alarm, within a run of half as many again.",
    )
    no_verdict_seconds: Seconds = Field(
        default=600, description="How long a running strand may go without a usable frame."
    )
    responses: dict[str, str] = Field(
        default={}, description="What the operator should do about each class, by its name."
    )

    @model_validator(mode="after")
    def _votes_fit_the_window(self) -> Self:
        if max(self.raise_votes, self.clear_votes) > self.window:
            raise ValueError(f"raise_votes and clear_votes must be at most window ({self.window})")
        if self.raise_votes + self.clear_votes <= self.window:
            raise ValueError(
                f"raise_votes and clear_votes must add up to more than window ({self.window}), "
                "or the same pallets could both raise and clear"
            )
        return self
