"""A pinhole camera that looks at the tail along the strand."""

import math

import cv2
import numpy as np

from sinterwatch.simulator.motion import HEIGHT, USUAL_FACE
from sinterwatch.simulator.options import Options

DISTANCE = 10.0  # metres from the top of the face


class PinholeCamera:
    """Its aim and lens are those that put the usual place of the face at `corners`."""

    def __init__(self, options: Options) -> None:
        elevation = math.radians(options.elevation)
        self.position = np.array(
            (0, HEIGHT + DISTANCE * math.sin(elevation), DISTANCE * math.cos(elevation))
        )
        on_face_plane = USUAL_FACE[:, :2].astype(np.float32)
        self._aim = cv2.getPerspectiveTransform(on_face_plane, np.array(options.corners, "f4"))
        self._shake = options.shake * np.array((1, options.size[0] / options.size[1]))

    def shadow(self, points: np.ndarray, z: float = 0) -> np.ndarray:
        """x and y where the line of sight through each point meets the upright plane at `z`."""
        rays = points - self.position
        return np.asarray(self.position[:2] + rays[:, :2] * ((z - self.position[2]) / rays[:, 2:]))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (n, 3) as shares of the picture, (n, 2)."""
        return cv2.perspectiveTransform(self.shadow(points)[None], self._aim)[0]

    def sway(self, clock: float) -> np.ndarray:
        """How far vibration has moved the picture, as shares of it."""
        return np.asarray(self._shake * np.sin((43 * clock, 71 * clock)))
