"""Plays a simulated tail to a FrameSelector, and holds its choices against the ground truth."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import utc_now
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import Scene
from sinterwatch.simulator.source import film
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import FaceSettings, KeyFrameSettings, WatchSettings

# A key frame belongs to a discharge from when its pallet may tilt until the face has cooled.
BEFORE_FALL, AFTER_FALL = 9, 15
MAX_DELAY = 8  # seconds from a key frame to its verdict


@dataclass
class TrueFall:
    start: float
    thickness: float
    is_clear: Callable[[float], bool]
    ideal_frame: Callable[[], Frame]


@dataclass
class Watched:
    falls: list  # those in view
    selected: list = field(default_factory=list)  # (clock when given, SelectedFrame)
    conditions: list = field(default_factory=list)  # (clock, condition), at each change

    def play(self, frames, settings, stopped=lambda clock: False):
        selector = FrameSelector(settings, every_frame=False, replay_folder=False)
        for frame in filter(None, frames):
            selector.strand_stopped = stopped(frame.clock)
            if key := selector.see(frame):
                self.selected.append((frame.clock, key))
            if not self.conditions or self.conditions[-1][1] != selector.health.condition:
                self.conditions.append((frame.clock, selector.health.condition))
        if key := selector.flush():
            self.selected.append((frame.clock, key))
        return self

    @property
    def keys(self):
        return [key for _, key in self.selected]

    def keys_of(self, fall):
        return [key for key in self.keys if self._fall_of(key.frame.clock) is fall]

    def _fall_of(self, clock):
        return next((f for f in self.falls if -BEFORE_FALL <= clock - f.start < AFTER_FALL), None)

    def outcomes(self):
        """For each fall: clear, dim, old face, no clear face, missed or several."""
        return [_outcome(fall, self.keys_of(fall)) for fall in self.falls]

    def strays(self):
        """The clocks of key frames that belong to no fall."""
        return [key.frame.clock for key in self.keys if not self._fall_of(key.frame.clock)]

    def longest_delay(self):
        return max(clock - key.frame.clock for clock, key in self.selected)

    def thickness_errors(self, settings):
        """For each measured pallet: the error of its key frame, and that of its ideal frame."""
        return [
            [
                abs(measure(frame, settings).thickness - fall.thickness)
                for frame in (key.frame, fall.ideal_frame())
            ]
            for fall in self.falls
            for key in filter(_is_measured, self.keys_of(fall)[:1])
        ]

    def faults(self):
        return [condition for _, condition in self.conditions if condition != "ok"]


def tally(all_watched):
    counts = Counter(outcome for watched in all_watched for outcome in watched.outcomes())
    counts["falls"] = counts.total()
    counts["one"] = counts["clear"] + counts["dim"] + counts["old face"]
    counts["stray"] = counts["several"] + sum(len(watched.strays()) for watched in all_watched)
    return counts


def _is_measured(key):
    return key.clarity >= KeyFrameSettings().min_clarity


def _outcome(fall, keys):
    if len(keys) != 1:
        return "several" if keys else "missed"
    if not _is_measured(keys[0]):
        return "no clear face"
    clock = keys[0].frame.clock
    return "old face" if clock < fall.start else "clear" if fall.is_clear(clock) else "dim"


def site(query):
    return Options.of(f"sim://?size=160x120&fps=5&period=20&{query}")


def aimed(options):
    return WatchSettings(face=FaceSettings(corners=options.corners))


def true_falls(options):
    scene = Scene(options)
    return [
        TrueFall(d.start, d.thickness, d.is_clear, lambda d=d: scene.frame(d, d.ideal, utc_now()))
        for d in list(discharges(options))[1:]
    ]


def watch(options, settings=None, frames=None, stopped=lambda clock: False):
    frames = film(options) if frames is None else frames
    return Watched(true_falls(options)).play(frames, settings or aimed(options), stopped)


def picture(pixels, unit="celsius", **fields):
    return Frame(pixels, unit, utc_now(), **fields)


def changed(frames, change):
    """The frames, each with the pixels that `change(pixels, clock)` gives."""
    return (replace(frame, pixels=change(frame.pixels, frame.clock)) for frame in frames)
