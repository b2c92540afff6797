"""The survey's report."""

import shlex
from collections import Counter
from contextlib import closing
from typing import Literal

import numpy as np

from sinterwatch.archive.store import FrameArchive
from sinterwatch.drawing.pictures import as_jpeg, face_picture, whole_picture
from sinterwatch.errors import printable
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Verdict
from sinterwatch.reports import charts
from sinterwatch.reports.charts import Series
from sinterwatch.reports.limits import MIN_PALLETS
from sinterwatch.reports.page import Figure, Report
from sinterwatch.reports.survey.findings import findings, local
from sinterwatch.reports.survey.pallets import RecordingTally
from sinterwatch.reports.survey.proposal import camera_lines
from sinterwatch.reports.survey.result import CONFIG, PALLETS, Survey
from sinterwatch.reports.wording import duration

MAX_PICTURES = 60
MAX_MAP_COLUMNS = 120
UNITS = {"celsius": "°C", "counts": "counts", "colour": "colour", None: None}


def survey_page(survey: Survey, archive: FrameArchive) -> Report:
    subtitle = "The frames are simulated. " * survey.is_simulated
    page = Report("Survey of recordings", f"{subtitle}Times are in this machine's time zone.")
    page.headline(headline(survey))
    if survey.model and survey.verdicts:
        page.text(f"Pallets in each state, according to the model {survey.model.id}:")
        page.headline(states(survey))
    page.section("Problems")
    problems = findings(survey)
    for problem in problems:
        page.warning(problem)
    if not problems:
        page.text("No problems were found.")
    page.section("Recordings")
    header = ["source", "read as", "frames", "size", "unit", "start", "length", "fps", "pallets"]
    page.table(header, map(_row, survey.tallies))
    if not survey.verdicts:
        _first_frames(page, survey)
        return page
    _face_and_config(page, survey, archive)
    _charts(page, survey)
    _contact_sheet(page, survey, archive)
    _next_steps(page, survey)
    return page


def headline(survey: Survey) -> dict[str, object]:
    figures: dict[str, object] = {"pallets": len(survey.verdicts)}
    if period := survey.period:
        figures["median time between pallets"] = f"{period:.1f} s"
    if layers := survey.layers:
        about = "about " if layers[0].approximate else ""
        whole = "bed" if survey.settings.face.corners else "picture"
        thickness, peak = np.median([(e.thickness, e.peak_celsius) for e in layers], axis=0)
        figures["median red layer"] = f"{about}{thickness:.0%} of {whole}"
        figures["median peak"] = f"{about}{peak:.0f} °C"
    return figures


def states(survey: Survey) -> dict[str, int]:
    return dict(Counter(v.state for v in survey.verdicts if survey.model).most_common())


def _row(tally: RecordingTally) -> list[object]:
    recording = tally.recording
    kind = "continuous frames" if recording.kind == "frames" else recording.kind
    return [
        printable(recording.name),
        kind if recording.is_continuous else "one frame per pallet",
        tally.frames,
        tally.size or None,
        "°C, from colours" if tally.is_approximate else UNITS[tally.unit],
        tally.start and local(tally.start),
        duration(tally.seconds) if recording.is_continuous else None,
        f"{tally.fps:.3g}" if recording.is_continuous and tally.fps else None,
        tally.pallets,
    ]


def _first_frames(page: Report, survey: Survey) -> None:
    page.section("What the camera saw", "The first frame of each source.")
    pictures = []
    for tally in survey.tallies[:MAX_PICTURES]:
        with closing(tally.recording.play(survey.settings)) as items:
            if frame := next((item for item in items if isinstance(item, Frame)), None):
                picture = whole_picture(frame, (480, 360), survey.settings.face, lift=True)
                pictures.append(Figure(as_jpeg(picture), printable(tally.recording.name)))
    page.pictures(pictures)


def _face_and_config(page: Report, survey: Survey, archive: FrameArchive) -> None:
    face = survey.settings.face
    if survey.look.corners and face.corners:
        text = (
            "The survey found these corners and used them. Check the white outline: it must go"
            " from wall to wall, and from the top of the bed to the grate. If it is wrong, correct"
            " the numbers below and run the survey again with --corners."
        )
    else:
        text = "The white outline shows the corners that were used." if face.corners else ""
    page.section("The face", text)
    numbered = list(enumerate(survey.verdicts, start=1))
    figures = []
    for number, verdict in sorted(numbered[:10], key=lambda pair: -(pair[1].clarity or 0))[:2]:
        if frame := archive.frame(verdict.id):
            picture = whole_picture(frame, (444, 333), face, lift=True)
            figures.append(
                Figure(as_jpeg(picture), f"Pallet {number}. Cool parts are shown brighter.")
            )
    page.charts(*figures)
    if survey.limits.settings:
        limits = (
            f"The alarm limits come from {survey.limits.pallets} pallets. Use them only if the burn"
            " was good in these recordings."
        )
    else:
        limits = f"Alarm limits need corners, and {MIN_PALLETS} normal pallets with a red layer."
    text = f"Copy these lines into the config file, and add the camera's source. {limits}"
    page.section("Config", text)
    page.code(camera_lines(survey))


def _charts(page: Report, survey: Survey) -> None:
    verdicts = survey.verdicts
    x, x_label = _time_axis(survey)
    layers = [verdict.red_layer if verdict.shows_the_burn else None for verdict in verdicts]

    def plot(values: list[float | None], y_label: str, caption: str, *extent: float) -> Figure:
        style: Literal["markers", "dots"] = "markers" if len(values) <= MAX_MAP_COLUMNS else "dots"
        series = Series("", x, np.array(values, float), style)
        return charts.plot([series], x_label, y_label, caption, extent)

    if survey.layers:
        approximate = "The temperatures come from the picture's colours, and are approximate."
        page.section("The red layer", approximate if survey.layers[0].approximate else "")
        red = f"The red layer is at {survey.settings.red_layer.threshold_celsius:g} °C or more."
        page.charts(
            plot([100 * e.thickness if e else None for e in layers], "thickness, %", red, 0),
            plot(
                [e.peak_celsius if e else None for e in layers],
                "peak, °C",
                "The hottest point of each face.",
            ),
        )
        page.charts(_zone_map(survey))
    if any(periods := [verdict.discharge_period_seconds for verdict in verdicts]):
        page.section("The pallets")
        page.charts(
            plot(periods, "period, s", "The time since the previous pallet.", 0),
            plot(
                [v.clarity for v in verdicts], "clarity", "1 means a whole face with no dust.", 0, 1
            ),
        )


def _time_axis(survey: Survey) -> tuple[np.ndarray, str]:
    verdicts = survey.verdicts
    if not all(tally.recording.is_timed for tally in survey.tallies):
        return np.arange(len(verdicts)) + 1, "pallet"
    minutes = np.array([(v.time - verdicts[0].time).total_seconds() / 60 for v in verdicts])
    since = f"since {local(verdicts[0].time)}"
    return (minutes, f"minutes {since}") if minutes[-1] < 180 else (minutes / 60, f"hours {since}")


def _zone_map(survey: Survey) -> Figure:
    zones = survey.settings.red_layer.zones
    columns = min(len(survey.verdicts), MAX_MAP_COLUMNS)
    groups = np.array_split(np.arange(len(survey.verdicts)), columns)
    cells = np.full((zones, columns), np.nan)
    for column, group in enumerate(groups):
        shown = (survey.verdicts[row] for row in group if survey.verdicts[row].shows_the_burn)
        if rows := [[zone.thickness for zone in v.red_layer.zones] for v in shown if v.red_layer]:
            cells[:, column] = 100 * np.mean(rows, axis=0)
    names = ["left", *map(str, range(2, zones)), "right"]
    numbers = {
        column: str(groups[column][0] + 1) for column in range(0, columns, columns // 15 + 1)
    }
    means = ", ".join(f"{mean:.0f}%" for mean in np.nanmean(cells, axis=1))
    caption = f"Each zone, by pallet number. Grey: not measured. Means from left to right: {means}."
    return charts.heat_map(cells, names, numbers, "thickness, %", caption)


def _contact_sheet(page: Report, survey: Survey, archive: FrameArchive) -> None:
    count = len(survey.verdicts)
    rows = np.linspace(0, count - 1, min(count, MAX_PICTURES)).round().astype(int)
    text = (
        f"These are {len(rows)} of the {count} key frames, evenly spaced. "
        if len(rows) < count
        else ""
    )
    if survey.layers:
        text += "White lines mark the red layer's top and bottom in each zone."
    page.section("Key frames", text)
    pictures = []
    for row in rows:
        verdict = survey.verdicts[row]
        if frame := archive.frame(verdict.id):
            picture = face_picture(frame, (480, 360), survey.settings.face, verdict.red_layer)
            pictures.append(Figure(as_jpeg(picture), f"{row + 1} · {_caption(verdict)}"))
    page.pictures(pictures)


def _caption(verdict: Verdict) -> str:
    parts = [local(verdict.time)[-8:]]
    if verdict.red_layer:
        parts.append(f"{verdict.red_layer.thickness:.0%} red layer")
    if verdict.quality == "good":
        parts.append(f"{verdict.state} ({verdict.confidence:.2f})")
    elif verdict.quality != "no_model":
        parts.append(verdict.quality.replace("_", " "))
    return " · ".join(parts)


def _next_steps(page: Report, survey: Survey) -> None:
    config, table = (shlex.quote(printable(str(survey.out / name))) for name in (CONFIG, PALLETS))
    page.section(
        "Label and train",
        "To train a model, first label the key frames. Use the Label view of the web interface,"
        f" or fill in the label column of {PALLETS} and import that file.",
    )
    page.code(
        f"sinterwatch run --config {config}   # then open http://127.0.0.1:8814\n"
        f"sinterwatch labels import {table} --config {config}\n"
        f"sinterwatch retrain --config {config}"
    )
