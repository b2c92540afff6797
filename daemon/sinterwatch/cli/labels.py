"""`sinterwatch labels`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile, Dates, Encoding, column
from sinterwatch.cli.state import CameraName, Since, TimeZone, acting_user, choose_camera
from sinterwatch.errors import InputError

app = typer.Typer(
    help="Count, import, undo and export the labels of key frames.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command("list")
def list_classes(config: ConfigFile, camera: CameraName = None) -> None:
    """Count the archived frames and the labels of each class."""
    name, _, labels, *_ = choose_camera(config, camera)
    used, counts = labels.archive.usage(name), labels.counts(name)
    print(
        f"{name}: {used.frames} frames ({used.bytes / 1e9:.2f} GB), {sum(counts.values())} labelled"
    )
    for class_name, count in counts.items():
        print(f"{count:>8}  {class_name}")


@app.command("import")
def import_log(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A shift log: CSV, TSV or a workbook.")
    ],
    config: ConfigFile,
    camera: CameraName = None,
    time_zone: TimeZone = None,
    dates: Dates = None,
    start: Annotated[str, column("The column with each range's start time.")] = "start",
    end: Annotated[str, column("The column with the end time.")] = "end",
    label: Annotated[str, column("The column with the class.")] = "label",
    date: Annotated[str, column("The column with the date, if the times have no date.")] = "date",
    encoding: Encoding = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how each row is read. Save nothing.")
    ] = False,
) -> None:
    """Label the archived frames in a shift log's time ranges."""
    from sinterwatch.labels.shift_log import LogColumns, read_shift_log
    from sinterwatch.labels.store import usual_classes
    from sinterwatch.progress import say

    name, settings, labels, _, zone = choose_camera(config, camera, time_zone)
    columns, classes = LogColumns(start, end, label, date), usual_classes(settings.normal)
    log = read_shift_log(
        table, name, columns, zone=zone, dates=dates, encoding=encoding, classes=classes
    )
    for note in log.notes:
        say(note)
    spans = list(log.spans.values())
    if dry_run:
        for mark in labels.preview(name, spans):
            period = f"{mark.start:%F %T} to {mark.end:%F %T} UTC"
            print(f"{period}  {mark.name}: {len(mark.frames)} frames")
        return
    marks = labels.add_spans(name, spans, user=acting_user(), origin=f"log {table.name!r}")
    counts = Counter({frame: mark.name for mark in marks for frame in mark.frames}.values())
    if not counts:
        kept = labels.archive.entries(name)
        held = f"{kept[0].time:%F %T} to {kept[-1].time:%F %T} UTC" if kept else "no frames"
        raise InputError(
            f"no range in {table} has a frame to label. For {name}, the archive contains {held}. "
            "Check the times with --dry-run"
        )
    print(f"Labelled {counts.total()} frames. To undo this, run `sinterwatch labels undo`.")
    for labelled_as, count in counts.items():
        print(f"{count:>8}  {labelled_as}")
    if empty := sum(not mark.frames for mark in marks):
        print(f"Ranges with no frame to label: {empty} of {len(marks)}")


@app.command()
def undo(
    config: ConfigFile,
    camera: CameraName = None,
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Undo this user's step. Default: your own.")
    ] = None,
) -> None:
    """Undo the latest import, range, label or skip."""
    chosen, whose = choose_camera(config, camera), user or acting_user()
    step = chosen.labels.undo(chosen.name, user=whose, origin=f"command of {acting_user()}")
    if step is None:
        raise InputError(f"{whose} has nothing to undo on {chosen.name}: give another --user")
    made = f"made by {whose} at {step.time:%F %T} UTC"
    print(f"Undid a step of {len(step.frames)} frames: the {step.action} {made}.")


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder.")],
    config: ConfigFile,
    camera: CameraName = None,
    since: Since = None,
    time_zone: TimeZone = None,
) -> None:
    """Copy the labelled frames to a folder for `train sinter`."""
    from sinterwatch.labels import export as label_export
    from sinterwatch.progress import say

    labelled = choose_camera(config, camera, time_zone).labelled_frames(since)
    frames, faults = label_export.readable_frames(labelled)
    label_export.export(frames, out)
    for fault in faults:
        say(f"Skipped: {fault}")
    if label_export.spans_few_hours(frames):
        say(label_export.SHORT_SPAN)
    left_out = f". Missing or damaged frames skipped: {len(faults)}" if faults else ""
    print(f"Wrote {len(frames)} frames and index.csv to {out}{left_out}")
