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
        raise ValueError("give each corner as shares of the picture, from 0 to 1, not as pixels")
    for index in range(4):
        (ax, ay), (bx, by), (cx, cy) = corners[index - 2], corners[index - 1], corners[index]
        if (bx - ax) * (cy - by) - (by - ay) * (cx - bx) < MIN_TURN:
            raise ValueError(
                "the corners must go clockwise round a convex region: "
                "top-left, top-right, bottom-right, bottom-left"
            )
    return corners


class FaceSettings(Settings):
    corners: Annotated[Corners, AfterValidator(check_corners)] | None = Field(
        default=None,
        description="The face's top-left, top-right, bottom-right and bottom-left corners, each "
        "[x, y] as shares of the picture. Without them the whole picture is the face.",
    )
    aspect: float | None = Field(
        default=None,
        ge=0.1,
        le=20,
        description="The strand's width over the bed's depth. Without it, as the camera sees it.",
    )


class RedLayerSettings(Settings):
    threshold_celsius: float = Field(
        default=600, description="The face is red where it is at least this hot."
    )
    zones: int = Field(default=5, ge=1, le=MAX_ZONES, description="Equal zones across the width.")
    zone_edges: tuple[float, ...] | None = Field(
        default=None,
        min_length=2,
        max_length=MAX_ZONES + 1,
        description="In place of `zones`: every edge from the face's left side, 0, to its right, "
        "in any unit. [0, 600, 2000, 3400, 4000] makes four zones.",
    )
    bed_height_mm: float | None = Field(
        default=None,
        ge=50,
        le=3000,
        description="Gives the red layer in millimetres, where no `bed_height` signal does.",
    )

    @model_validator(mode="after")
    def _check_edges(self) -> Self:
        if not (edges := self.zone_edges):
            return self
        if "zones" in self.model_fields_set and self.zones != self.zone_count:
            raise ValueError(f"zone_edges makes {self.zone_count} zones: take away `zones`")
        narrowest = min(right - left for left, right in pairwise(edges))
        if edges[0] != 0 or narrowest <= 0 or narrowest < MIN_ZONE_WIDTH * edges[-1]:
            raise ValueError(
                "zone_edges must rise from 0 to the strand's width, in steps of at least 1% of it"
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
        description="How long a clearer frame is waited for. A verdict comes at most this long "
        "after its frame.",
    )
    min_period_seconds: float = Field(
        default=8, gt=0, description="Falls closer than this are one pallet's cake, in pieces."
    )
    dust_seconds: float = Field(
        default=14,
        gt=0,
        le=120,
        description="The longest time from a fall until its dust is gone. No later frame is "
        "taken, since the face has then cooled.",
    )
    min_clarity: float = Field(
        default=0.55,
        ge=0,
        le=0.95,
        description="A pallet whose best frame has less `clarity` is not measured or classified.",
    )


class HealthSettings(Settings):
    frozen_seconds: float = Field(
        default=6, gt=0, description="An unchanged picture is frozen after this long."
    )
    obscured_seconds: float = Field(
        default=20, gt=0, description="A picture without contrast is obscured after this long."
    )
    no_discharge_seconds: float = Field(
        default=180, gt=0, description="A running strand must tip a pallet within this long."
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
        description="The window is fouling when faces keep less than this share of the contrast "
        "that faces of their shape once had. 0 turns the check off.",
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
