"""The problems that a survey found, each with what to do about it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from sinterwatch.errors import printable
from sinterwatch.reports.limits import TOO_WIDE
from sinterwatch.reports.survey.pallets import RecordingTally
from sinterwatch.reports.survey.result import Survey
from sinterwatch.reports.wording import counted, duration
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


def local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _of_pallets(survey: Survey) -> Iterator[str]:
    if not survey.verdicts:
        seconds = duration(sum(tally.seconds for tally in survey.tallies))
        yield (
            f"No pallet was found in {seconds} of recording. The recording must show several"
            " discharges, with the whole face upright in the picture. If each frame shows a"
            " different pallet, use --select every-frame."
        )
        return
    if not survey.settings.face.corners:
        yield (
            "The model was trained without corners, so the whole picture is used as the face."
            if survey.model
            else "The face was not found, so the whole picture is used. Give --corners."
        )
    if survey.model and survey.model.simulated and survey.verdicts[0].origin != "simulated":
        yield "The model was trained on simulated frames, so its states are not valid for a plant."
    unjudged = (v.reason for v in survey.verdicts if v.quality in ("unusable", "unfamiliar"))
    for reason, count in Counter(unjudged).most_common(MAX_CAUSES):
        yield f"{count} of {len(survey.verdicts)} pallets have no valid verdict: {reason}."
    if period := survey.period:
        if long := sum(each > LONG * period for each in survey.periods):
            yield f"{counted(long, 'pallet')} came late. The strand stopped, or one was missed."
        if short := sum(each < SHORT * period for each in survey.periods):
            yield f"{counted(short, 'pallet')} came very early. One may have been counted twice."
    if survey.limits.too_wide:
        yield TOO_WIDE


def _of_degrees(survey: Survey) -> Iterator[str]:
    units, settings = {tally.unit for tally in survey.tallies}, survey.settings
    if survey.look.has_automatic_gain:
        yield f"No red layer was measured: {AUTOMATIC_GAIN.reason}."
    elif "colour" in units:
        palette = survey.look.palette or "NAME"
        yield (
            "The red layer needs temperatures, but the pictures are in colour. If the camera has a"
            f" fixed span, use --palette {palette} --span LOW,HIGH to get approximate temperatures."
        )
    if "counts" in units:
        yield (
            "The red layer needs temperatures, but the frames contain raw counts."
            " Use --calibration SCALE,OFFSET to convert them to °C."
        )
    if not survey.layers:
        return
    peaks = np.array([layer.peak_celsius for layer in survey.layers])
    peak, span = np.median(peaks), settings.span_celsius
    if peak > HOTTEST_SINTER_CELSIUS:
        yield f"The median peak, {peak:.0f} °C, is too hot for sinter. Check the unit and scale."
    if peak < settings.red_layer.threshold_celsius:
        yield (
            f"The median peak, {peak:.0f} °C, is below the red layer's threshold. Check the"
            " camera's range and emissivity, or use a lower --threshold."
        )
    if span and np.mean(peaks >= span[1] - 0.02 * (span[1] - span[0])) > MAX_CLIPPED_SHARE:
        yield f"Faces reach the top of the span, {span[1]:g} °C, so their true peaks are higher."


def _of_recording(tally: RecordingTally, survey: Survey) -> Iterator[str]:
    for cause, count in tally.unreadable.most_common(MAX_CAUSES):
        others = f" and {count - 1} more" if count > 1 else ""
        yield f"skipped {tally.first_unreadable[cause]}{others}: {cause}."
    if rest := sum(count for _, count in tally.unreadable.most_common()[MAX_CAUSES:]):
        yield f"skipped {rest} more files, for other reasons."
    for health, (first, seconds) in tally.faults.items():
        lasted = f" for {duration(seconds)} in total" if tally.recording.is_continuous else ""
        yield f"{health.reason} (first at {local(first)}{lasted})."
    if not tally.recording.is_continuous:
        return
    if tally.gaps:
        gaps = counted(tally.gaps, "gap")
        yield f"{gaps} of more than {GAP_SECONDS:g} s. A discharge during a gap is missed."
    if tally.fps and not (tally.recording.is_timed or survey.settings.fps):
        yield f"the frames have no times, so {tally.fps:.0f} per second were assumed. Give --fps."
    if tally.fps and tally.fps < MIN_FPS:
        yield f"at {tally.fps:.1f} frames per second, clear faces may be missed. Record 5 or more."
