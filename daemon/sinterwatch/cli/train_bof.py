"""`sinterwatch train bof`."""

from pathlib import Path
from typing import Annotated

import typer

from sinterwatch.cli.options import Dates, Encoding, column, column_names
from sinterwatch.errors import InputError


def train_bof(
    table: Annotated[Path, typer.Argument(help="Heats as CSV, TSV or a workbook.")],
    out: Annotated[Path, typer.Option(metavar="BUNDLE", help="The new bundle's folder.")],
    id_column: Annotated[str, column("The heat's number.", "--id")],
    actual: Annotated[str, column("The first end-point reading, in °C.")],
    target: Annotated[str, column("The target temperature, in °C.")],
    ignore: Annotated[list[str] | None, column("Leave this column out. Repeatable.")] = None,
    inputs: Annotated[
        str, typer.Option(metavar="COL,...", help="Use only these columns, and the target.")
    ] = "",
    category: Annotated[
        list[str] | None, column("Read this column as text, even if it contains numbers.")
    ] = None,
    zero_is_missing: Annotated[
        list[str] | None, column("In this column, 0 means that the value was not measured.")
    ] = None,
    zero_is_real: Annotated[list[str] | None, column("In this column, 0 is a real value.")] = None,
    tolerances: Annotated[
        str, typer.Option(metavar="INNER,OUTER", help="The labels' limits, in °C.")
    ] = "10,15",
    alarm_precision: Annotated[
        float, typer.Option(min=0, max=1, help="The share of alarms that must be correct.")
    ] = 0.6,
    encoding: Encoding = None,
    dates: Dates = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")
    ] = 0,
) -> None:
    """Train a model of the end-point temperature from a table of heats."""
    from sinterwatch.bundle.manifest import REPORT
    from sinterwatch.training.bof import train
    from sinterwatch.training.bof.heats import Columns

    try:
        inner, outer = map(float, tolerances.split(","))
    except ValueError:
        raise InputError(
            f"--tolerances takes two limits in °C, such as 10,15, not {tolerances!r}"
        ) from None
    lists = (each or () for each in (ignore, category, zero_is_missing, zero_is_real))
    evaluation = train.train_bof(
        table,
        out,
        Columns(id_column, actual, target, column_names(inputs), *lists),
        tolerances=(inner, outer),
        alarm_precision=alarm_precision,
        encoding=encoding,
        dates=dates,
        seed=seed,
    )
    print(evaluation.summary())
    print(f"Wrote {out}; its report is {out / REPORT}")
