"""A table of heats through the classifier, in batches."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np

from sinterwatch.bof.classifier import HeatClassifier, Score
from sinterwatch.bof.features import Inputs, category
from sinterwatch.bof.records import CONVERTER, HEAT_ID, TIME, HeatRecord, identifier
from sinterwatch.errors import InputError
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.envelope import Origin
from sinterwatch.progress import say, track
from sinterwatch.tables.cells import Cell, fold
from sinterwatch.tables.read import read_table
from sinterwatch.tables.table import Table
from sinterwatch.tables.times import DateOrder

ORIGIN = "origin"
BATCH = 1000


def classify_table(
    classifier: HeatClassifier,
    path: Path,
    *,
    encoding: str | None,
    instance: str,
    origin: Origin,
    dates: DateOrder | None = None,
) -> Iterator[HeatResult | Rejection]:
    """One answer for each row. A row that says it is simulated keeps that origin."""
    table = read_heats(classifier, path, encoding)
    times, unreadable = table.times(TIME, dates)
    if unreadable:  # a table's `time` may be anything, such as the blow's length
        say(f"{unreadable}, so heat_time is left empty.")
    for heat_id, converter, time, row_origin, (row, score) in zip(
        table.cells(id_column(classifier, table)),
        table.cells_or_blanks(CONVERTER),
        times,
        table.cells_or_blanks(ORIGIN),
        enumerate(score_table(classifier, table)),
        strict=True,
    ):
        source: Origin = "simulated" if is_simulated(row_origin) else origin
        try:
            record = _record(heat_id, converter, time)
        except ValueError as error:
            yield Rejection(instance=instance, origin=source, reason=f"{table.where(row)}: {error}")
            continue
        if isinstance(score, str):
            score = f"{table.where(row)}: {score}"
        yield classifier.answer(record, score, instance=instance, origin=source)


def read_heats(classifier: HeatClassifier, path: Path, encoding: str | None) -> Table:
    """The table, unless it has no heats or lacks so many columns that none could be scored."""
    names = classifier.columns
    wanted = [classifier.id_column, *names]
    table = read_table(path, encoding=encoding, wanted=wanted, keep_misshapen=True)
    absent = [table.find(name) is None for name in names]
    lacking = [name for name, is_absent in zip(names, absent, strict=True) if is_absent]
    if classifier.refusal(absent):
        raise table.lacks(lacking)
    if not table.rows:
        raise InputError(f"{path} has no heats below its header: export it again")
    for note in table.notes:
        say(note)
    if lacking:
        say(
            f"{path.name} has no column {', '.join(lacking)}, so that input is missing for every "
            "heat."
        )
    return table


def id_column(classifier: HeatClassifier, table: Table) -> str:
    return table.first_of(classifier.id_column, HEAT_ID)


def is_simulated(origin: Cell) -> bool:
    return fold(str(origin)) == "simulated"


def score_table(classifier: HeatClassifier, table: Table) -> Iterator[Score | str]:
    """For each row its score, or the reason why it can have none."""
    manifest, faults = classifier.manifest, dict(table.misshapen)
    numbers = np.full((len(table.rows), len(manifest.numbers)), np.nan)
    for column, each in enumerate(manifest.numbers):
        if table.find(each.name) is not None:
            numbers[:, column], unreadable = table.numbers(each.name)
            faults = unreadable | faults
    inputs = Inputs(numbers, categories_of(table, [each.name for each in manifest.categories]))
    starts = range(0, len(inputs), BATCH)
    for start in track(starts, "Scoring heats, in thousands", len(starts)):
        for row, score in enumerate(classifier.score(inputs[start : start + BATCH]), start):
            yield faults.get(row, score)


def categories_of(table: Table, names: list[str]) -> np.ndarray:
    categories = np.empty((len(table.rows), len(names)), object)
    for column, name in enumerate(names):
        cells = table.cells_or_blanks(name)
        known = {cell: category(cell) for cell in set(cells)}
        categories[:, column] = [known[cell] for cell in cells]
    return categories


def _record(id_cell: Cell, converter: Cell, time: datetime | None) -> HeatRecord:
    heat_id = identifier(HEAT_ID, id_cell)
    if heat_id is None:
        raise ValueError(f"{HEAT_ID} is missing")
    return HeatRecord(heat_id, identifier(CONVERTER, converter), time, {})
