"""The burn front and its limits in training, which still hold where the network cannot judge.

The front is the upper edge of the glowing layer, which comes down as the bed burns through. It is
taken at half the layer's own brightness, so it needs no °C and a dirty window does not move it.
A moved camera would. So the face is first found by the straight edges that cross its whole width,
such as the grate and the top of the bed, which do not depend on the burn.
Unlike `tracking.locate_face`, which needs no model and always gives a place, this compares the
edges with those of the training frames, and so can tell that the face has moved or is missing.
"""

from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from sinterwatch.bundle.manifest import Section
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import BurnFront
from sinterwatch.sinter.face import sample
from sinterwatch.sinter.settings import FaceSettings

COLUMNS, ROWS = 128, 48  # of the face
MARGIN = 36  # rows taken above the face, and below it
SHIFTS = np.arange(ROWS + 2 * MARGIN) - (ROWS // 2 + MARGIN)  # rows downward
MIN_MATCH = 0.5  # correlation of the straight edges with those of the training frames
LOST_MATCH = 0.4  # under this, the face is surely not there
MOVED_MARGIN = 0.2  # by which they match better elsewhere, if the camera has moved
MIN_CONTRAST = 0.15  # of the training frames': less is a covered window, or no face
MIN_PEAK = 0.6  # of the brightest thing near the face, which should be the layer itself
MAX_BACKGROUND = 0.6  # of the brightest row: if most rows are brighter, there is no layer


class Glow(NamedTuple):
    """In the frame's unit."""

    floor: float
    peak: float


class FrontReading(NamedTuple):
    # Moved is clearly seen, but higher or lower than any face in training.
    place: Literal["in_place", "moved", "lost"]
    front: BurnFront | None  # of a glowing layer, on a face that is in its place


class LayerLimits(Section):
    edges: list[float] = Field(description="The usual `straight_edges` of the face.")
    max_shift: int = Field(description="Rows that a face may lie above or below its usual place.")
    glow: Glow = Field(description="The usual one.")
    dim_contrast: float = Field(default=0, description="Less is dimmer than any class was.")
    fronts: dict[str, float] = Field(description="Each class's usual front, as a share of the bed.")
    spread: float = Field(gt=0, description="The front's standard deviation within a class.")

    def measure(self, view: np.ndarray, *, saturated: bool) -> FrontReading:
        match = match_edges(view, np.array(self.edges))
        nearby = match[abs(SHIFTS) <= self.max_shift].max()
        if match.max() >= max(nearby + MOVED_MARGIN, MIN_MATCH):
            return FrontReading("moved", None)
        strip = find_face(view, match, self.max_shift)
        front = None if strip is None else self._front(view, strip, saturated)
        return FrontReading("lost" if nearby < LOST_MATCH else "in_place", front)

    def _front(self, view: np.ndarray, strip: np.ndarray, saturated: bool) -> BurnFront | None:
        floor, peak = seen = glow_of(strip)
        rows = strip.mean(axis=1) - floor
        if (
            peak - floor < MIN_CONTRAST * (self.glow.peak - self.glow.floor)
            or peak - floor < MIN_PEAK * (_quantiles(view, 0.99)[0] - floor)
            or _quantiles(rows, 0.3)[0] > MAX_BACKGROUND * rows.max()
        ):
            return None
        # A clipped peak would make the layer look deeper than it is.
        height = front_height(strip, Glow(floor, max(peak, self.glow.peak)) if saturated else seen)
        if height is None:
            return None
        deviations = {name: (height - usual) / self.spread for name, usual in self.fronts.items()}
        return BurnFront(
            height=round(height, 3),
            deviations={name: round(value, 2) for name, value in deviations.items()},
            dim=peak - floor < self.dim_contrast,
        )


def face_with_margins(frame: Frame, face: FaceSettings) -> np.ndarray:
    """Brightness, (MARGIN + ROWS + MARGIN, COLUMNS)."""
    # Sampled twice as finely and then averaged, so that a large picture's grain aliases less.
    size, margins = (2 * COLUMNS, 2 * (ROWS + 2 * MARGIN)), (2 * MARGIN, 2 * MARGIN)
    fine = frame.in_unit(sample(frame, face, size, margins, cv2.INTER_LINEAR))
    view = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    view = np.nan_to_num(view, posinf=0, neginf=0)
    return view.mean(axis=2) if view.ndim == 3 else view


def straight_edges(view: np.ndarray) -> np.ndarray:
    """For each row, how much of a sharp edge runs along it. Of length 1, or 0 for a blank view."""
    # The logarithm lets an edge between two cool things count beside the layer.
    levels = np.log((view - view.min()) / (np.ptp(view) or 1) + 0.03)
    smooth = cv2.GaussianBlur(levels, (0, 0), sigmaX=3, sigmaY=0.7)
    bends = np.pad(np.diff(smooth, 2, axis=0), ((1, 1), (0, 0)))
    # The median drops the layer's wavy edges. Each half has its own, since corners may be askew.
    halves = np.sort(bends.reshape(len(view), 2, -1))  # several times faster than np.median
    medians = halves[:, :, COLUMNS // 4 - 1 : COLUMNS // 4 + 1].mean(axis=2)
    strength = abs(medians).mean(axis=1, keepdims=True)
    strength = np.sqrt(cv2.GaussianBlur(strength, (0, 0), 1))
    edges = (strength - cv2.GaussianBlur(strength, (0, 0), 5)).ravel()
    return edges / (np.linalg.norm(edges) or 1)


def match_edges(view: np.ndarray, usual_edges: np.ndarray) -> np.ndarray:
    """The correlation at each of SHIFTS."""
    return np.correlate(straight_edges(view), usual_edges, "same")


def find_face(view: np.ndarray, match: np.ndarray, max_shift: int) -> np.ndarray | None:
    """The face's own rows, if it is near its usual place."""
    shift = SHIFTS[match.argmax()]
    if match.max() < MIN_MATCH or abs(shift) > max_shift:
        return None
    return view[MARGIN + shift :][:ROWS]


def glow_of(strip: np.ndarray) -> Glow:
    return Glow(*_quantiles(strip, 0.05, 0.98))


def front_height(strip: np.ndarray, glow: Glow) -> float | None:
    """Above the grate, as a share of the bed. Dead lanes are left out."""
    bright = strip > (glow.floor + glow.peak) / 2
    depths = bright.sum(axis=0)
    lit = depths > 0
    if lit.mean() < 0.25:
        return None
    middles = (np.arange(ROWS, 0, -1) - 0.5) @ bright[:, lit] / depths[lit]
    return float(np.median(middles + depths[lit] / 2)) / ROWS


def _quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """By the nearest rank. At this size a sort is several times faster than np.quantile."""
    ordered = np.sort(values, axis=None)
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
