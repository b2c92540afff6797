"""`sinterwatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.errors import InputError, explain_os_error

TIME_HELP = "The start: a date, or a date and time, in web.time_zone or else local time."


def report(
    config_file: ConfigFile,
    since: Annotated[str, typer.Option(metavar="TIME", help=TIME_HELP)],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE.html", help="The file to write. An existing file is replaced."),
    ],
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The end. Default: now.")
    ] = None,
) -> None:
    """Write a printable report of a shift or another period."""
    from dateutil.tz import tzlocal

    from sinterwatch.config.load import load_config
    from sinterwatch.disk.atomic import write_atomically
    from sinterwatch.journal.spans import read_span
    from sinterwatch.messages.envelope import utc_now
    from sinterwatch.reports.shift.sheet import ReportedCamera, build_sheet
    from sinterwatch.tables.times import parse_bound

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"the report is an HTML file: give --out a name that ends in .html, not {out}"
        )
    config = load_config(config_file)
    zone = config.web.time_zone or tzlocal()
    start, end = parse_bound(since, zone), parse_bound(until, zone) if until else utc_now()
    cameras = {
        name: ReportedCamera(each.normal, each.face, each.many_frames_a_pallet)
        for name, each in config.cameras.items()
    }
    with read_span(config.state_dir, start.timestamp(), end.timestamp()) as span:
        sheet = build_sheet(span, cameras, config.signals, config.bof is not None, zone)
    with explain_os_error(f"cannot write {out}", "choose another --out"):
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out.resolve(), sheet.html)
    print(f"Wrote {out}." + " The journal has no data for this period." * sheet.is_empty)
