"""`sinterwatch classify`."""

import os
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import AsJson, Bundle, Corners, Dates, Encoding, Unit, face_from
from sinterwatch.errors import InputError

INSTANCE = "classify"


def classify(
    bundle: Bundle,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT", help="Frames, folders or heat tables.")
    ],
    as_json: AsJson = False,
    corners: Corners = None,
    unit: Unit = None,
    encoding: Encoding = None,
    dates: Dates = None,
    normal: Annotated[
        str, typer.Option(metavar="CLASS", help="The normal class, which has `state_code` 1.")
    ] = "normal",
) -> None:
    """Classify frames or heats with a bundle, as the daemon would."""
    from sinterwatch.bundle.store import read_manifest

    if read_manifest(bundle)["kind"] == "bof":
        _classify_heats(bundle, inputs, encoding, dates, as_json)
    else:
        _classify_frames(bundle, inputs, corners, unit, normal, as_json)


def _classify_frames(
    bundle: Path, inputs: list[Path], corners: str | None, unit: Unit, normal: str, as_json: bool
) -> None:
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
    builder = VerdictBuilder(
        INSTANCE, "replay", settings, recogniser, EVERY_FRAME_VALID_SECONDS, normal=normal
    )
    threads = ThreadPoolExecutor(min(8, os.process_cpu_count() or 1))
    unusable = []
    try:
        files = threads.map(lambda path: builder.file(path, unit), paths)
        for verdict in chain.from_iterable(track(files, "Classifying", len(paths))):
            if verdict.quality == "unusable":
                unusable.append(verdict)
            good = verdict.quality == "good"
            sure = f"{verdict.confidence:.2f}" if good else f"({verdict.reason})"
            text = f"{verdict.frame}\t{verdict.state}\t{sure}"
            print(verdict.model_dump_json() if as_json else text)
    finally:
        threads.shutdown(cancel_futures=True)
    if unusable:
        others = f" (and {len(unusable) - 1} more)" if len(unusable) > 1 else ""
        raise InputError(f"cannot classify {unusable[0].frame}{others}: {unusable[0].reason}")


def _classify_heats(
    bundle: Path, tables: list[Path], encoding: str | None, dates: Dates, as_json: bool
) -> None:
    from sinterwatch.bof.classifier import HeatClassifier
    from sinterwatch.bof.table import classify_table
    from sinterwatch.messages.bof import Rejection
    from sinterwatch.messages.envelope import Origin

    classifier = HeatClassifier.load(bundle)
    origin: Origin = "simulated" if classifier.simulated else "replay"
    answers = chain.from_iterable(
        classify_table(
            classifier, table, encoding=encoding, dates=dates, instance=INSTANCE, origin=origin
        )
        for table in tables
    )
    scored, last_reason = False, "the table has no rows"
    for answer in answers:
        if isinstance(answer, Rejection):
            last_reason, text = answer.reason, f"rejected: {answer.reason}"
        else:
            chances = [f"{label} {chance:.2f}" for label, chance in answer.probabilities.items()]
            flags = [f"{name} missing" for name in answer.missing]
            flags += [f"{name} out of range" for name in answer.out_of_range]
            flags += ["blow looks unfinished"] if answer.mid_blow else []
            error = f"{answer.expected_error_celsius:+.0f} °C"
            scored, text = True, "\t".join([error, *chances, *flags])
        print(answer.model_dump_json() if as_json else f"{answer.heat_id or '-'}\t{text}")
    if not scored:
        raise InputError(f"no heat could be scored: {last_reason}")
