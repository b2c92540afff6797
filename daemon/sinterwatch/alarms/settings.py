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
        default=[],
        description="Alarms that are switched off, each as CONDITION or SOURCE/CONDITION.",
    )
    priorities: dict[AlarmName, Priority] = Field(
        default={},
        description="Priorities that replace the defaults, by CONDITION or SOURCE/CONDITION.",
    )
    shift_hours: float = Field(
        default=8, gt=0, le=12, description="The longest time for which an alarm can be shelved."
    )
    stale_command_seconds: Seconds = Field(
        default=60,
        description="A command is refused if its time differs from the daemon's clock by "
        "more than this.",
    )
    settle_seconds: float = Field(
        default=120,
        ge=0,
        le=DAY,
        description="If a fault returns within this time, it must be absent for this time to "
        "clear again.",
    )
    low_disk_megabytes: float = Field(
        default=500,
        ge=0,
        description="`low_disk` is raised when the state folder's disk has less free space "
        "than this.",
    )
    heat_expiry_seconds: Seconds = Field(
        default=1800, description="How long a heat's alarm stays active if no other heat follows."
    )
    late_heat_seconds: Seconds = Field(
        default=600, description="A heat whose own time is older than this raises no alarm."
    )
    silent_feed_seconds: Seconds = Field(
        default=7200,
        description="`silent_feed` is raised when no heat record arrives on time for this long.",
    )
    rejections_in_a_row: int = Field(
        default=5,
        ge=1,
        description="This many unusable heat records or rejected outcomes in a row, from one "
        "converter or from all, raise `rejections`.",
    )
    accuracy_heats: int = Field(
        default=50,
        ge=1,
        description="The number of outcomes needed before `accuracy` can be raised.",
    )
    accuracy_margin: Share = Field(
        default=0.02, description="How far the Brier score may be above the base rate's."
    )
    max_converters: int = Field(
        default=16,
        ge=1,
        le=100,
        description="How many converters get their own alarms. A new one replaces the one that "
        "has been idle longest.",
    )


class CameraAlarmSettings(Settings):
    window: int = Field(default=7, ge=1, le=100, description="How many of the latest pallets vote.")
    raise_votes: int = Field(
        default=5,
        ge=1,
        description="This many bad pallets in the window raise an alarm. For `abnormal`, the "
        "votes are weighted.",
    )
    clear_votes: int = Field(
        default=5, ge=1, description="This many good pallets in the window clear an alarm."
    )
    vote_probability: float = Field(
        default=0.78,
        gt=0.5,
        lt=1,
        description="A pallet with this probability counts as one vote for `abnormal`. A higher "
        "value gives fewer and later alarms.",
    )
    pallet_seconds: Seconds = Field(
        default=40,
        description="If every frame of a stream is classified, the frames of this period "
        "make one vote.",
    )
    thickness_limits: Annotated[tuple[Share, Share], AfterValidator(_rises)] | None = Field(
        default=None,
        description="[lowest, highest] red-layer thickness, as shares of the bed. Default: "
        "[0.15, 0.4] for a camera with face.corners and no model, otherwise no "
        "limits.",
    )
    peak_limits_celsius: Annotated[tuple[float, float], AfterValidator(_rises)] | None = Field(
        default=None, description="[lowest, highest] peak temperature of the red layer."
    )
    min_evenness: Share = Field(
        default=0.5,
        description="A pallet is uneven if its evenness across the width is below this.",
    )
    unfamiliar_pallets: int = Field(
        default=10,
        ge=1,
        le=100,
        description="This many unfamiliar pallets raise `unfamiliar`, within a window 1.5 times "
        "as long.",
    )
    no_verdict_seconds: Seconds = Field(
        default=600,
        description="`no_verdict` is raised when a running strand has no usable frame for "
        "this long.",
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
                f"raise_votes and clear_votes must add up to more than window ({self.window}). "
                "Otherwise the same pallets could both raise and clear an alarm"
            )
        return self
