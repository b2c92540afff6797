"""`sinterwatch classify`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sinterwatch.cli.options import AsJson, Bundle, Corners, Encoding, face_from
from sinterwatch.errors import InputError

if TYPE_CHECKING:
    from sinterwatch.messages.bof import HeatResult, Rejection
    from sinterwatch.messages.sinter import Verdict

INSTANCE = "classify"


def classify(
    bundle: Bundle,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Frames, folders or heat tables.")
    ],
    as_json: AsJson = False,
    corners: Corners = None,
    encoding: Encoding = None,
) -> None:
    """Classify frames or heats, as the daemon would."""
    from sinterwatch.bundle.store import read_manifest

    if read_manifest(bundle)["kind"] == "bof":
        _print_heats(_results(bundle, inputs, encoding), as_json)
    else:
        _print_verdicts(_verdicts(bundle, inputs, corners), as_json)


def _verdicts(bundle: Path, inputs: list[Path], corners: str | None) -> Iterator["Verdict"]:
    from concurrent.futures import ThreadPoolExecutor

    from sinterwatch.frames.files import find_frames
    from sinterwatch.progress import track
    from sinterwatch.sinter.recogniser import Recogniser
    from sinterwatch.sinter.settings import WatchSettings
    from sinterwatch.sinter.verdicts import EVERY_FRAME_VALID_SECONDS, VerdictBuilder

    paths = [path for each in inputs for path in (find_frames(each) if each.is_dir() else [each])]
    if not paths:
        raise InputError(f"there are no frames in {', '.join(map(str, inputs))}")
    recogniser = Recogniser.load(bundle)
    settings = WatchSettings(face=face_from(corners) or recogniser.face)
    judge = VerdictBuilder(INSTANCE, "replay", settings, recogniser, EVERY_FRAME_VALID_SECONDS)
    threads = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        yield from track(threads.map(judge.file, paths), "Classifying", len(paths))
    finally:
        threads.shutdown(cancel_futures=True)


def _print_verdicts(verdicts: Iterator["Verdict"], as_json: bool) -> None:
    unusable = []
    for verdict in verdicts:
        if verdict.quality == "unusable":
            unusable.append(verdict)
        sure = f"{verdict.confidence:.2f}" if verdict.quality == "good" else f"({verdict.reason})"
        print(verdict.model_dump_json() if as_json else f"{verdict.frame}\t{verdict.state}\t{sure}")
    if unusable:
        others = f" (and {len(unusable) - 1} more)" if len(unusable) > 1 else ""
        raise InputError(f"cannot classify {unusable[0].frame}{others}: {unusable[0].reason}")


def _results(
    bundle: Path, tables: list[Path], encoding: str | None
) -> Iterator["HeatResult | Rejection"]:
    from sinterwatch.bof.classifier import HeatClassifier
    from sinterwatch.bof.table import classify_table

    classifier = HeatClassifier.load(bundle)
    for table in tables:
        yield from classify_table(
            classifier,
            table,
            encoding=encoding,
            instance=INSTANCE,
            origin="simulated" if classifier.simulated else "replay",
        )


def _print_heats(answers: Iterator["HeatResult | Rejection"], as_json: bool) -> None:
    from sinterwatch.messages.bof import Rejection

    scored, last_reason = False, "the table has no rows"
    for answer in answers:
        if isinstance(answer, Rejection):
            last_reason, text = answer.reason, f"rejected: {answer.reason}"
        else:
            chances = [f"{label} {chance:.2f}" for label, chance in answer.probabilities.items()]
            flags = [f"{name} missing" for name in answer.missing]
            flags += [f"{name} out of range" for name in answer.out_of_range]
            error = f"{answer.expected_error_celsius:+.0f} °C"
            scored, text = True, "\t".join([error, *chances, *flags])
        print(answer.model_dump_json() if as_json else f"{answer.heat_id or '-'}\t{text}")
    if not scored:
        raise InputError(f"no heat could be scored: {last_reason}")
