"""What looked wrong in a survey, each with what to do about it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from sinterwatch.errors import printable
from sinterwatch.reports.survey.pallets import RecordingTally
from sinterwatch.reports.survey.result import Survey
from sinterwatch.sinter.health import AUTOMATIC_GAIN
from sinterwatch.sinter.keyframes import GAP_SECONDS

MIN_FPS = 4.9  # the gate needs 5
MAX_CAUSES = 5
SHORT, LONG = 0.6, 1.6  # of the usual period
HOTTEST_SINTER_CELSIUS = 1450
MAX_CLIPPED_SHARE = 0.2  # of the pallets


def findings(survey: Survey) -> list[str]:
    lines = [*_of_pallets(survey), *_of_degrees(survey)]
    for tally in survey.tallies:
        lines += [f"{tally.recording.name}: {line}" for line in _of_recording(tally, survey)]
    return [printable(line) for line in lines]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _of_pallets(survey: Survey) -> Iterator[str]:
    if not survey.verdicts:
        seconds = duration(sum(tally.seconds for tally in survey.tallies))
        yield (
            f"No pallet was found in {seconds} of recording. It must show the whole face, upright,"
            " while several pallets tip. If each frame is one pallet, give --select every-frame."
        )
        return
    if not survey.settings.face.corners:
        yield (
            "The model was trained without corners, so the whole picture counts as the face."
            if survey.model
            else "The face was not found, so the whole picture counts as the face. Give --corners."
        )
    if survey.model and survey.model.simulated and survey.verdicts[0].origin != "simulated":
        yield "The model was trained on simulated frames, so its states say nothing of a plant."
    unjudged = (v.reason for v in survey.verdicts if v.quality in ("unusable", "unfamiliar"))
    for reason, count in Counter(unjudged).most_common(MAX_CAUSES):
        yield f"{count} of {len(survey.verdicts)} pallets were not judged: {reason}."
    if period := survey.period:
        if long := sum(each > LONG * period for each in survey.periods):
            yield f"Long waits for a pallet: {long}. The strand stood, or a pallet was missed."
        if short := sum(each < SHORT * period for each in survey.periods):
            yield f"Very short waits for a pallet: {short}. One pallet may have been counted twice."


def _of_degrees(survey: Survey) -> Iterator[str]:
    units, settings = {tally.unit for tally in survey.tallies}, survey.settings
    if survey.look.has_automatic_gain:
        yield f"No red layer was measured: {AUTOMATIC_GAIN.reason}."
    elif "colour" in units:
        palette = survey.look.palette or "NAME"
        yield (
            "Colour pictures give no red layer. If the camera's span is fixed, and not automatic,"
            f" give --palette {palette} --span LOW,HIGH for approximate degrees."
        )
    if "counts" in units:
        yield "Counts give no red layer. Give --calibration SCALE,OFFSET to turn them into °C."
    if not survey.layers:
        return
    peaks = np.array([layer.peak_celsius for layer in survey.layers])
    peak, span = np.median(peaks), settings.span_celsius
    if peak > HOTTEST_SINTER_CELSIUS:
        yield f"The usual peak, {peak:.0f} °C, is too hot for sinter. Check --unit, or the scale."
    if peak < settings.red_layer.threshold_celsius:
        yield (
            f"The usual peak, {peak:.0f} °C, is too cool to count as red. Check the camera's range"
            " and emissivity, or give a lower --threshold."
        )
    if span and np.mean(peaks >= span[1] - 0.02 * (span[1] - span[0])) > MAX_CLIPPED_SHARE:
        yield f"Faces reach the top of the span, {span[1]:g} °C, so their true peaks are higher."


def _of_recording(tally: RecordingTally, survey: Survey) -> Iterator[str]:
    for cause, count in tally.unreadable.most_common(MAX_CAUSES):
        others = f" and {count - 1} more" if count > 1 else ""
        yield f"left out {tally.first_unreadable[cause]}{others}: {cause}."
    if rest := sum(count for _, count in tally.unreadable.most_common()[MAX_CAUSES:]):
        yield f"left out {rest} more files, for other causes."
    for health, (first, seconds) in tally.faults.items():
        lasted = f" for {duration(seconds)} in all" if tally.recording.is_continuous else ""
        yield f"{health.reason} (first at {local(first)}{lasted})."
    if not tally.recording.is_continuous:
        return
    if tally.gaps:
        yield f"gaps of over {GAP_SECONDS:g} s: {tally.gaps}. A pallet that fell in one is missed."
    if tally.fps and not (tally.recording.is_timed or survey.settings.fps):
        yield f"its frames have no times, so {tally.fps:.0f} per second were assumed. Give --fps."
    if tally.fps and tally.fps < MIN_FPS:
        yield f"{tally.fps:.1f} frames per second may miss the clear face. Record 5 or more."
