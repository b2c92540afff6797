"""The frames that a thermal camera takes of the tail. Live frames and labelled faces share it."""

import math
from datetime import datetime

import cv2
import numpy as np

from sinterwatch.frames.frame import Calibration, CameraInfo, Frame
from sinterwatch.simulator.cake import AMBIENT
from sinterwatch.simulator.camera import PinholeCamera
from sinterwatch.simulator.options import DEFAULT_CORNERS, Options
from sinterwatch.simulator.renderer import Renderer
from sinterwatch.simulator.truth import Discharge
from sinterwatch.sinter.settings import FaceSettings

DEFAULT_FACE = FaceSettings(corners=DEFAULT_CORNERS)

CALIBRATION = Calibration(scale=0.05, offset=-50)
CAMERA = CameraInfo(serial="simulated", range_celsius=(-40, 2000), emissivity=0.92)
SATURATED_CELSIUS = 450
VIDEO_SPAN = 1300  # °C from black to white
FOULED_TRANSMISSION, FOULING_SECONDS = 0.4, 120
NOISE_OFFSETS = 65_521
MAX_DRAWN_SIDE = 384  # a larger picture is drawn smaller and enlarged, as if the lens limited it


def _counts(degrees: float) -> float:
    """A difference of temperature, in counts."""
    return degrees / CALIBRATION.scale


class Scene:
    def __init__(self, options: Options) -> None:
        self._options, self._camera = options, PinholeCamera(options)
        width, height = options.size
        scale = min(MAX_DRAWN_SIDE / max(width, height), 1)
        self._drawn_size = math.ceil(width * scale), math.ceil(height * scale)
        self._renderer = Renderer(options, self._camera, self._drawn_size)
        # Each frame takes its noise from another place in one long random row.
        noise = np.random.default_rng(options.seed).standard_normal(
            width * height + NOISE_OFFSETS, dtype=np.float32
        )
        noise = noise * _counts(options.noise) + _counts(AMBIENT - CALIBRATION.offset)
        self._noise = np.maximum(noise.round(), 0).astype(np.uint16)
        self._frame_count = 0

    def frame(self, discharge: Discharge, clock: float, time: datetime) -> Frame:
        """The picture at a moment between the start of this discharge and its end."""
        picture = self._renderer.draw(discharge, clock)
        if self._options.shake:
            x, y = (0.5 - self._camera.sway(clock)) * self._drawn_size - 0.5
            picture = cv2.getRectSubPix(picture, self._drawn_size, (x, y))
        gain = _counts(self._options.contrast * self._window_transmission(clock))
        counts = cv2.addWeighted(picture, gain, picture, 0, 0, dtype=cv2.CV_16U)
        return self._expose(cv2.resize(counts, self._options.size), clock, time)

    def _window_transmission(self, clock: float) -> float:
        if self._options.fault_at("covered", clock):
            return 0
        if fouling := self._options.fault_at("fouling", clock):
            dirt = min((clock - fouling.start) / FOULING_SECONDS, 1)
            return 1 - dirt * (1 - FOULED_TRANSMISSION)
        return 1

    def _expose(self, pixels: np.ndarray, clock: float, time: datetime) -> Frame:
        self._frame_count += 1
        offset = self._frame_count * 7919 % NOISE_OFFSETS
        cv2.add(pixels, self._noise[offset : offset + pixels.size].reshape(pixels.shape), pixels)
        if self._options.fault_at("saturated", clock):
            np.minimum(pixels, round(_counts(SATURATED_CELSIUS - CALIBRATION.offset)), out=pixels)
        unit = self._options.unit
        if unit == "celsius":
            return Frame(pixels, unit, time, clock, CALIBRATION, camera=CAMERA, simulated=True)
        if unit == "colour":
            grey = cv2.convertScaleAbs(pixels, alpha=255 / _counts(VIDEO_SPAN))
            pixels = cv2.cvtColor(cv2.applyColorMap(grey, cv2.COLORMAP_HOT), cv2.COLOR_BGR2RGB)
        return Frame(pixels, unit, time, clock, camera=CameraInfo(CAMERA.serial), simulated=True)
