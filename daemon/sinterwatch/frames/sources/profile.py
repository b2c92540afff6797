"""What config knows of a camera and its frames do not say."""

from dataclasses import replace

import numpy as np

from sinterwatch.frames.formats.arrays import MAX_COUNT
from sinterwatch.frames.frame import Calibration, CameraInfo, Frame
from sinterwatch.frames.settings import SourceSettings


class CameraProfile:
    def __init__(self, settings: SourceSettings) -> None:
        self._emissivity = settings.emissivity
        self._range = settings.range_celsius
        self._calibration = None
        stated = settings.calibration
        if stated and stated.scale and stated.offset is not None:
            self._calibration = Calibration(stated.scale, stated.offset)
        elif stated and stated.table:
            counts, celsius = np.transpose(stated.table)
            table = np.interp(np.arange(MAX_COUNT + 1), counts, celsius)
            self._calibration = Calibration(table=table.astype(np.float32))
            # Counts past the table read as its end, which must show as saturation.
            low, high = self._range or (-np.inf, np.inf)
            self._range = (float(max(low, celsius[0])), float(min(high, celsius[-1])))

    def apply(self, frame: Frame) -> Frame:
        camera = CameraInfo(
            frame.camera.serial,
            frame.camera.range_celsius or self._range,
            frame.camera.emissivity or self._emissivity,
        )
        if frame.unit == "counts" and self._calibration is not None:
            return replace(frame, unit="celsius", calibration=self._calibration, camera=camera)
        return replace(frame, camera=camera)
