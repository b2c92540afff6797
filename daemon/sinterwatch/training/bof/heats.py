"""A heat table as training needs it: the measured heats, oldest first, and their inputs."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from sinterwatch.bof.features import Inputs
from sinterwatch.bof.labels import (
    COLDEST_CELSIUS,
    HOTTEST_CELSIUS,
    Tolerances,
    is_steel_temperature,
)
from sinterwatch.bof.manifest import TRAINED_ON, BofManifest
from sinterwatch.bof.records import CONVERTER, TIME
from sinterwatch.bof.table import ORIGIN, categories_of, is_simulated
from sinterwatch.bundle.store import read_bundle
from sinterwatch.errors import InputError
from sinterwatch.tables.cells import fold, is_blank
from sinterwatch.tables.read import read_table
from sinterwatch.tables.table import Table
from sinterwatch.tables.times import DateOrder
from sinterwatch.training.bof import screening
from sinterwatch.training.bof.column_kinds import holds_numbers, numbers_or_refuse

MIN_HEATS = 50


@dataclass(frozen=True)
class Columns:
    """What the user said about the table's columns."""

    id: str
    actual: str
    target: str
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categories: Sequence[str] = ()
    zero_is_missing: Sequence[str] = ()
    zero_is_real: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingHeats:
    columns: Columns  # spelt as in the table
    ids: list[str]
    converters: list[str | None]
    errors: np.ndarray
    digests: np.ndarray
    inputs: Inputs
    number_names: list[str]
    category_names: list[str]
    missing_codes: dict[str, list[float]]
    simulated: bool
    left_out: dict[str, str]
    notices: list[str]


def read_training_heats(
    path: Path,
    given: Columns,
    tolerances: Tolerances,
    encoding: str | None = None,
    dates: DateOrder | None = None,
) -> TrainingHeats:
    wanted = [given.id, given.actual, given.target, *given.inputs]
    table = read_table(path, encoding=encoding, wanted=wanted)
    columns = _resolve_names(table, given)
    notices = list(table.notes)
    actual, target = (numbers_or_refuse(table, name) for name in (columns.actual, columns.target))
    rows = _measured_rows(table, columns, actual, target, notices)
    rows = oldest_first(table, columns.id, rows, notices, dates)
    actual, target = actual[rows], target[rows]
    ids = np.array(table.texts(columns.id), object)[rows].tolist()

    numbers, categories = {}, {}
    for name in _candidates(table, columns):
        if name not in columns.categories and holds_numbers(table, name):
            numbers[name] = numbers_or_refuse(table, name)[rows]
        else:
            categories[name] = categories_of(table, [name])[rows, 0]
    codes = screening.missing_codes(numbers, columns.zero_is_missing, columns.zero_is_real, notices)
    for name, values in numbers.items():
        values[np.isin(values, codes[name])] = np.nan
    from sinterwatch.training.bof.leaks import refuse_leaks  # loads scikit-learn, so not earlier

    refuse_leaks({**numbers, **categories}, actual, target, tolerances, notices)
    left_out = {
        name: reason
        for name, values in {**numbers, **categories}.items()
        if (reason := screening.reason_to_leave_out(name, values, ids, name in columns.inputs))
    }
    numbers = {columns.target: target} | {n: v for n, v in numbers.items() if n not in left_out}
    categories = {name: values for name, values in categories.items() if name not in left_out}
    table.refuse_doubtful(chain(table.names, *categories.values()))
    notices += [f"Left out {name}: {reason}." for name, reason in left_out.items()]
    named = columns.inputs or CONVERTER in map(fold, columns.categories)
    if not named and len(set(table.cells_or_blanks(CONVERTER))) > 1:
        notices.append("Treated all converters as one. If they differ, give --category converter.")
    if len(numbers) + len(categories) == 1:
        raise InputError(
            f"{path} has no usable input besides the target. {' '.join(notices)} "
            "Add columns that are known before the reading"
        )
    return TrainingHeats(
        columns,
        ids,
        categories_of(table, [CONVERTER])[rows, 0].tolist(),
        actual - target,
        heat_digests(ids, actual, target),
        Inputs(
            np.column_stack(list(numbers.values())),
            np.array(list(categories.values()), object).reshape(-1, len(rows)).T,
        ),
        list(numbers),
        list(categories),
        codes | {columns.target: [0.0]},
        any(map(is_simulated, set(table.cells_or_blanks(ORIGIN)))),
        left_out | dict.fromkeys(columns.ignore, "--ignore"),
        notices,
    )


def trained_on(bundle: Path) -> np.ndarray:
    """The `heat_digests` of a bundle's training heats."""
    return np.load(io.BytesIO(read_bundle(bundle, BofManifest)[1][TRAINED_ON]))


def heat_digests(ids: Sequence[str], actual: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A number for each heat, by which `evaluate` knows those that a bundle was trained on."""
    keys = (f"{heat} {a:.1f} {t:.1f}" for heat, a, t in zip(ids, actual, target, strict=True))
    digests = b"".join(hashlib.sha256(key.encode(errors="replace")).digest()[:8] for key in keys)
    return np.frombuffer(digests, "<u8")


def _resolve_names(table: Table, given: Columns) -> Columns:
    def spelt(names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(table.names[table.index(name)] for name in names))

    roles = spelt([given.id, given.actual, given.target])
    if len(roles) < 3:
        raise InputError("--id, --actual and --target name the same column: give three columns")
    columns = Columns(*roles, *map(spelt, astuple(given)[3:]))
    if columns.actual in columns.inputs:
        raise InputError(f"{columns.actual!r} is the outcome itself: remove it from --inputs")
    if columns.target in columns.ignore:
        raise InputError(f"the target {columns.target!r} is always an input: do not --ignore it")
    return columns


def _candidates(table: Table, columns: Columns) -> list[str]:
    # A record need not name its converter or time, so by default no model depends on them.
    names = columns.inputs or [
        name
        for name in table.names
        if name in columns.categories or fold(name) not in (CONVERTER, TIME, ORIGIN)
    ]
    taken = {columns.id, columns.actual, columns.target, *columns.ignore}
    # Sorted, so that the order of the columns does not change the model.
    return sorted((name for name in names if name not in taken), key=fold)


def _measured_rows(
    table: Table, columns: Columns, actual: np.ndarray, target: np.ndarray, notices: list[str]
) -> np.ndarray:
    keep = np.ones(len(table.rows), bool)

    def drop(rows: np.ndarray, why: str) -> None:
        if (dropped := np.flatnonzero(rows & keep)).size:
            first = table.row_numbers[dropped[0]]
            notices.append(f"Left out {len(dropped)} of the heats, from row {first}: {why}.")
        keep[dropped] = False

    steel = f"{COLDEST_CELSIUS:g} to {HOTTEST_CELSIUS:g} °C"
    for name, celsius in ((columns.actual, actual), (columns.target, target)):
        drop(np.isnan(celsius) | (celsius == 0), f"{name} is blank or 0")
        drop(~is_steel_temperature(celsius), f"{name} is outside {steel}")
    drop(np.array([is_blank(cell) for cell in table.cells(columns.id)], bool), f"no {columns.id}")
    first_row: dict[tuple[object, ...], int] = {}
    repeats = [first_row.setdefault(tuple(row), i) != i for i, row in enumerate(table.rows)]
    drop(np.array(repeats, bool), "an earlier row is the same in every cell")
    if keep.sum() < MIN_HEATS:
        raise InputError(
            f"{table.path} has {keep.sum()} usable heats, and training needs at least "
            f"{MIN_HEATS}. {' '.join([*notices, 'Give more heats, with temperatures in °C'])}"
        )
    return np.flatnonzero(keep)


def oldest_first(
    table: Table, id_column: str, rows: np.ndarray, notices: list[str], dates: DateOrder | None
) -> np.ndarray:
    """By the `time` column if there is one; else as they stand, unless the ids run backwards."""
    (times, unreadable), ids = table.times(TIME, dates), table.texts(id_column)
    seconds = [time.timestamp() for row in rows if (time := times[row])]
    if len(seconds) == len(rows):
        order = np.argsort(seconds, kind="stable")
    else:
        if unreadable or seconds:
            cause = unreadable or f"Some heats have no {TIME}"
            notices.append(f"{cause}, so the table's order is used as the time order.")
        keys = [(len(ids[row]), ids[row]) for row in rows]
        falling = np.mean([a > b for a, b in pairwise(keys)] or [False])
        order = np.arange(len(rows))[:: -1 if falling > 0.9 else 1]
    if (np.diff(order) < 0).any():
        notices.append("Sorted the heats in time order, oldest first.")
    return rows[order]
