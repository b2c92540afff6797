"""`sinterwatch evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import AsJson, Bundle, Corners, Dates, Encoding, Unit, face_from


def evaluate(
    bundle: Bundle,
    labelled: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="A folder with frames in one sub-folder per class, or a heat table.",
        ),
    ],
    as_json: AsJson = False,
    report: Annotated[Path, typer.Option(metavar="FILE", help="The HTML report to write.")] = Path(
        "evaluation.html"
    ),
    corners: Corners = None,
    unit: Unit = None,
    encoding: Encoding = None,
    dates: Dates = None,
) -> None:
    """Score a bundle on labelled data that it was not trained on."""
    from sinterwatch.bundle.store import read_manifest
    from sinterwatch.progress import say

    if read_manifest(bundle)["kind"] == "bof":
        from sinterwatch.training.bof.evaluate import evaluate_bof

        heats = evaluate_bof(bundle, labelled, report=report, encoding=encoding, dates=dates)
        summary, figures = heats.summary(), heats.as_json()
    else:
        from sinterwatch.training.sinter.evaluate import evaluate_sinter

        frames = evaluate_sinter(
            bundle, labelled, report=report, face=face_from(corners), encoding=encoding, unit=unit
        )
        summary, figures = frames.summary(), frames.as_json()
    print(json.dumps(figures, ensure_ascii=False) if as_json else summary)
    say(f"Report: {report}")
