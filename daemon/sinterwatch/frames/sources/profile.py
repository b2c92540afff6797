"""What config knows of a camera and its frames do not say."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.formats.arrays import MAX_COUNT
from sinterwatch.frames.frame import Calibration, CameraInfo, Frame
from sinterwatch.frames.palettes import MAX_DISTANCE, Palette
from sinterwatch.frames.settings import SourceSettings
from sinterwatch.frames.sources.base import Unreadable

FRAMES_BETWEEN_CHECKS = 250  # of the palette


class CameraProfile:
    def __init__(self, settings: SourceSettings) -> None:
        self._emissivity = settings.emissivity
        self._range = settings.range_celsius
        self._calibration = None
        self._palette: Palette | None = None
        self._span: Calibration | None = None
        self._unchecked = FRAMES_BETWEEN_CHECKS
        if (palette := settings.palette) and settings.span_celsius:
            cold, hot = settings.span_celsius
            self._palette = Palette.load(Path(palette) if Path(palette).is_absolute() else palette)
            self._span = Calibration((hot - cold) / 255, cold)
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
        """Raises InputError for a picture that is not in the stated palette."""
        camera = CameraInfo(
            frame.camera.serial,
            frame.camera.range_celsius or self._range,
            frame.camera.emissivity or self._emissivity,
        )
        if frame.unit == "counts" and self._calibration is not None:
            return replace(frame, unit="celsius", calibration=self._calibration, camera=camera)
        if frame.unit == "colour" and self._palette is not None:
            self._check_colours(self._palette, frame.pixels)
            levels = self._palette.levels(frame.pixels)
            return replace(
                frame, pixels=levels, unit="celsius", calibration=self._span, camera=camera
            )
        return replace(frame, camera=camera)

    def try_apply(self, frame: Frame) -> Frame | Unreadable:
        try:
            return self.apply(frame)
        except InputError as error:
            return Unreadable(frame.path, str(error), frame.followed)

    def _check_colours(self, palette: Palette, picture: np.ndarray) -> None:
        self._unchecked += 1
        if self._unchecked > FRAMES_BETWEEN_CHECKS:
            if palette.distance(picture) > MAX_DISTANCE:
                raise InputError(
                    "the colours do not match the stated palette; choose another palette, or "
                    "give a picture of the camera's colour bar"
                )
            self._unchecked = 0
