"""Run a survey, and write its folder. That folder is also a state folder, ready for labelling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from sinterwatch.archive.sketch import sketch
from sinterwatch.archive.store import FrameArchive, Note
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.messages.sinter import Verdict
from sinterwatch.progress import counting
from sinterwatch.reports.survey.first_look import FirstLook, take_first_look
from sinterwatch.reports.survey.page import survey_page
from sinterwatch.reports.survey.pallets import PalletFinder, RecordingTally
from sinterwatch.reports.survey.parallel import ordered_map
from sinterwatch.reports.survey.proposal import labelling_config
from sinterwatch.reports.survey.recordings import READERS, REPORT, find_recordings
from sinterwatch.reports.survey.result import CAMERA, CONFIG, PALLETS, Survey
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.selector import SelectedFrame
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.verdicts import KEY_FRAME_VALID_SECONDS, VerdictBuilder
from sinterwatch.tables.write import write_csv

INSTANCE = "survey"
MILLISECOND = timedelta(milliseconds=1)


def run_survey(
    sources: Sequence[Path],
    out: Path,
    settings: CaptureSettings,
    recogniser: Recogniser | None = None,
    on_verdict: Callable[[Verdict], object] = lambda _: None,
) -> Survey:
    """`settings` are a camera's, whose source is not used."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(
            f"{out} is not an empty folder, and may contain labels: choose a new --out"
        )
    recordings = find_recordings(sources, settings)
    if recogniser and not settings.face.corners:
        settings = settings.model_copy(update={"face": recogniser.face})
    look = take_first_look(recordings, settings)
    settings = _after(look, settings, keep_face=recogniser is not None)
    _refuse_if_unread(look.tallies)
    with explain_os_error(f"cannot create {out}", "choose another --out"):
        out.mkdir(parents=True, exist_ok=True)

    archive, verdicts = FrameArchive(out), []
    finder = PalletFinder(recordings, settings)
    builder = VerdictBuilder(
        INSTANCE, "replay", settings, recogniser, KEY_FRAME_VALID_SECONDS, CAMERA, "no --model"
    )
    if look.tallies is None:
        with counting("Surveying, frames", sum(each.length for each in recordings)) as advance:
            keys = _with_distinct_times(finder.key_frames(advance))
            for verdict in ordered_map(lambda key: _keep(key, builder, archive), keys, READERS):
                on_verdict(verdict)
                verdicts.append(verdict)
        _refuse_if_unread(finder.tallies)

    verdicts.sort(key=lambda verdict: verdict.time)
    survey = Survey(out, settings, look, look.tallies or finder.tallies, verdicts, recogniser)
    with (out / PALLETS).open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, *survey.table(archive))
    if verdicts:
        (out / CONFIG).write_text(labelling_config(survey), encoding="utf-8")
    (out / REPORT).write_bytes(survey_page(survey, archive).html())
    return survey


def _after(look: FirstLook, settings: CaptureSettings, *, keep_face: bool) -> CaptureSettings:
    """A model must see the face as it was cut in training, so it gets no proposed corners."""
    if look.corners and not keep_face:
        settings = settings.model_copy(update={"face": FaceSettings(corners=look.corners)})
    if look.has_automatic_gain:
        settings = settings.model_copy(update={"palette": None, "span_celsius": None})
    return settings


def _refuse_if_unread(tallies: list[RecordingTally] | None) -> None:
    if tallies and not any(tally.frames for tally in tallies):
        cause, path = next(iter(tallies[0].first_unreadable.items()))
        raise InputError(f"no frame can be read. {path}: {cause}")


def _with_distinct_times(keys: Iterator[SelectedFrame]) -> Iterator[SelectedFrame]:
    """Labels find their frames by time, and files that were copied together share theirs."""
    used: set[datetime] = set()
    for key in keys:
        time = key.frame.time.replace(microsecond=key.frame.time.microsecond // 1000 * 1000)
        while time in used:
            time += MILLISECOND
        used.add(time)
        yield replace(key, frame=replace(key.frame, time=time))


def _keep(key: SelectedFrame, builder: VerdictBuilder, archive: FrameArchive) -> Verdict:
    frame, face = key.frame, builder.settings.face
    verdict = builder.verdict(frame, key.health, key.period_seconds, key.clarity).at_frame_time()
    note = Note(
        camera=CAMERA,
        time=frame.time,
        pinned=False,
        verdict=verdict,
        sketch=sketch(frame, face).tolist(),
        corners=face.corners,
    )
    archive.store(frame, note)
    return verdict
