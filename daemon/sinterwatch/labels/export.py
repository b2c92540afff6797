"""Labelled frames in the folder form that `train sinter` reads."""

import re
import shutil
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from sinterwatch.archive.store import Entry
from sinterwatch.disk.atomic import atomic_path
from sinterwatch.disk.names import folder_name
from sinterwatch.errors import InputError, explain_os_error
from sinterwatch.frames.files import read_frame
from sinterwatch.labels.store import Label, Labels
from sinterwatch.progress import track
from sinterwatch.tables.write import write_csv

MIN_GROUPS = 10
MIN_CLASS_FRAMES = 3  # a class with fewer cannot be fitted and scored, and is often a typing error
HEADER = ["file", "group", "label", "frame_time", "labelled_at", "user", "origin", "by_range"]
SHORT_SPAN = (
    f"The labelled frames come from fewer than {MIN_GROUPS} different hours, so they are split "
    "into shorter groups. Neighbouring groups are similar, so the scores are probably too high."
)


class Labelled(NamedTuple):
    entry: Entry
    label: Label


def labelled_frames(labels: Labels, camera: str, since: datetime | None = None) -> list[Labelled]:
    """In order of time."""
    current, entries = labels.current(camera), labels.archive.entries(camera, since)
    if found := [Labelled(entry, current[entry.id]) for entry in entries if entry.id in current]:
        return found
    raise InputError(
        f"{camera} has no labelled frames{' since then' if since else ''}: "
        "label some in the web interface, or with `sinterwatch labels import`"
    )


def readable_frames(frames: Sequence[Labelled]) -> tuple[list[Labelled], list[str]]:
    """Those whose files can be read, and what is wrong with each of the others."""
    readable, faults = [], []
    for frame in track(frames, "Checking frames", len(frames)):
        try:
            read_frame(frame.entry.path)
            readable.append(frame)
        except InputError as error:
            faults.append(str(error))
    if not readable:
        raise InputError(f"no labelled frame can be read: {faults[0]}")
    return readable, faults


def spans_few_hours(frames: Sequence[Labelled]) -> bool:
    return len(set(hour_groups(frames))) < MIN_GROUPS


def time_groups(frames: Sequence[Labelled]) -> list[str]:
    """Neighbouring pallets are alike, so each hour is a group; failing that, each tenth."""
    if spans_few_hours(frames):
        return [f"run-{place * MIN_GROUPS // len(frames)}" for place in range(len(frames))]
    return hour_groups(frames)


def hour_groups(frames: Sequence[Labelled]) -> list[str]:
    return [f"hour-{frame.entry.time:%Y%m%d-%H}" for frame in frames]


def exported_id(text: str) -> str | None:
    """The id of the frame whose exported file is named at the end of the text."""
    found = re.search(r"/\d{8}-\d{6}\.\d{3}-([^/]+)\.frame$", text)
    return unquote(found[1]) if found else None


def export(
    frames: Sequence[Labelled], out: Path, place: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    """Write the whole folder or none of it. `place` puts one frame's file at its new path."""
    rows = []
    with explain_os_error(f"cannot export to {out}", "choose another folder"):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(
                f"{out} already exists, and may contain old labels: choose a new folder"
            )
        with atomic_path(out.resolve()) as folder:
            for (entry, label), group in zip(frames, time_groups(frames), strict=True):
                file = f"{folder_name(label.name)}/{entry.time:%Y%m%d}-{entry.path.name}"
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                place(entry.path.absolute(), folder / file)
                times = [entry.time.isoformat(), label.time.isoformat()]
                source = [label.user, label.origin, label.ranged]
                rows.append([file, group, label.name, *times, *source])
            with (folder / "index.csv").open("w", encoding="utf-8-sig", newline="") as index:
                write_csv(index, HEADER, rows)
