"""`sinterwatch export`."""

import sqlite3
import sys
from contextlib import closing, nullcontext
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from sinterwatch.cli.options import ConfigFile
from sinterwatch.errors import InputError

Moment = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        help="A date, or a date and time. The time zone is web.time_zone, or else UTC.",
    ),
]


def export(
    what: Annotated[
        Literal["heats", "verdicts", "alarms"],
        typer.Argument(metavar="WHAT", help="What to export."),
    ],
    config: ConfigFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The file to write. Default: standard output."),
    ] = None,
    since: Moment = None,
    until: Moment = None,
) -> None:
    """Export heats, verdicts or alarms from the journal as CSV.

    `sinterwatch train bof` can read the exported heats.
    """
    from sinterwatch.config.load import load_config
    from sinterwatch.journal.database import open_for_reading
    from sinterwatch.journal.export import EXPORTS, verdicts
    from sinterwatch.tables.times import parse_bound
    from sinterwatch.tables.write import write_csv

    settings = load_config(config)
    zone = settings.web.time_zone or UTC
    start = parse_bound(since, zone).timestamp() if since else 0.0
    end = parse_bound(until, zone).timestamp() if until else float("inf")
    try:
        with closing(open_for_reading(settings.state_dir)) as database:
            exports = EXPORTS | {"verdicts": partial(verdicts, signals=settings.signals)}
            header, rows = exports[what](database, start, end)
            # The mark tells a spreadsheet that the file is UTF-8.
            target = out.open("w", encoding="utf-8-sig", newline="") if out else None
            with target or nullcontext(sys.stdout) as file:
                write_csv(file, header, rows)
    except sqlite3.DatabaseError as error:
        raise InputError(f"cannot read the journal in {settings.state_dir}: {error}") from None
