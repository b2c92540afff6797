"""How one camera watches the strand: its face, key frames, red layer and health."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sinterwatch.settings import Settings

Point = tuple[float, float]
Corners = tuple[Point, Point, Point, Point]

WHOLE_PICTURE: Corners = ((0, 0), (1, 0), (1, 1), (0, 1))
MAX_ZONES = 24
MIN_ZONE_WIDTH = 0.01
MIN_TURN = 1e-4  # the area that two neighbouring edges span, as a share of the picture


def check_corners(corners: Corners) -> Corners:
    if not all(0 <= share <= 1 for corner in corners for share in corner):
        raise ValueError("give each corner as fractions of the picture, from 0 to 1, not as pixels")
    for index in range(4):
        (ax, ay), (bx, by), (cx, cy) = corners[index - 2], corners[index - 1], corners[index]
        if (bx - ax) * (cy - by) - (by - ay) * (cx - bx) < MIN_TURN:
            raise ValueError(
                "the corners must go clockwise around a convex region: top-left, top-right,"
                " bottom-right, bottom-left"
            )
    return corners


class FaceSettings(Settings):
    corners: Annotated[Corners, AfterValidator(check_corners)] | None = Field(
        default=None,
        description=(
            "The face's top-left, top-right, bottom-right and bottom-left corners, each as [x, y]"
            " in fractions of the picture. Without corners, the whole picture is the face."
        ),
    )
    aspect: float | None = Field(
        default=None,
        ge=0.1,
        le=20,
        description="Strand width divided by bed depth. By default, as in the picture.",
    )


class RedLayerSettings(Settings):
    threshold_celsius: float = Field(
        default=600, description="The red layer is the part of the face that is at least this hot."
    )
    zones: int = Field(
        default=5, ge=1, le=MAX_ZONES, description="The number of equal zones across the width."
    )
    zone_edges: tuple[float, ...] | None = Field(
        default=None,
        min_length=2,
        max_length=MAX_ZONES + 1,
        description=(
            "Zones of unequal width, instead of `zones`. List every edge, from 0 at the face's"
            " left side to its right side, in any unit. [0, 600, 2000, 3400, 4000] makes four"
            " zones."
        ),
    )
    bed_height_mm: float | None = Field(
        default=None,
        ge=50,
        le=3000,
        description=(
            "The bed's height, used to give the red layer in millimetres. A `bed_height` signal"
            " overrides it."
        ),
    )

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        if not (edges := self.zone_edges):
            return self
        if "zones" in self.model_fields_set and self.zones != self.zone_count:
            raise ValueError(f"zone_edges makes {self.zone_count} zones: remove `zones`")
        narrowest = min(right - left for left, right in pairwise(edges))
        if edges[0] != 0 or narrowest <= 0 or narrowest < MIN_ZONE_WIDTH * edges[-1]:
            raise ValueError(
                "zone_edges must rise from 0 to the strand's width, in steps of at least 1% of the"
                " width"
            )
        return self

    @property
    def zone_count(self) -> int:
        return len(self.zone_edges) - 1 if self.zone_edges else self.zones


class KeyFrameSettings(Settings):
    search_seconds: float = Field(
        default=7,
        gt=0,
        le=30,
        description=(
            "How long to wait for a clearer frame. A verdict comes at most this long after its key"
            " frame."
        ),
    )
    min_period_seconds: float = Field(
        default=8,
        gt=0,
        description="Discharges that are closer together than this count as one pallet.",
    )
    dust_seconds: float = Field(
        default=14,
        gt=0,
        le=120,
        description=(
            "The longest time from a discharge until its dust has cleared. Later frames are not"
            " used, because the face has cooled."
        ),
    )
    min_clarity: float = Field(
        default=0.55,
        ge=0,
        le=0.95,
        description=(
            "If a pallet's best frame has a lower `clarity`, the pallet is not measured or"
            " classified."
        ),
    )


class HealthSettings(Settings):
    frozen_seconds: float = Field(
        default=6,
        gt=0,
        description="The camera counts as frozen if its picture does not change for this long.",
    )
    obscured_seconds: float = Field(
        default=20,
        gt=0,
        description="The camera counts as obscured if its picture has no contrast for this long.",
    )
    no_discharge_seconds: float = Field(
        default=180, gt=0, description="A running strand must discharge a pallet within this time."
    )
    saturated_share: float = Field(
        default=0.02,
        gt=0,
        le=1,
        description="The share of the face that may be at the top of the camera's range.",
    )
    fouling_share: float = Field(
        default=0.6,
        ge=0,
        le=0.8,
        description=(
            "The window counts as fouled when the faces' contrast falls below this fraction of the"
            " earlier contrast of similar faces. 0 turns the check off."
        ),
    )


class WatchSettings(Settings):
    face: FaceSettings = Field(
        default=FaceSettings(), description="Where the face is in the picture."
    )
    red_layer: RedLayerSettings = Field(
        default=RedLayerSettings(), description="How the red layer is measured."
    )
    key_frames: KeyFrameSettings = Field(
        default=KeyFrameSettings(), description="The timing of a discharge."
    )
    health: HealthSettings = Field(
        default=HealthSettings(), description="The limits of the camera's health checks."
    )
