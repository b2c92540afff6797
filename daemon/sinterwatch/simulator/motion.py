"""Where the pallets and their cake are, in metres.

x runs to the right from the strand's centre line, y up from the grate, and z towards the camera
from the usual place of a fresh face. A surface is its four corners, (4, 3), clockwise from the
top left as seen from outside.
"""

import math
from typing import NamedTuple

import numpy as np

from sinterwatch.simulator.strand import Pallet, Slab

WIDTH, HEIGHT, LENGTH = 3.6, 0.75, 1.25  # of one pallet's cake
BODY_DEPTH = 0.28
PIVOT_DEPTH = 0.45  # of the rear wheels, about which a pallet turns as the star wheel takes it
RETURN_ANGLE = math.radians(175)  # of the empty pallet, one discharge later
SLIDE_ACCELERATION = 2.8  # m/s², gravity along the grate less friction
GRAVITY = 9.81
SPIN = 1.6  # radians per second, once a slab is over the pallet's edge

UP, FORWARD = np.array([(0, 1, 0), (0, 0, 1)], float)
USUAL_FACE = np.multiply([(-1, 1, 0), (1, 1, 0), (1, 0, 0), (-1, 0, 0)], (WIDTH / 2, HEIGHT, 0))


class Pose(NamedTuple):
    """A pallet's place. Its own coordinates start at the rear edge of its grate."""

    z: float
    angle: float = 0

    def place(self, points: np.ndarray) -> np.ndarray:
        return _pitched(points, self.angle, (0, -PIVOT_DEPTH, 0)) + self.z * FORWARD


def loaded_pose(pallet: Pallet, clock: float) -> Pose:
    """Until its first slab slides, a pallet creeps with the strand, and at last it turns too."""
    progress = pallet.run.progress(clock)
    turned = max(1 - (1 - progress) / pallet.turn_share, 0)
    return Pose(LENGTH * (progress - 1), pallet.tip_angle * turned**1.5)


def emptying_pose(pallet: Pallet, following: Pallet, clock: float) -> Pose:
    """After that, the star wheel takes it round and under."""
    progress = following.run.progress(clock)
    return Pose(0, pallet.tip_angle + (RETURN_ANGLE - pallet.tip_angle) * progress)


def fresh_face(pallet: Pallet, z: float = 0) -> np.ndarray:
    """The break behind the pallet's cake, when the joint of the two pallets is at `z`."""
    face = USUAL_FACE.copy()
    face[:, 2] = np.add(pallet.break_offsets, z)
    return face


def cake_block(previous: Pallet, pallet: Pallet, left: float = 0, right: float = 1) -> np.ndarray:
    """A part of the pallet's cake in the pallet's coordinates, (8, 3): the front, then the rear."""
    cut = np.array([
        (1 - left, left, 0, 0), (1 - right, right, 0, 0),
        (0, 0, right, 1 - right), (0, 0, left, 1 - left),
    ])  # fmt: skip
    return np.vstack((cut @ fresh_face(previous, LENGTH), cut @ fresh_face(pallet)))


def slab_block(
    previous: Pallet, pallet: Pallet, following: Pallet, slab: Slab, clock: float
) -> np.ndarray:
    """The slab rides on the pallet, slides down its grate, and topples over the edge."""
    block = cake_block(previous, pallet, slab.left, slab.right)
    pose = emptying_pose(pallet, following, min(clock, slab.start))
    slid, airborne = map(float, slide(clock - slab.start, LENGTH / 2))
    block = _pitched(block, SPIN * airborne, (0, HEIGHT / 2, LENGTH / 2)) + slid * FORWARD
    return pose.place(block) - GRAVITY / 2 * airborne**2 * UP


def slide(
    seconds: float | np.ndarray, to_edge: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far a body has moved along the grate, and for how long it has been past the edge."""
    on_grate = np.clip(seconds, 0, np.sqrt(2 * to_edge / SLIDE_ACCELERATION))
    airborne = np.maximum(seconds - on_grate, 0)
    return SLIDE_ACCELERATION * on_grate * (on_grate / 2 + airborne), airborne


def _pitched(points: np.ndarray, angle: float, axis: tuple[float, float, float]) -> np.ndarray:
    """Turned about an axis across the strand. A positive angle lowers the front."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray((points - axis) @ np.array([(1, 0, 0), (0, cos, sin), (0, -sin, cos)]) + axis)
