"""Plays the simulated strand to a FrameSelector, and holds what it saw against the ground truth."""

import bisect
import itertools
from dataclasses import dataclass, field, replace

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import utc_now
from sinterwatch.simulator import strand
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.source import duration, film
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import FaceSettings, WatchSettings

LATEST_VERDICT = 5


@dataclass
class Watched:
    pallets: list  # the truth, from the pallet that fell before the start
    sightings: list = field(default_factory=list)  # (clock when given, SelectedFrame)
    conditions: list = field(default_factory=list)  # (clock, condition), at each change

    def pallet_of(self, sighting):
        starts = [falls[0].start for falls in self.pallets]
        return bisect.bisect_right(starts, sighting.frame.clock) - 1

    def delays(self):
        """For each pallet, how long after its fall each of its sightings was given."""
        delays = [[] for _ in self.pallets]
        for clock, sighting in self.sightings:
            number = self.pallet_of(sighting)
            delays[number].append(clock - self.pallets[number][0].start)
        return delays

    def found_once(self):
        """For each pallet that fell in view: whether it gave one sighting, and in time."""
        return [len(own) == 1 and own[0] <= LATEST_VERDICT for own in self.delays()[1:]]

    def invented(self):
        return [delay for own in self.delays() for delay in own if delay > LATEST_VERDICT]

    def fall_of(self, sighting):
        falls = self.pallets[self.pallet_of(sighting)]
        return falls[-1] if falls[-1].start <= sighting.frame.clock else falls[0]

    def clear(self):
        falls = ((self.fall_of(s), s.frame.clock) for _, s in self.sightings)
        return [fall.clear_from <= clock <= fall.clear_until for fall, clock in falls]

    def thickness_errors(self, options):
        settings = aimed(options)
        return [
            abs(
                measure(s.frame, settings).thickness
                - self.fall_of(s).cake.thickness(options.contrast)
            )
            for _, s in self.sightings
        ]

    def faults(self):
        return [condition for _, condition in self.conditions if condition != "ok"]


def site(query):
    return Options.of(f"sim://?size=160x120&fps=4&period=20&{query}")


def aimed(options):
    return WatchSettings(face=FaceSettings(corners=options.corners))


def true_pallets(options):
    end = duration(options)
    return list(itertools.takewhile(lambda falls: falls[0].start < end, strand.pallets(options)))


def watch(options, settings=None, frames=None, stopped=lambda clock: False):
    lookout = FrameSelector(settings or aimed(options), every_frame=False, replay_folder=False)
    watched = Watched(true_pallets(options))
    for frame in filter(None, film(options) if frames is None else frames):
        lookout.strand_stopped = stopped(frame.clock)
        if sighting := lookout.see(frame):
            watched.sightings.append((frame.clock, sighting))
        if not watched.conditions or watched.conditions[-1][1] != lookout.health.condition:
            watched.conditions.append((frame.clock, lookout.health.condition))
    return watched


def picture(pixels, unit="celsius", **fields):
    return Frame(pixels, unit, utc_now(), **fields)


def changed(frames, change):
    """The frames, each with the pixels that `change(pixels, clock)` gives."""
    return (replace(frame, pixels=change(frame.pixels, frame.clock)) for frame in frames)
