"""Measurements of the red layer, which need no model."""

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Burn, RedLayer
from sinterwatch.sinter.face import rectify
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.tracking import locate_face

COLUMNS, ROWS = 360, 96
# A thin layer is broken by nature, so its zones are compared as if it were this thick.
THIN_LAYER = 0.25


def measure(frame: Frame, settings: WatchSettings) -> RedLayer | None:
    """The red layer of the whole face and of each zone, or None for a frame that is not in °C."""
    if frame.unit != "celsius":
        return None
    face = rectify(frame, locate_face(frame, settings.face), (COLUMNS, ROWS))
    threshold = settings.red_layer.threshold_celsius
    if edges := settings.red_layer.zone_edges:
        stretches = np.hsplit(face, [round(COLUMNS * edge / edges[-1]) for edge in edges[1:-1]])
    else:
        stretches = np.array_split(face, settings.red_layer.zones, axis=1)
    zones = [_burn(stretch, threshold) for stretch in stretches]
    thickest = max(zone.thickness for zone in zones)
    thinnest = min(zone.thickness for zone in zones)
    evenness = 1 - (thickest - thinnest) / max(thickest, THIN_LAYER)
    layer = RedLayer(
        **dict(_burn(face, threshold)),
        zones=zones,
        evenness=round(evenness, 3),
        approximate=frame.is_approximate,
    )
    bed_mm = settings.red_layer.bed_height_mm
    return with_millimetres(layer, bed_mm) if bed_mm else layer


def with_millimetres[Layer: Burn](burn: Layer, bed_mm: float) -> Layer:
    update: dict[str, object] = {
        "thickness_mm": round(burn.thickness * bed_mm, 1),
        "height_mm": None if burn.height is None else round(burn.height * bed_mm, 1),
    }
    if isinstance(burn, RedLayer):
        update["zones"] = [with_millimetres(zone, bed_mm) for zone in burn.zones]
    return burn.model_copy(update=update)


def _burn(stretch: np.ndarray, threshold: float) -> Burn:
    red = (stretch >= threshold).view(np.uint8)
    peak = round(float(stretch.max()), 1)
    red_in_row = cv2.reduce(red, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    if not red_in_row.any():
        return Burn(thickness=0, height=None, peak_celsius=peak, mean_celsius=None)
    above_grate = 1 - (np.arange(ROWS) + 0.5) / ROWS
    return Burn(
        thickness=round(float(red_in_row.sum() / red.size), 4),
        height=round(float(above_grate @ red_in_row / red_in_row.sum()), 4),
        peak_celsius=peak,
        mean_celsius=round(cv2.mean(stretch, red)[0], 1),
    )
