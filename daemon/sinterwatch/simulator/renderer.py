"""Draws the tail from back to front, in °C above ambient."""

import functools
import math

import cv2
import numpy as np

from sinterwatch.simulator import motion, textures
from sinterwatch.simulator.cake import AMBIENT, Cake, smooth_noise
from sinterwatch.simulator.camera import PinholeCamera
from sinterwatch.simulator.canvas import Canvas
from sinterwatch.simulator.dust import RISE_SPEED, optical_depth
from sinterwatch.simulator.motion import HEIGHT, LENGTH, WIDTH, Pose
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.strand import Pallet, Slab
from sinterwatch.simulator.truth import Discharge

HOOD_Z = -3.0  # where the bed comes out from under the hood
BED_COLUMNS, BED_ROWS, BED_PALLETS = 128, 40, 8  # texels of one pallet, and how soon they repeat
CRACK_GLOW = 0.6  # how far the heat in a narrow crack evens out the temperatures of its walls
OVERLAP = 0.04  # a share of the bed's height
LUMPS, LUMP_SECONDS = 26, 6.0
GRATE_COOLING_SECONDS = 25
DUST_CELSIUS = 110
BILLOWS = 192  # texels after which the dust's pattern repeats
DUST_HEIGHTS = np.linspace(2.2, -1.8, 48)
DUST_PLANE = np.array([(-2.4, 2.2, 0), (2.4, 2.2, 0), (2.4, -1.8, 0), (-2.4, -1.8, 0)])

# The surfaces of a block of cake, as indices of its corners.
FRONT, TOP, LEFT, RIGHT = [0, 1, 2, 3], [4, 5, 1, 0], [4, 0, 3, 7], [1, 5, 6, 2]
REAR = [5, 4, 7, 6]
# Those of a pallet, in its own coordinates.
GRATE = np.multiply([(-1, 0, 0), (1, 0, 0), (1, 0, 1), (-1, 0, 1)], (WIDTH / 2, 0, LENGTH))
BODY = np.vstack((GRATE[[3, 2]], GRATE[[2, 3]] - (0, motion.BODY_DEPTH, 0)))


class Renderer:
    def __init__(self, options: Options, camera: PinholeCamera, size: tuple[int, int]) -> None:
        self._camera, self._elevation = camera, options.elevation
        corners = np.multiply(options.corners, size)
        self._face_size = tuple(max(round(math.dist(corners[0], corners[i])), 16) for i in (1, 3))
        self._across = (np.arange(self._face_size[0]) + 0.5) / self._face_size[0]
        rng = np.random.default_rng(0)
        self._backdrop = textures.backdrop(rng, size)
        self._bed = np.tile(textures.bed_top(rng, (BED_COLUMNS, BED_ROWS * BED_PALLETS)), (2, 1))
        self._body = self._fitted(textures.pallet_body())
        coarse, fine = (smooth_noise(rng, count, count, (BILLOWS, BILLOWS)) for count in (30, 80))
        self._billows = np.tile(coarse + 0.4 * fine, (2, 2))
        self._frame_seconds = 1 / options.fps
        # The times in which the face, as it creeps or turns, moves by a pixel or two.
        self._creep_step = min(5 * options.period / size[0], 1)
        self._turn_step = 5 * min(options.turn, options.period / 2) / size[0]
        self._solids_at_step = functools.lru_cache(2)(self._draw_solids)
        self._fresh_face = functools.lru_cache(3)(self._make_fresh_face)
        self._grate = functools.lru_cache(1)(lambda cake: self._fitted(textures.grate(cake)))

    def draw(self, discharge: Discharge, clock: float) -> np.ndarray:
        pallet = discharge.pallet
        canvas = Canvas(self._camera, self._solids(discharge, clock))
        if clock < pallet.gone + LUMP_SECONDS:
            emptying = motion.emptying_pose(pallet, discharge.following, clock)
            self._draw_lumps(canvas, pallet, emptying, clock)
        # The camera is on the centre line, so the slab that spans it is the nearest.
        slabs = pallet.slabs_in_view(clock)
        for slab in sorted(slabs, key=lambda slab: -max(slab.left - 0.5, 0.5 - slab.right)):
            block = motion.slab_block(discharge.previous, pallet, discharge.following, slab, clock)
            self._draw_slab(canvas, block, discharge.previous, pallet, slab, clock)
        self._draw_dust(canvas, pallet, clock)
        return canvas.pixels

    def _solids(self, discharge: Discharge, clock: float) -> np.ndarray:
        """All that moves slowly. Where frames are close in time, they blend two drawn pictures."""
        step = self._creep_step if clock < discharge.following.turn_start else self._turn_step
        if step <= self._frame_seconds or clock < discharge.gone + step:
            return self._draw_solids(discharge, clock)
        steps, share = divmod(clock / step, 1)
        before, after = (self._solids_at_step(discharge, step * n) for n in (steps, steps + 1))
        return cv2.addWeighted(before, 1 - share, after, share, 0)

    def _draw_solids(self, discharge: Discharge, clock: float) -> np.ndarray:
        canvas = Canvas(self._camera, self._backdrop.copy())
        pallet, following = discharge.pallet, discharge.following
        pose = motion.loaded_pose(following, clock)
        emptying = motion.emptying_pose(pallet, following, clock)
        grate = self._grate(pallet.cake) * math.exp((pallet.start - clock) / GRATE_COOLING_SECONDS)

        if pose.angle:
            face = self._fresh_face(following.cake)
            closed = 1 - (pose.angle / following.tip_angle) ** 2
            peak = face.max()
            lit = peak * (face / peak) ** (1 - CRACK_GLOW * closed)
            self._draw_strand(canvas, following, pose.z, lit)
        else:
            self._draw_strand(canvas, pallet, pose.z + LENGTH, self._face(pallet, clock))
        canvas.paint(emptying.place(GRATE), grate)
        canvas.paint(emptying.place(BODY), self._body)
        if pose.angle:
            canvas.paint(pose.place(BODY), self._body)
            block = pose.place(motion.cake_block(pallet, following))
            self._draw_slab(canvas, block, pallet, following, Slab(clock, 0, 1), clock)
        return canvas.pixels

    def _draw_strand(self, canvas: Canvas, pallet: Pallet, z: float, texture: np.ndarray) -> None:
        """The level part of the strand, which ends at `z` in the face behind this pallet."""
        face = motion.fresh_face(pallet, z)
        top = face[[0, 1, 1, 0]]
        top[:2, 2] = HOOD_Z
        canvas.paint(top, self._bed_top(pallet.number, (z - HOOD_Z) / LENGTH))
        canvas.paint(BODY + (z - LENGTH) * motion.FORWARD, self._body)
        canvas.paint(face, texture)

    def _draw_slab(
        self,
        canvas: Canvas,
        block: np.ndarray,
        previous: Pallet,
        pallet: Pallet,
        slab: Slab,
        clock: float,
    ) -> None:
        def part(texture: np.ndarray) -> np.ndarray:
            width = texture.shape[1]
            return texture[:, round(slab.left * width) : round(slab.right * width)]

        inside = self._fresh_face(pallet.cake)
        if slab.left > 0:
            canvas.paint(block[LEFT], inside[:, ::4])
        if slab.right < 1:
            canvas.paint(block[RIGHT], inside[:, ::-4])
        if clock > slab.start + 1:
            canvas.paint(block[REAR], part(inside)[:, ::-1])
        top = self._bed_top(previous.number, 1)
        outline, cracks = _slab_top(pallet.cake, top.shape)
        # A sliding slab breaks up, and the red layer shows through its cracks.
        top += cracks * (min(max(clock - slab.start, 0), 1) * 0.7 * float(inside.max()))
        # The top reaches a little under the front, so that nothing shines through between them.
        overlap = OVERLAP * (block[[4, 5, 2, 3]] - block[TOP])
        canvas.paint(block[TOP] + overlap, part(top), part(outline))
        canvas.paint(block[FRONT], part(self._face(previous, clock)))

    def _draw_lumps(self, canvas: Canvas, pallet: Pallet, pose: Pose, clock: float) -> None:
        """Pieces of the red layer stay on the grate, and tumble down it one after another."""
        places, delays, shapes, heat = _lumps(pallet.cake)
        age = clock - pallet.start - delays
        slid, airborne = motion.slide(age, LENGTH - places[:, 2])
        centres = places.copy()
        centres[:, 1] += 0.1 * np.minimum(slid, 1) * np.abs(np.sin(7 * age))
        centres[:, 2] += slid
        centres = pose.place(centres)
        centres[:, 1] -= motion.GRAVITY / 2 * airborne**2
        if (seen := airborne < 1).any():
            values = heat * float(self._face(pallet, clock).max())
            canvas.paint_lumps(centres[seen], shapes[seen], values[seen])

    def _draw_dust(self, canvas: Canvas, pallet: Pallet, clock: float) -> None:
        depth = optical_depth(pallet.dust, clock, DUST_HEIGHTS)
        if not depth.any():
            return
        risen = RISE_SPEED * (clock - pallet.start) / (DUST_HEIGHTS[0] - DUST_HEIGHTS[1])
        place = pallet.cake.seed % BILLOWS
        # Two layers drift past each other, so the billows change shape as they rise.
        near, far = (
            cv2.getRectSubPix(self._billows, (64, 48), (x % BILLOWS + 32, y % BILLOWS + 24))
            for x, y in ((place + 0.15 * risen, risen), (place - 0.2 * risen, 0.55 * risen))
        )
        transmission = np.exp(-depth[:, None] * np.maximum(1 + 0.2 * (near + far[:, ::-1]), 0.2))
        canvas.veil(DUST_PLANE, transmission.astype(np.float32), DUST_CELSIUS - AMBIENT)

    def _face(self, pallet: Pallet, clock: float) -> np.ndarray:
        return np.asarray(self._fresh_face(pallet.cake) * pallet.glow(clock, self._across))

    def _make_fresh_face(self, cake: Cake) -> np.ndarray:
        face = textures.face(cake, self._elevation)
        return cv2.resize(face, self._face_size, interpolation=cv2.INTER_AREA)

    def _fitted(self, texture: np.ndarray) -> np.ndarray:
        """With no more columns than the picture can show, so that moving detail does not alias."""
        size = min(self._face_size[0], texture.shape[1]), texture.shape[0]
        return cv2.resize(texture, size, interpolation=cv2.INTER_AREA)

    def _bed_top(self, number: int, pallets: float) -> np.ndarray:
        """The top of the bed for so many pallets behind the face of this number."""
        far_end = -(number + pallets) % BED_PALLETS * BED_ROWS
        rows = BED_ROWS * (1 if pallets == 1 else 3)
        shift = np.array([(1, 0, 0), (0, pallets * BED_ROWS / rows, far_end)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._bed, shift, (BED_COLUMNS, rows), flags=flags)


@functools.lru_cache(2)
def _slab_top(cake: Cake, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The mask of a slab's top, ragged where it broke from the face, and its cracks."""
    rows, columns = shape
    edge = cv2.resize(textures.relief(cake)[None], (columns, 1)) + textures.ROUGHNESS
    outline = np.clip(np.arange(rows, dtype=np.float32)[:, None] + 1 - edge * rows / LENGTH, 0, 1)
    return outline, textures.cracks(np.random.default_rng([cake.seed, 3]), (columns, rows), 22)


@functools.lru_cache(2)
def _lumps(cake: Cake) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each lump's place on the grate, delay, outline, and heat as a share of the face's peak."""
    rng = np.random.default_rng([cake.seed, 4])
    places = rng.uniform((-0.47 * WIDTH, 0.02, 0.1), (0.47 * WIDTH, 0.05, 0.9 * LENGTH), (LUMPS, 3))
    angles = (np.arange(6) + rng.uniform(0, 0.8, (LUMPS, 6))) * math.tau / 6
    radii = HEIGHT * rng.uniform(0.025, 0.085, (LUMPS, 1, 1))
    shapes = radii * np.stack((np.cos(angles), np.sin(angles), 0 * angles), axis=-1)
    delays = 0.3 + np.minimum(rng.exponential(1.1, LUMPS), LUMP_SECONDS - 1.5)
    return places, delays, shapes, rng.uniform(0.6, 1, LUMPS)
