"""Frames as people see them: in the thermal palette, with the face and the red layer drawn on."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from sinterwatch.drawing.thermal import PALETTE, Scale, scale_for
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import RedLayer, Verdict
from sinterwatch.sinter.face import face_aspect, rectify
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.tracking import locate_face

PAPER, INK, WHITE, BLACK = (226, 224, 222), (36, 32, 30), (255, 255, 255), (0, 0, 0)
CARD_SIZE = (1200, 400)


def whole_picture(
    frame: Frame, box: tuple[int, int], face: FaceSettings | None = None, *, lift: bool = False
) -> np.ndarray:
    """The frame within `box`, as BGR."""
    height, width = frame.pixels.shape[:2]
    size = _fit(width / height, box)
    picture = _paint(rectify(frame, FaceSettings(), size), scale_for(frame, lift=lift))
    if face and face.corners:
        _draw_line(picture, np.array([*face.corners, face.corners[0]]), 1)
    return picture


def face_picture(
    frame: Frame,
    box: tuple[int, int],
    face: FaceSettings,
    red_layer: RedLayer | None = None,
    zone_edges: Sequence[float] | None = None,
) -> np.ndarray:
    """The rectified face within `box`, with the layer's measured top and bottom in each zone."""
    picture = _paint(
        rectify(frame, locate_face(frame, face), _fit(face_aspect(frame, face), box)),
        scale_for(frame),
    )
    if red_layer is None:
        return picture
    stretches = zone_stretches(red_layer, zone_edges)
    for zone, (left, right) in zip(red_layer.zones, stretches, strict=True):
        if zone.height is not None:
            for side in (-0.5, 0.5):
                level = np.clip(1 - zone.height + side * zone.thickness, 0.01, 0.99)
                _draw_line(picture, np.array([[left, level], [right, level]]), 2)
    return picture


def zone_stretches(layer: RedLayer, edges: Sequence[float] | None) -> list[tuple[float, float]]:
    """Where each zone is drawn, as shares of the width, with a small gap to the next."""
    if not edges or len(edges) != len(layer.zones) + 1:
        edges = range(len(layer.zones) + 1)
    return [
        ((0.94 * left + 0.06 * right) / edges[-1], (0.06 * left + 0.94 * right) / edges[-1])
        for left, right in pairwise(edges)
    ]


def annotated_jpeg(
    frame: Frame,
    verdict: Verdict,
    face: FaceSettings,
    warning: str | None = None,
    zone_edges: Sequence[float] | None = None,
) -> bytes:
    """One picture that tells the whole verdict. A warning greys it and takes the state's place."""
    card = _blank_card()
    _paste(card, whole_picture(frame, (424, 318), face), 16, 66)
    strip = face_picture(frame, (728, 200), face, verdict.red_layer, zone_edges)
    _paste(card, strip, 456, 66)
    if scale := scale_for(frame):
        _draw_scale(card, scale, 456, 78 + len(strip), 728)
    for row, line in enumerate(_figures(verdict, face)):
        _write(card, line, 456, 352 + 28 * row, 20)
    if warning:
        card = _greyed(card)
    state = verdict.state if verdict.quality == "good" else f"unknown ({verdict.quality})"
    _write(card, f"{verdict.camera}:  {warning or state.replace('_', ' ')}", 16, 44, 30, 600)
    origin = "" if verdict.origin == "live" else f"{verdict.origin}  ·  "
    _write(card, f"{origin}{frame.time:%Y-%m-%d %H:%M:%S} UTC", 1184, 42, 20, align=1)
    return as_jpeg(card)


def marked(picture: np.ndarray, warning: str) -> np.ndarray:
    """The picture in grey, with the warning across its middle."""
    grey = _greyed(picture)
    _write(grey, warning, grey.shape[1] // 2, grey.shape[0] // 2 + 12, 36, 700, align=0.5)
    return grey


def notice_jpeg(text: str) -> bytes:
    """What stands in for the annotated picture before there is a key frame."""
    card = _blank_card()
    _write(card, text, CARD_SIZE[0] // 2, CARD_SIZE[1] // 2, 30, 600, align=0.5)
    return as_jpeg(card)


def as_jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _greyed(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) // 2 + 112, cv2.COLOR_GRAY2BGR)


def _figures(verdict: Verdict, face: FaceSettings) -> list[str]:
    lines, whole = [], "bed" if face.corners else "picture"
    if layer := verdict.red_layer:
        lines.append(
            f"Red layer {layer.thickness:.0%} of the {whole}  ·  peak {layer.peak_celsius:.0f} °C"
            f"  ·  evenness {layer.evenness:.2f}"
            + ("  ·  approximate" if layer.approximate else "")
        )
    if verdict.probabilities:
        lines.append("  ·  ".join(f"{name} {p:.0%}" for name, p in verdict.probabilities.items()))
    return lines


def _fit(aspect: float, box: tuple[int, int]) -> tuple[int, int]:
    width = min(box[0], box[1] * aspect)
    return max(1, round(width)), max(1, round(width / aspect))


def _paint(values: np.ndarray, scale: Scale | None) -> np.ndarray:
    if scale is None:
        return cv2.cvtColor(cv2.convertScaleAbs(values), cv2.COLOR_RGB2BGR)
    return scale.paint(values)


def _blank_card() -> np.ndarray:
    return np.full((CARD_SIZE[1], CARD_SIZE[0], 3), PAPER, np.uint8)


def _paste(card: np.ndarray, picture: np.ndarray, left: int, top: int) -> None:
    card[top : top + picture.shape[0], left : left + picture.shape[1]] = picture


def _draw_line(picture: np.ndarray, shares: np.ndarray, width: int) -> None:
    """White on black, which shows on both ends of the palette."""
    points = np.round(shares * picture.shape[1::-1]).astype(np.int32)
    cv2.polylines(picture, [points], False, BLACK, width + 1, cv2.LINE_AA)
    cv2.polylines(picture, [points], False, WHITE, width, cv2.LINE_AA)


def _draw_scale(card: np.ndarray, scale: Scale, left: int, top: int, width: int) -> None:
    _paste(card, cv2.resize(PALETTE[None], (width, 14)), left, top)
    for tick in scale.ticks:
        share = scale.position(tick)
        text = f"{tick:g} {scale.unit}" if tick == scale.high else f"{tick:g}"
        align = share if share in (0, 1) else 0.5
        _write(card, text, left + round(share * width), top + 32, 16, align=align)


def _write(
    card: np.ndarray, text: str, x: int, y: int, size: int, weight: int = 400, align: float = 0
) -> None:
    """`align` is the share of the text that lies left of `x`."""
    font = cv2.FontFace("sans")
    width = cv2.getTextSize((0, 0), text, (0, 0), font, size, weight)[2]
    cv2.putText(card, text, (x - round(align * width), y), INK, font, size, weight)
