"""The ground truth of each discharge, worked out from the geometry with nothing rendered."""

import bisect
import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sinterwatch.simulator import motion
from sinterwatch.simulator.cake import Cake
from sinterwatch.simulator.camera import PinholeCamera
from sinterwatch.simulator.dust import optical_depth
from sinterwatch.simulator.options import Options, State
from sinterwatch.simulator.strand import Pallet, pallets

MAX_HIDDEN, MIN_CLARITY = 0.05, 0.85  # of a clear frame; the second is a share of the best
STEP_SECONDS = 0.05
MAX_CLEAR_SECONDS = 60  # by then a face has cooled too far, even on a stopped strand
GRID = 240, 100  # columns and rows on which the hidden share is counted
ACROSS = (np.arange(24) + 0.5) / 24
HEIGHTS = (np.arange(4) + 0.5) / 4 * motion.HEIGHT


@dataclass(frozen=True, eq=False)
class Discharge:
    """One pallet's fall and the fresh face that it lays bare, up to the next fall."""

    options: Options
    camera: PinholeCamera
    previous: Pallet
    pallet: Pallet
    following: Pallet

    @property
    def turn_start(self) -> float:
        return self.pallet.turn_start

    @property
    def start(self) -> float:
        """When the first slab slides."""
        return self.pallet.start

    @property
    def gone(self) -> float:
        """When the last slab has left the pallet."""
        return self.pallet.gone

    @property
    def end(self) -> float:
        return self.following.start

    @property
    def state(self) -> State:
        return self.pallet.cake.state

    @cached_property
    def thickness(self) -> float:
        """Of the red layer before it cools, as a share of the bed."""
        return self.pallet.cake.thickness(self.options.contrast)

    def corners(self, clock: float) -> np.ndarray:
        """Those of the fresh face, (4, 2), as shares of the picture."""
        return np.asarray(self.camera.project(self._face(clock)) + self.camera.sway(clock))

    def hidden(self, clock: float) -> float:
        """The share of the fresh face that is behind the falling cake."""
        if clock >= self.gone:
            return 0
        if clock < self.start:
            pose = motion.loaded_pose(self.pallet, clock)
            blocks = [pose.place(motion.cake_block(self.previous, self.pallet))]
        else:
            blocks = [
                motion.slab_block(self.previous, self.pallet, self.following, slab, clock)
                for slab in self.pallet.slabs_in_view(clock)
            ]
        face = self.camera.shadow(self._face(clock)).astype(np.float32)
        grid = np.multiply([(0, 0), (1, 0), (1, 1), (0, 1)], GRID) - 0.5
        to_grid = cv2.getPerspectiveTransform(face, grid.astype(np.float32))
        covered = np.zeros(GRID[::-1], np.uint8)
        for block in blocks:
            outline = cv2.perspectiveTransform(self.camera.shadow(block)[None], to_grid)
            cv2.fillConvexPoly(covered, cv2.convexHull(outline.round().astype(np.int32)), (1,))
        return cv2.countNonZero(covered) / covered.size

    def clarity(self, clock: float) -> float:
        """The dust's transmission times the share of its heat that the face has kept."""
        return float(self._clarity(np.asarray(clock)))

    def is_clear(self, clock: float) -> bool:
        return (
            self.start <= clock < self.following.turn_start
            and self.hidden(clock) < MAX_HIDDEN
            and self.clarity(clock) >= MIN_CLARITY * self.clarity(self.ideal)
        )

    @property
    def ideal(self) -> float:
        """The clock of the clearest view of the whole face."""
        clocks, clarity = self._whole_views
        return float(clocks[clarity.argmax()])

    @property
    def clear_times(self) -> np.ndarray:
        """Clocks at which the face is clear. There may be some before the dust and some after."""
        clocks, clarity = self._whole_views
        return np.asarray(clocks[clarity >= MIN_CLARITY * clarity.max()])

    @cached_property
    def _whole_views(self) -> tuple[np.ndarray, np.ndarray]:
        until = min(self.following.turn_start, self.start + MAX_CLEAR_SECONDS)
        clocks = np.arange(self.start, max(until, self.gone + STEP_SECONDS), STEP_SECONDS)
        falling = clocks[clocks < self.gone]
        first = bisect.bisect(falling, False, key=lambda clock: self.hidden(clock) < MAX_HIDDEN)
        return clocks[first:], self._clarity(clocks[first:])

    def _clarity(self, clocks: np.ndarray) -> np.ndarray:
        transmission = np.exp(-optical_depth(self.pallet.dust, clocks, HEIGHTS)).mean(axis=-1)
        return np.asarray(transmission * self.pallet.glow(clocks, ACROSS).mean(axis=-1))

    def _face(self, clock: float) -> np.ndarray:
        if clock < self.start:
            return motion.fresh_face(self.pallet, motion.loaded_pose(self.pallet, clock).z)
        pose = motion.loaded_pose(self.following, clock)
        return pose.place(motion.fresh_face(self.pallet, motion.LENGTH))


def discharges(options: Options, cakes: Iterator[Cake] | None = None) -> Iterator[Discharge]:
    """The discharge before the camera started, and then those in view, as far as there are any."""
    camera, upcoming = PinholeCamera(options), pallets(options, cakes)
    window = deque(itertools.islice(upcoming, 2), maxlen=3)
    for following in upcoming:
        window.append(following)
        yield Discharge(options, camera, *window)
        if following.number - 1 == options.pallets or following.start == np.inf:
            return
