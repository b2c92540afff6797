"""The face: a four-corner region of the picture, resampled to an upright strip."""

import math

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.settings import WHOLE_PICTURE, FaceSettings

# OpenCV's warp rounds differently when it splits a picture among threads, so one frame would give
# slightly different verdicts. Whole frames are shared among the cores instead.
cv2.setNumThreads(0)

Size = tuple[int, int]  # width, height

HALVE_FROM = 3  # halving is the cheapest filter, but alone it would alias: a blur does the rest
BLUR_PER_PIXEL = 0.4


def rectify(frame: Frame, face: FaceSettings, size: Size | None = None) -> np.ndarray:
    """The face as float32 in the frame's unit: (height, width), or (height, width, 3) for colour.

    Without a size it keeps the camera's resolution across the width.
    """
    corners = corner_pixels(face, frame.pixels.shape)
    if size is None:
        width = max(_edges(corners)[0], 1)
        size = round(width), max(round(width / face_aspect(frame, face)), 1)
    shrink = np.divide(_edges(corners), size)
    if np.argmax(abs(corners[1] - corners[0])):  # the camera lies on its side
        shrink = shrink[::-1]

    left, top = np.floor(corners.min(axis=0)).astype(int)
    right, bottom = np.ceil(corners.max(axis=0)).astype(int)
    pixels = _resizable(frame.pixels[top:bottom, left:right])
    corners = corners - (left, top)
    while shrink.max() >= HALVE_FROM:
        steps = np.where(shrink >= HALVE_FROM, 2, 1)
        pixels, corners, shrink = _halved(pixels, *steps), corners / steps, shrink / steps

    values = frame.in_unit(pixels)
    if shrink.max() > 1:
        across, down = BLUR_PER_PIXEL * np.sqrt(np.maximum(shrink**2 - 1, 1e-6))
        kernel = 2 * math.ceil(2 * across) + 1, 2 * math.ceil(2 * down) + 1
        values = cv2.GaussianBlur(values, kernel, sigmaX=across, sigmaY=down)
    return _warp(values, corners, size, cv2.INTER_LINEAR)


def sample(
    frame: Frame,
    face: FaceSettings,
    size: Size,
    margins: tuple[int, int] = (0, 0),
    interpolation: int = cv2.INTER_NEAREST,
) -> np.ndarray:
    """Single pixels on a grid over the face, as they came. The cost is that of the grid alone.

    `margins` are the rows of the grid that lie above and below the face.
    """
    corners = corner_pixels(face, frame.pixels.shape)
    return _warp(_resizable(frame.pixels), corners, size, interpolation, margins)


def face_aspect(frame: Frame, face: FaceSettings) -> float:
    """The strip's width over its height."""
    if face.aspect is not None:
        return face.aspect
    width, height = _edges(corner_pixels(face, frame.pixels.shape))
    return width / height


def corner_pixels(face: FaceSettings, shape: tuple[int, ...]) -> np.ndarray:
    """The corners (4, 2) as x and y in a picture of this shape, from its outer top-left edge."""
    return np.multiply(face.corners or WHOLE_PICTURE, (shape[1], shape[0]), dtype=float)


def strip_to_picture(corners: np.ndarray, size: Size) -> np.ndarray:
    """The homography from the pixels of a strip of this size to those of the picture."""
    strip = np.multiply(WHOLE_PICTURE, size)
    # OpenCV counts from a pixel's centre, and corners from its edge.
    return cv2.getPerspectiveTransform(
        (strip - 0.5).astype(np.float32), (corners - 0.5).astype(np.float32)
    )


def _edges(corners: np.ndarray) -> tuple[float, float]:
    """Mean lengths of the edges across and of the edges down."""
    top, right, bottom, left = np.hypot(*(corners - corners[[1, 2, 3, 0]]).T).tolist()
    return (top + bottom) / 2, (left + right) / 2


def _halved(pixels: np.ndarray, across: int, down: int) -> np.ndarray:
    """Average pairs of pixels along each axis whose step is 2."""
    rows, columns = max(pixels.shape[0] // down, 1), max(pixels.shape[1] // across, 1)
    fastest = cv2.INTER_AREA if across == down else cv2.INTER_LINEAR
    even = pixels[: rows * down, : columns * across]
    return cv2.resize(even, (columns, rows), interpolation=fastest)


def _resizable(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype in (np.uint8, np.uint16) else np.asarray(pixels, np.float32)


def _warp(
    pixels: np.ndarray,
    corners: np.ndarray,
    size: Size,
    interpolation: int,
    margins: tuple[int, int] = (0, 0),
) -> np.ndarray:
    grid_to_strip = np.array([[1, 0, 0], [0, 1, -margins[0]], [0, 0, 1]], float)
    return cv2.warpPerspective(
        pixels,
        strip_to_picture(corners, (size[0], size[1] - sum(margins))) @ grid_to_strip,
        size,
        flags=interpolation | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
