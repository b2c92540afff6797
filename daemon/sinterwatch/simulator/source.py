"""`sim://`: the simulated strand as a live camera."""

import dataclasses
import itertools
import math
from collections.abc import Iterator

from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Gap
from sinterwatch.frames.sources.pace import Pace
from sinterwatch.messages.envelope import utc_now
from sinterwatch.simulator import strand
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.truth import discharges


class SimulatedSource:
    """On a machine too slow for the speed asked, it plays slower rather than skip a fall."""

    def __init__(self, url: str) -> None:
        self.options = Options.of(url)

    def frames(self) -> Iterator[Frame | Gap]:
        pace = Pace(self.options.fps * self.options.speed)
        for frame in film(self.options):
            pace.wait()
            yield frame or Gap()

    def close(self) -> None:
        """It holds nothing."""


def film(options: Options) -> Iterator[Frame | None]:
    """A frame for every tick of the camera's clock, or None while the camera is silent."""
    scene = Scene(options)
    upcoming = discharges(options)
    discharge = next(upcoming)
    pauses = strand.shutter_pauses(options)
    pause_start, pause_end = next(pauses)
    frame = None
    for tick in itertools.count():
        clock = tick / options.fps
        if clock >= discharge.end:
            if (following := next(upcoming, None)) is None:
                return
            discharge = following
        if clock >= pause_end:
            pause_start, pause_end = next(pauses)
        if options.fault_at("silent", clock):
            yield None
            continue
        if frame is not None and (clock >= pause_start or options.fault_at("frozen", clock)):
            frame = dataclasses.replace(frame, clock=clock, time=utc_now())
        else:
            frame = scene.frame(discharge, clock, utc_now())
        yield frame


def duration(options: Options) -> float:
    """Seconds until the pallet after the last one would fall."""
    if options.pallets is None:
        return math.inf
    return max(discharge.end for discharge in discharges(options))
