"""The simulated strand written to a folder, frame by frame, with its ground truth."""

import dataclasses
import itertools
import math
from datetime import timedelta
from pathlib import Path

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import FRAME_SUFFIX, write_frame
from sinterwatch.progress import track
from sinterwatch.simulator.faces import EPOCH, make_empty_folder
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.source import duration, film
from sinterwatch.simulator.truth import STEP_SECONDS, Discharge, discharges
from sinterwatch.tables.write import write_csv

TRUTH = ("pallet", "state", "fall_seconds", "clear_from", "clear_until", "thickness")
TRUTH_TIMES = ("turn_seconds", "gone_seconds", "ideal_seconds")


def write_recording(folder: Path, options: Options) -> int:
    """Write every frame of `options.pallets` pallets, and truth.csv with a row for each."""
    seconds = duration(options)
    if math.isinf(seconds):
        raise InputError("this recording would never end: give the stop an end, as in stop:60-200")
    make_empty_folder(folder)
    frames = filter(None, track(film(options), "Simulating", math.ceil(seconds * options.fps)))
    written = 0
    for written, frame in enumerate(frames, start=1):
        timed = dataclasses.replace(frame, time=EPOCH + timedelta(seconds=frame.clock))
        write_frame(timed, folder / f"frame-{written:06}{FRAME_SUFFIX}")

    rows = map(_truth_row, itertools.islice(discharges(options), 1, None))
    with (folder / "truth.csv").open("w", encoding="utf-8", newline="") as table:
        write_csv(table, TRUTH + TRUTH_TIMES, rows)
    return written


def _truth_row(discharge: Discharge) -> tuple[object, ...]:
    """Where the face is clear both before and after the dust, the window is the ideal frame's."""
    clear, ideal = discharge.clear_times, discharge.ideal
    windows = np.split(clear, np.flatnonzero(np.diff(clear) > 1.5 * STEP_SECONDS) + 1)
    window = next(window for window in windows if window[-1] >= ideal)
    figures = discharge.start, window[0], window[-1], discharge.thickness
    figures_and_times = *figures, discharge.turn_start, discharge.gone, ideal
    rounded = (round(float(figure), 3) for figure in figures_and_times)
    return discharge.pallet.number, discharge.state, *rounded
