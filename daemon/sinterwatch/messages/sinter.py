"""Messages about the strand."""

import re
from enum import IntEnum
from typing import Literal

from pydantic import BaseModel, Field

from sinterwatch.messages.envelope import Message, Part, UtcTime

UNKNOWN = "unknown"
NO_CLEAR_FACE = "no whole, clear face was seen: dust or cake was in front of it"

SignalValue = bool | float | str

Quality = Literal[
    "good",
    "unfamiliar",  # classified, but unlike the training frames
    "no_model",
    "unusable",  # this frame cannot be judged: unreadable, no clear face, or in the wrong unit
    "camera_fault",
    "strand_stopped",
    "stale",  # the last verdict's valid_until has passed
    "starting",
    "stopped",  # the daemon has stopped cleanly
]

Condition = Literal[
    "ok", "starting", "no_frames", "frozen", "saturated", "obscured", "fouling", "no_discharge"
]


class NE107(IntEnum):
    NORMAL = 0
    FAILURE = 1
    FUNCTION_CHECK = 2
    OUT_OF_SPECIFICATION = 3
    MAINTENANCE_REQUIRED = 4


class StateCode(IntEnum):
    UNKNOWN = 0
    NORMAL = 1
    UNDER = 2
    OVER = 3
    OTHER = 4


def state_code(state: str, normal: str = "normal") -> StateCode:
    if state in (UNKNOWN, normal):
        return StateCode.UNKNOWN if state == UNKNOWN else StateCode.NORMAL
    side = re.fullmatch(r"(under|over)([-_ ]?(sinter|burn|fir)\w*)?", state.lower())
    return StateCode[side[1].upper()] if side else StateCode.OTHER


class Health(Part):
    status: NE107 = Field(description="NAMUR NE 107 status.")
    condition: Condition
    reason: str = ""


class Burn(Part):
    """The red layer in one stretch of the face."""

    thickness: float = Field(description="As a share of the bed's depth.")
    height: float | None = Field(
        description="Height of the layer's middle above the grate, as a share of the bed."
    )
    peak_celsius: float
    mean_celsius: float | None = Field(
        description="Mean temperature of the layer. Null if there is no layer."
    )
    thickness_mm: float | None = Field(default=None, description="Null without a bed height.")
    height_mm: float | None = None


class RedLayer(Burn):
    zones: list[Burn] = Field(description="Left to right across the width, as the camera sees it.")
    evenness: float = Field(description="From 0 to 1. It is 1 if all zones are equally thick.")
    approximate: bool = Field(
        default=False,
        description="True if the temperatures were estimated from a picture's colours.",
    )


class BurnFront(Part):
    """The upper edge of the glowing layer, which a dirty window does not move."""

    height: float = Field(description="Above the grate, as a share of the bed.")
    deviations: dict[str, float] = Field(
        description="For each class: the height minus the usual height in that class, in "
        "standard deviations."
    )
    dim: bool = Field(default=False, description="The layer is dimmer than in any trained class.")

    @property
    def nearest_class(self) -> str:
        return min(self.deviations, key=lambda name: abs(self.deviations[name]))


class Verdict(Message):
    camera: str | None = None
    frame: str | None = Field(default=None, description="The frame's path, if it is a file.")
    frame_time: UtcTime | None = None
    state: str = Field(default=UNKNOWN, description="The most likely class, if quality is good.")
    state_code: StateCode = Field(
        default_factory=lambda fields: state_code(fields.get("state", UNKNOWN)),
        description="0 unknown, 1 the normal class, 2 under, 3 over, 4 any other class.",
    )
    quality: Quality
    reason: str | None = Field(default=None, description="Why quality is not good.")
    likeliest: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    valid_until: UtcTime | None = Field(
        default=None, description="After this time, treat the state as `unknown`."
    )
    model: str | None = None
    red_layer: RedLayer | None = None
    burn_front: BurnFront | None = Field(
        default=None, description="Null unless the face is at the same position as in training."
    )
    face_lost: bool = Field(
        default=False, description="True if the face is not found at its position in training."
    )
    discharge_period_seconds: float | None = None
    health: Health | None = None
    clarity: float | None = Field(
        default=None,
        description="For a key frame: 1 if every part of the face is at the highest temperature "
        "seen for that part. Lower if dust or cake hides the face.",
    )
    signals: dict[str, SignalValue | None] = Field(
        default={}, description="The plant's signals at this time. An unknown signal is null."
    )

    @property
    def shows_the_burn(self) -> bool:
        """Whether its picture is fit to be labelled."""
        spoiled = self.quality in ("camera_fault", "strand_stopped")
        return not spoiled and self.reason != NO_CLEAR_FACE

    def at_frame_time(self) -> Verdict:
        """As if it had been given when its frame was taken. A recording's are filed so."""
        if self.frame_time is None:
            return self
        valid_until = self.valid_until and self.valid_until - (self.time - self.frame_time)
        return self.model_copy(update={"time": self.frame_time, "valid_until": valid_until})


class StrandSignal(BaseModel):
    """What the plant says of the strand."""

    running: bool
    speed: float | None = Field(default=None, allow_inf_nan=False)
