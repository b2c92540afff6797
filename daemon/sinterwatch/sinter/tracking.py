"""Where one frame's face is. The corners give only its usual place.

Each cake breaks at a slightly different place and then creeps on, so a camera that looks down sees
each face a little higher or lower. The top of the bed and the grate are two sharp, straight edges
that lie one bed apart, where the red layer's own edges are soft and wavy.
"""

from functools import lru_cache

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.face import sample, strip_to_picture
from sinterwatch.sinter.settings import WHOLE_PICTURE, FaceSettings

COLUMNS, STRETCHES, ROWS = 192, 24, 48
MAX_UP, MAX_DOWN = 14, 26  # rows
ABOVE, BELOW = MAX_UP + 6, MAX_DOWN + 6
BED_TOLERANCE = 2  # rows by which the bed may be higher or lower than usual
USUAL_SHIFT = 0.2 * ROWS
EDGE_WEIGHT, GLOW_WEIGHT = 6, 3  # against the cost of a shift, which is 0.5 at USUAL_SHIFT


@lru_cache(maxsize=1)  # the network and the red layer ask about the same frame
def locate_face(frame: Frame, face: FaceSettings) -> FaceSettings:
    """The face with its corners moved up or down to where this frame shows it."""
    if face.corners is None:
        return face
    shifts = np.arange(-MAX_UP, MAX_DOWN + 1)
    corners = _shifted(np.array(face.corners), shifts)
    in_picture = ((corners >= 0) & (corners <= 1)).all(axis=(1, 2)) | (shifts == 0)

    heat = _heat(frame, face)
    edges = _edges(heat)  # edges[n] lies between rows n and n + 1
    top, bottom = ABOVE + shifts, ABOVE + ROWS + shifts
    near_edges = cv2.dilate(edges[:, None], np.ones((2 * BED_TOLERANCE + 1, 1)))[:, 0]
    # The root lets two fair edges beat one strong one, such as that of the pallet's beam.
    both_edges = (near_edges[top - 1] * edges[bottom - 1]) ** 0.25
    glow = np.cumsum(heat.mean(axis=1) ** 4)
    glow_inside = (glow[bottom - 1] - glow[top - 1]) / (glow[-1] + 1e-12)
    scores = EDGE_WEIGHT * both_edges + GLOW_WEIGHT * glow_inside - (shifts / USUAL_SHIFT) ** 2 / 2

    best = np.where(in_picture, scores, -np.inf).argmax()
    if shifts[best] == 0:
        return face
    return face.model_copy(update={"corners": tuple(map(tuple, corners[best].tolist()))})


def _shifted(corners: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The corners (shifts, 4, 2) after each shift down the face's own plane."""
    strip = np.multiply(WHOLE_PICTURE, (COLUMNS, ROWS)) - 0.5
    moved = strip + np.multiply.outer(shifts, (0, 1))[:, None]
    return np.asarray(
        cv2.perspectiveTransform(moved, strip_to_picture(corners, (COLUMNS, ROWS))) + 0.5
    )


def _heat(frame: Frame, face: FaceSettings) -> np.ndarray:
    """The face and its margins as (rows, STRETCHES), from 0 for the coldest to 1."""
    size, margins = (COLUMNS, ABOVE + ROWS + BELOW), (ABOVE, BELOW)
    values = frame.in_unit(sample(frame, face, size, margins, cv2.INTER_LINEAR))
    cv2.patchNaNs(values)  # dead pixels
    stretches = cv2.resize(values, (STRETCHES, size[1]), interpolation=cv2.INTER_AREA)
    heat = np.atleast_3d(stretches).mean(axis=2, dtype=float)
    return np.asarray((heat - heat.min()) / (np.ptp(heat) + 1e-12))


def _edges(heat: np.ndarray) -> np.ndarray:
    """How sharp each row's step is, where the mean row has 1."""
    # The logarithm makes a step between two cool surfaces count beside one next to the red layer.
    steps = np.diff(np.log(heat + 0.1), axis=0)
    sharpness = np.abs(steps - cv2.blur(steps, (1, 7))).mean(axis=1)
    return np.asarray(sharpness / (sharpness.mean() + 1e-12))
