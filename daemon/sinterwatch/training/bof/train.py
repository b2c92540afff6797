"""`train bof`: check the input, and only then load the libraries that fit a model."""

from pathlib import Path
from typing import TYPE_CHECKING

from sinterwatch.bof.labels import Tolerances
from sinterwatch.bundle.store import refuse_existing
from sinterwatch.errors import InputError
from sinterwatch.tables.times import DateOrder
from sinterwatch.training.bof.heats import Columns, read_training_heats

if TYPE_CHECKING:
    from sinterwatch.training.bof.evaluation import HeatEvaluation


def train_bof(
    table: Path,
    out: Path,
    columns: Columns,
    *,
    tolerances: tuple[float, float] = Tolerances(),
    alarm_precision: float = 0.6,
    encoding: str | None = None,
    dates: DateOrder | None = None,
    seed: int = 0,
) -> HeatEvaluation:
    """Write the bundle, and return how its method did on the later heats."""
    tolerances = Tolerances(*(float(f"{tolerance:g}") for tolerance in tolerances))
    if not 0 < tolerances.inner < tolerances.outer < 500:
        raise InputError(
            "--tolerances takes two limits in °C, the smaller first, such as 10,15, not"
            f" {tolerances.inner:g},{tolerances.outer:g}"
        )
    refuse_existing(out)
    heats = read_training_heats(table, columns, tolerances, encoding, dates)

    from sinterwatch.training.bof.fit import fit_bundle  # takes seconds

    return fit_bundle(heats, table, out, tolerances, alarm_precision, seed)
