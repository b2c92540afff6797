"""`sinterwatch survey`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sinterwatch.cli.options import Corners, Unit, face_from
from sinterwatch.errors import InputError


def survey(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE", help="Videos, sequence files, or folders of frames or videos."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder for the results.")],
    corners: Corners = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="BUNDLE", help="Also classify each pallet with this bundle."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each verdict as JSON.")] = False,
    unit: Unit = None,
    calibration: Annotated[
        str | None,
        typer.Option(metavar="SCALE,OFFSET", help="For raw counts: °C = SCALE × count + OFFSET."),
    ] = None,
    palette: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="A video's palette, or a picture of its colour bar."
        ),
    ] = None,
    span: Annotated[
        str | None,
        typer.Option(metavar="LOW,HIGH", help="The temperatures in °C at the palette's two ends."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="CELSIUS", help="The red layer's lowest temperature. Default: 600."),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            metavar="RATE",
            help="The frame rate, if the frames have no times. Default: 9.",
        ),
    ] = None,
    select: Annotated[
        Literal["every-frame", "key-frame"] | None,
        typer.Option(help="With every-frame, each frame is one pallet. Default: detected."),
    ] = None,
) -> None:
    """Measure the pallets in recordings, and propose a config."""
    import numpy as np
    from pydantic import ValidationError

    from sinterwatch.capture.settings import CaptureSettings
    from sinterwatch.messages.envelope import explain
    from sinterwatch.progress import say
    from sinterwatch.reports.survey.findings import findings
    from sinterwatch.reports.survey.page import headline, states
    from sinterwatch.reports.survey.recordings import REPORT
    from sinterwatch.reports.survey.survey import run_survey
    from sinterwatch.sinter.recogniser import Recogniser

    scale = _pair("--calibration", calibration)
    stated: dict[str, Any] = {
        "source": ".",
        "face": face_from(corners),
        "unit": unit,
        "calibration": scale and {"scale": scale[0], "offset": scale[1]},
        "palette": palette,
        "span_celsius": _pair("--span", span),
        "red_layer": None if threshold is None else {"threshold_celsius": threshold},
        "fps": fps,
        "select": select,
    }
    try:
        settings = CaptureSettings(**{key: each for key, each in stated.items() if each})
    except ValidationError as error:
        raise InputError(explain(error)) from None

    # Once glibc has freed a block this large, it reuses the frames' memory. Until then it maps
    # each frame anew, which costs more than reading it.
    np.empty(30 * 2**20, np.uint8)
    found = run_survey(
        sources,
        out,
        settings,
        Recogniser.load(model) if model else None,
        lambda verdict: as_json and print(verdict.model_dump_json(), flush=True),
    )
    lines = [f"{name}: {figure}" for name, figure in headline(found).items()]
    lines += [f"state {name}: {count}" for name, count in states(found).items()]
    lines += [f"Warning: {problem}" for problem in findings(found)]
    (say if as_json else print)("\n".join([*lines, f"Report: {out / REPORT}"]))


def _pair(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.strip("[]").split(","))
    except ValueError:
        raise InputError(f"{option} needs two numbers separated by a comma, not {text!r}") from None
    return first, second
