"""From the journal's heats to a new BOF bundle on the registry."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.labels import Tolerances, label_names
from sinterwatch.bof.records import END_TEMP, HEAT_ID
from sinterwatch.bof.table import score_table
from sinterwatch.errors import InputError
from sinterwatch.journal import export
from sinterwatch.progress import say
from sinterwatch.registry.comparison import Comparison
from sinterwatch.registry.store import ModelRegistry, Version
from sinterwatch.tables.cells import fold
from sinterwatch.tables.read import read_table
from sinterwatch.tables.write import write_csv
from sinterwatch.training.bof.heats import MIN_HEATS, Columns, heat_digests, trained_on
from sinterwatch.training.bof.train import train_bof
from sinterwatch.training.intervals import bootstrap

DEFAULT_TARGET = "target_temp"
MIN_COMPARED, MAX_HELD_BACK = 30, 200
_RUN_OF_HEATS = 5  # neighbouring heats are alike, so the interval draws runs of them


@dataclass(frozen=True)
class JournalHeats:
    """The heats that have a reading, oldest first, as `export heats` writes them."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, table: export.Table) -> Self:
        header, rows = table
        return cls(header, [row for row in rows if row[-1] is not None])

    def has(self, column: str) -> bool:
        return fold(column) in map(fold, self.header)

    def write(self, path: Path, rows: slice = slice(None)) -> Path:
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, self.header, self.rows[rows])
        return path


def retrain_bof(
    heats: JournalHeats,
    registry: ModelRegistry,
    configured: Path | None,
    given: Columns,
    *,
    seed: int,
    user: str,
) -> Version:
    """`given` holds the user's options. What they leave open is as the running model has it."""
    if len(heats.rows) < MIN_HEATS:
        raise InputError(
            f"the journal has {len(heats.rows)} heats with an outcome, and training needs at least"
            f" {MIN_HEATS}: publish each heat's outcome to bof/outcomes, and collect more heats"
        )
    with registry.training_lock(), tempfile.TemporaryDirectory(prefix="sinterwatch-") as name:
        scratch, bundle = Path(name), registry.current(configured)
        running, comparison, held_back = None, Comparison(conclusion="first"), 0
        try:
            running = HeatClassifier.load(bundle) if bundle else None
        except InputError as error:
            comparison = Comparison(conclusion="too_few", reason=str(error))
        if bundle and running:
            unseen, total = _unseen(heats, [bundle], scratch), len(heats.rows)
            # Half of what is new goes into training, or the new model could not know better.
            held_back = min(max(unseen // 2, MIN_COMPARED), total // 4, MAX_HELD_BACK, unseen)
            if held_back < MIN_COMPARED:
                comparison, held_back = _too_few(running.id, held_back), 0
            else:
                say(
                    f"Holding back {held_back} heats for the comparison. The next retraining uses"
                    " them."
                )
        out, training = registry.next_path(), slice(len(heats.rows) - held_back)
        trained = train_bof(
            heats.write(scratch / "journal.csv", training),
            out,
            _columns(heats, given, running),
            tolerances=running.tolerances if running else Tolerances(),
            alarm_precision=running.manifest.alarm_precision if running else 0.6,
            seed=seed,
        )
        say(trained.summary())
        if bundle and held_back:
            comparison = _compare(heats, out, bundle, held_back, scratch)
        manifest = trained.manifest
        labels = label_names(manifest.tolerances)
        return registry.register(
            out, classes=labels, frames=manifest.heats, comparison=comparison, user=user
        )


def compare_on_heats(
    heats: JournalHeats, registry: ModelRegistry, configured: Path | None, name: str, *, user: str
) -> Version:
    """Compare a version with the running bundle, on all the heats since both were trained."""
    version, running = registry.version(name), registry.current(configured)
    if running is None or running == version.path:
        raise InputError(
            f"no other model is running, so there is nothing to compare {version.name} with"
        )
    with tempfile.TemporaryDirectory(prefix="sinterwatch-") as scratch:
        unseen = _unseen(heats, [version.path, running], Path(scratch)) if heats.rows else 0
        comparison = _compare(heats, version.path, running, unseen, Path(scratch))
    return registry.register(
        version.path,
        classes=version.classes,
        frames=version.frames,
        comparison=comparison,
        user=user,
    )


def _columns(heats: JournalHeats, given: Columns, running: HeatClassifier | None) -> Columns:
    target = given.target or (running.target_column if running else DEFAULT_TARGET)
    if not heats.has(target):
        raise InputError(
            f"the heats have no field {target!r}: give --target with the field of the target"
            f" temperature, one of {', '.join(heats.header[4:-1][:50])}"
        )
    columns = replace(given, id=HEAT_ID, actual=END_TEMP, target=target)
    if running is None:
        return columns
    manifest, asked = running.manifest, {fold(name) for name in (*given.inputs, target)}
    ignored = [name for name, why in manifest.left_out.items() if why == "--ignore"]
    if fold(manifest.actual_column) != fold(END_TEMP):
        ignored.append(manifest.actual_column)
    numbers = [each for each in manifest.numbers if heats.has(each.name)]
    return replace(
        columns,
        ignore=[*given.ignore, *(n for n in ignored if heats.has(n) and fold(n) not in asked)],
        categories=[*given.categories, *(c.name for c in manifest.categories if heats.has(c.name))],
        zero_is_missing=[each.name for each in numbers if 0 in each.missing_codes],
        zero_is_real=[each.name for each in numbers if each.zero_is_usual],
    )


def _unseen(heats: JournalHeats, bundles: Sequence[Path], scratch: Path) -> int:
    """How many heats came after the last that any of these bundles was trained on."""
    table = read_table(heats.write(scratch / "all.csv"), encoding="utf-8")
    seen = np.zeros(len(table.rows), bool)
    for bundle in bundles:
        target = HeatClassifier.load(bundle).target_column
        if table.find(target) is not None:
            celsius = (table.numbers(name)[0] for name in (END_TEMP, target))
            seen |= np.isin(heat_digests(table.texts(HEAT_ID), *celsius), trained_on(bundle))
    return int(seen[::-1].argmax()) if seen.any() else len(seen)


def _compare(
    heats: JournalHeats, new: Path, running: Path, count: int, scratch: Path
) -> Comparison:
    """By the mean miss on the last `count` heats, each model correcting as it would in use."""
    classifiers = [HeatClassifier.load(bundle) for bundle in (new, running)]
    running_id = classifiers[1].id
    if count < MIN_COMPARED:
        return _too_few(running_id, count)
    later = replace(heats, rows=heats.rows[-count:])
    table = read_table(later.write(scratch / "later.csv"), encoding="utf-8")
    scores = zip(later.rows, *(score_table(each, table) for each in classifiers), strict=True)
    rows = [row for row, *both in scores if not any(isinstance(each, str) for each in both)]
    if len(rows) < MIN_COMPARED:
        return _too_few(running_id, len(rows))
    path = replace(heats, rows=rows).write(scratch / "later.csv")
    from sinterwatch.training.bof.evaluate import evaluate_bof  # loads scikit-learn

    ours, theirs = (evaluate_bof(bundle, path).predictions for bundle in (new, running))
    if ours.ids != theirs.ids:
        return Comparison(conclusion="too_few", reason="the two models have different targets")
    gains = abs(theirs.expected_errors - theirs.errors) - abs(ours.expected_errors - ours.errors)
    runs = np.arange(len(gains)) // _RUN_OF_HEATS
    gain = bootstrap(lambda rows: gains[rows].mean(), runs)
    assert gain is not None
    return Comparison(
        conclusion="better" if gain.low > 0 else "worse" if gain.high < 0 else "unclear",
        frames=len(gains),
        groups=int(runs[-1]) + 1,
        running_id=running_id,
        new_miss_celsius=ours.mean_miss,
        running_miss_celsius=theirs.mean_miss,
        gain_interval=(gain.low, gain.high),
    )


def _too_few(running_id: str, count: int) -> Comparison:
    reason = (
        f"only {count} later heats are available for the comparison, and {MIN_COMPARED} are needed"
    )
    return Comparison(conclusion="too_few", running_id=running_id, reason=reason)
