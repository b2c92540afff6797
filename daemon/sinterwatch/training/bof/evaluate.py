"""`evaluate` for a BOF bundle: the daemon's classifier on heats whose readings are known."""

import io
from pathlib import Path

import numpy as np

from sinterwatch.bof.classifier import HeatClassifier, Score
from sinterwatch.bof.labels import is_steel_temperature
from sinterwatch.bof.manifest import TRAINED_ON, BofManifest
from sinterwatch.bof.records import END_TEMP
from sinterwatch.bof.table import ORIGIN, id_column, is_simulated, read_heats, score_table
from sinterwatch.bundle.store import read_bundle
from sinterwatch.errors import InputError
from sinterwatch.training.bof.evaluation import HeatEvaluation
from sinterwatch.training.bof.heats import heat_digests
from sinterwatch.training.bof.report import report_page
from sinterwatch.training.bof.scores import Predictions


def evaluate_bof(
    bundle: Path, table: Path, *, report: Path | None = None, encoding: str | None = None
) -> HeatEvaluation:
    classifier = HeatClassifier.load(bundle)
    heats = read_heats(classifier, table, encoding)
    actual_column = heats.first_of(classifier.actual_column, END_TEMP)
    actual, unreadable = heats.numbers(actual_column)
    target, _ = heats.numbers(classifier.target_column)
    measured = is_steel_temperature(actual) & is_steel_temperature(target)
    scores: dict[int, Score] = {}
    rejections: dict[int, str] = {}
    for row, score in enumerate(score_table(classifier, heats)):
        if isinstance(score, str) or row in unreadable:
            rejections[row] = unreadable.get(row) or str(score)
        elif measured[row]:
            scores[row] = score

    notices = []
    if rejections:
        row, cause = next(iter(rejections.items()))
        notices.append(
            f"Rejected {len(rejections)} of the heats, from {heats.where(row)}: {cause}."
        )
    if unmeasured := len(heats.rows) - len(scores) - len(rejections):
        notices.append(f"Left out {unmeasured} of the heats: no plausible reading or target in °C.")
    if not scores:
        raise InputError(f"{table} has no heat to judge by. {' '.join(notices)} Give other heats")
    if doubtful := sum(bool(score.missing or score.out_of_range) for score in scores.values()):
        notices.append(f"An input was missing or out of range in {doubtful} of the heats.")

    rows, all_ids = list(scores), heats.texts(id_column(classifier, heats))
    ids = [all_ids[row] for row in rows]
    trained_on = np.load(io.BytesIO(read_bundle(bundle, BofManifest)[1][TRAINED_ON]))
    predictions = Predictions(
        ids,
        (actual - target)[rows],
        np.array([score.probabilities for score in scores.values()]),
        np.array([score.expected_error_celsius for score in scores.values()]),
        classifier.tolerances,
        classifier.manifest.base_rates,
    )
    evaluation = HeatEvaluation(
        classifier.manifest,
        table,
        predictions,
        notices,
        seen_in_training=int(
            np.isin(heat_digests(ids, actual[rows], target[rows]), trained_on).sum()
        ),
        rejected=len(rejections),
        simulated_heats=any(map(is_simulated, set(heats.cells_or_blanks(ORIGIN)))),
    )
    if report:
        report_page(evaluation).write(report)
    return evaluation
