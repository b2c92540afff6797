"""Paints flat surfaces as the camera sees them. What is painted later lies in front."""

import cv2
import numpy as np

from sinterwatch.simulator.camera import PinholeCamera
from sinterwatch.sinter.face import strip_to_picture

MIN_AREA = 4  # pixels; less is a surface seen edge-on
SUBPIXEL_BITS = 4


class Canvas:
    def __init__(self, camera: PinholeCamera, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self._camera = camera
        self._size = np.array(pixels.shape[::-1], float)

    def paint(
        self, surface: np.ndarray, texture: np.ndarray, mask: np.ndarray | None = None
    ) -> None:
        """A mask gives the surface a ragged outline. A surface that faces away is left out."""
        corners = (self._camera.project(surface) * self._size).astype(np.float32)
        if cv2.contourArea(corners, oriented=True) < MIN_AREA:
            return
        x, y, width, height = cv2.boundingRect(corners)
        left, top = max(x - 1, 0), max(y - 1, 0)
        region = self.pixels[top : max(y + height + 1, 0), left : max(x + width + 1, 0)]
        if not region.size:
            return
        warp = strip_to_picture(corners - (left, top), (texture.shape[1], texture.shape[0]))
        size, texture = region.shape[::-1], np.asarray(texture, np.float32)
        if mask is None:
            cv2.warpPerspective(texture, warp, size, region, borderMode=cv2.BORDER_TRANSPARENT)
        else:
            region *= cv2.warpPerspective(1 - mask, warp, size, borderValue=(1,))
            region += cv2.warpPerspective(texture * mask, warp, size)

    def paint_lumps(self, centres: np.ndarray, shapes: np.ndarray, values: np.ndarray) -> None:
        """Each lump is a polygon: its centre (3,) plus its shape (corners, 3)."""
        points = (centres[:, None] + shapes).reshape(-1, 3)
        outlines = (self._camera.project(points) * self._size - 0.5) * 2**SUBPIXEL_BITS
        polygons = outlines.astype(np.int32).reshape(len(centres), -1, 2)
        for polygon, value in zip(polygons, values.tolist(), strict=True):
            cv2.fillConvexPoly(self.pixels, polygon, (value,), shift=SUBPIXEL_BITS)

    def veil(self, surface: np.ndarray, transmission: np.ndarray, value: float) -> None:
        """Look through a cloud of this value, which goes on beyond the surface's edges."""
        coarse = transmission.shape[1], transmission.shape[0]
        warp = strip_to_picture(self._camera.project(surface) * coarse, coarse)
        seen = cv2.warpPerspective(transmission, warp, coarse, borderMode=cv2.BORDER_REPLICATE)
        self.pixels -= value
        self.pixels *= cv2.resize(seen, self.pixels.shape[::-1])
        self.pixels += value
