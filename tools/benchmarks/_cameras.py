"""Prepared frames for the camera benchmarks, and the network namespace that GigE needs."""

import dataclasses
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from sinterwatch.frames.files import FRAME_SUFFIX, write_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import CALIBRATION
from sinterwatch.simulator.source import duration, film
from sinterwatch.simulator.truth import discharges
from tests.support.gige import run_isolated, why_no_gige

FPS = 30
CALIBRATED = f"calibration = {{ scale = {CALIBRATION.scale}, offset = {CALIBRATION.offset} }}"


@dataclasses.dataclass(frozen=True)
class Loop:
    """Whole pallets at 1024x768 that can be played round and round, from a quiet moment on."""

    pallets: int
    lead_in = 4 * FPS

    @property
    def site(self) -> Options:
        # Short periods keep the frames near 0.5 GB a pallet, and give more discharges.
        query = f"fps={FPS}&period=12&pallets={self.pallets}&doubles=0&shutter=0&seed=8"
        return Options.of(f"sim://?{query}")

    @property
    def falls(self) -> list[int]:
        """The frame at which each pallet tips."""
        return [tick - self._ticks[0] + self.lead_in for tick in self._ticks]

    def __len__(self) -> int:
        return math.ceil(duration(self.site) * FPS) - self._ticks[0]

    def frames(self) -> Iterator[tuple[int, Frame]]:
        """Each frame with its place. The film's end comes first, so the loop closes on a fall."""
        first, length = self._ticks[0], len(self)
        for tick, frame in enumerate(film(self.site)):
            if tick >= first:
                yield (tick - first + self.lead_in) % length, frame

    def write(self, folder: str) -> None:
        """Each frame is named for its place, and carries its clock for a replay at any pace."""
        for place, frame in self.frames():
            timed = dataclasses.replace(frame, clock=1 + place / FPS)
            write_frame(timed, Path(folder, f"{place}{FRAME_SUFFIX}"))

    @property
    def _ticks(self) -> list[int]:
        return [round(discharge.start * FPS) for discharge in discharges(self.site)][1:]


def rerun_isolated(name: str, quick: bool) -> None:
    if reason := why_no_gige():
        sys.exit(f"{name} cannot run: {reason}")
    code = f"from tools.benchmarks.{name} import measure; measure({quick})"
    sys.exit(run_isolated(sys.executable, "-c", code).returncode)
