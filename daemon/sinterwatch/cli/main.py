"""The command line: this file only wires."""

import errno
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from sinterwatch import __version__
from sinterwatch.cli import (
    aim,
    alarms,
    backup,
    check,
    classify,
    demo,
    evaluate,
    export,
    inspect,
    labels,
    logins,
    models,
    probe,
    report,
    retrain,
    run,
    simulate,
    survey,
    tags,
    take_over,
    train_bof,
    train_sinter,
)
from sinterwatch.errors import InputError, printable

train = typer.Typer(
    help="Train a bundle on labelled frames or on heat records.", no_args_is_help=True
)
train.command("sinter", short_help="Train a model of the sintering state on labelled frames.")(
    train_sinter.train_sinter
)
train.command("bof")(train_bof.train_bof)

app = typer.Typer(
    help="Monitor the tail of a sinter strand, and predict the end temperature of BOF heats."
    "\n\nTo start, run `sinterwatch demo`. Each command also has --help.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(survey.survey)
app.command()(probe.probe)
app.command()(aim.aim)
app.command()(logins.login)
app.command()(check.check)
app.command()(run.run)
app.command()(tags.tags)
app.command()(report.report)
app.command()(export.export)
app.command()(backup.backup)
app.command()(take_over.take_over)
app.command(short_help="Train a new version on the plant's labels or heats.")(retrain.retrain)
app.command()(evaluate.evaluate)
app.command()(classify.classify)
app.command()(inspect.inspect)
app.add_typer(train, name="train")
app.add_typer(labels.app, name="labels")
app.add_typer(models.app, name="models")
app.add_typer(alarms.app, name="alarms")
app.add_typer(simulate.app, name="simulate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print("sinterwatch", __version__)
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    _use_utf8()
    try:
        sys.exit(app(prog_name="sinterwatch", standalone_mode=False))
    except typer.TyperException as error:
        cause, context = error.format_message(), getattr(error, "ctx", None)
        if context and cause == context.get_help():  # no command was given
            print(cause, file=sys.stderr)
            sys.exit(2)
        _refuse(f"{cause} (see `{context.command_path if context else 'sinterwatch'} --help`)")
    except typer.Abort:
        sys.exit(1)
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _refuse(f"{error.strerror}: free some space, or write to another disk")
        if error.filename is None:
            raise
        _refuse(f"{error.filename}: {error.strerror}")


def _use_utf8() -> None:
    """Under an ASCII locale, Python can open no path that has other letters. Start it again."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):  # CSV and JSON are UTF-8 in every locale
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _refuse(cause: str) -> NoReturn:
    print("sinterwatch:", *map(str.strip, printable(cause).splitlines()), file=sys.stderr)
    sys.exit(2)
