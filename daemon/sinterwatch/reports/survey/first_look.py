"""A look at the first few pallets, to settle the corners and the gain before the survey proper."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.palettes import Palette, likeliest_palette
from sinterwatch.progress import counting
from sinterwatch.reports.survey.corners import propose_corners
from sinterwatch.reports.survey.pallets import PalletFinder, RecordingTally
from sinterwatch.reports.survey.recordings import Recording
from sinterwatch.sinter.health import AUTOMATIC_GAIN
from sinterwatch.sinter.settings import Corners

PALLETS = 8
PALLETS_FOR_GAIN = 2


@dataclass(frozen=True)
class FirstLook:
    corners: Corners | None = None  # as proposed
    palette: str | None = None  # that a colour recording seems to have
    has_automatic_gain: bool = False
    tallies: list[RecordingTally] | None = None  # set where all was read, and no pallet found


def take_first_look(recordings: Sequence[Recording], settings: CaptureSettings) -> FirstLook:
    if settings.face.corners and not settings.palette:
        return FirstLook()
    finder = PalletFinder(recordings, settings)
    wanted = PALLETS_FOR_GAIN if settings.face.corners else PALLETS
    with (
        counting("Looking for the face, frames") as advance,
        closing(finder.key_frames(advance)) as found,
    ):
        keys = list(islice(found, wanted))
    is_automatic = AUTOMATIC_GAIN in chain.from_iterable(each.faults for each in finder.tallies)
    if not keys:
        return FirstLook(has_automatic_gain=is_automatic, tallies=finder.tallies)
    clear = [key for key in keys if (key.clarity or 1) >= settings.key_frames.min_clarity] or keys
    frames = [key.frame for key in clear if key.frame.pixels.shape == clear[0].frame.pixels.shape]
    palette = likeliest_palette(frames[0].pixels) if frames[0].unit == "colour" else None
    look = FirstLook(palette=palette, has_automatic_gain=is_automatic)
    if settings.face.corners:
        return look
    return replace(look, corners=propose_corners([_heat(frame, palette) for frame in frames]))


def _heat(frame: Frame, palette: str | None) -> np.ndarray:
    if frame.unit != "colour":
        return frame.in_unit(frame.pixels)
    return Palette.load(palette).levels(frame.pixels) if palette else frame.pixels.mean(axis=2)
