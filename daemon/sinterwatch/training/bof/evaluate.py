"""`evaluate` for a BOF bundle: the daemon's classifier on heats whose readings are known."""

from itertools import compress
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.bof.classifier import HeatClassifier, Score
from sinterwatch.bof.correction import Corrector
from sinterwatch.bof.labels import is_steel_temperature
from sinterwatch.bof.records import CONVERTER, END_TEMP
from sinterwatch.bof.table import (
    ORIGIN,
    categories_of,
    id_column,
    is_simulated,
    read_heats,
    score_table,
)
from sinterwatch.errors import InputError
from sinterwatch.tables.times import DateOrder
from sinterwatch.training.bof.correction import ScoredHeats, bias_alarms, replay
from sinterwatch.training.bof.evaluation import HeatEvaluation
from sinterwatch.training.bof.heats import heat_digests, oldest_first, trained_on
from sinterwatch.training.bof.report import report_page
from sinterwatch.training.bof.scores import Predictions


@threadpool_limits.wrap(limits=1)
def evaluate_bof(
    bundle: Path,
    table: Path,
    *,
    report: Path | None = None,
    encoding: str | None = None,
    dates: DateOrder | None = None,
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
        else:
            scores[row] = score

    notices: list[str] = []
    if rejections:
        row, cause = next(iter(rejections.items()))
        notices.append(
            f"Rejected {len(rejections)} of the heats, from {heats.where(row)}: {cause}."
        )
    if unmeasured := sum(not measured[row] for row in scores):
        notices.append(f"Left out {unmeasured} of the heats: no plausible reading or target in °C.")
    if unmeasured == len(scores):
        raise InputError(
            f"{table} has no heat that can be scored. {' '.join(notices)} Give other heats"
        )
    if doubtful := sum(score.doubtful and measured[row] for row, score in scores.items()):
        notices.append(
            f"An input was missing or out of range, or the blow looked unfinished, in {doubtful} "
            "of the heats."
        )

    # A heat without a reading is played too, since it makes those before it one heat older.
    names = id_column(classifier, heats)
    rows = oldest_first(heats, names, np.array(list(scores)), notices, dates)
    ids, errors = np.array(heats.texts(names), object)[rows], (actual - target)[rows]
    played = ScoredHeats(
        np.array([scores[row].features for row in rows]),
        np.array([scores[row].answers for row in rows]),
        np.where(measured[rows] & [scores[row].plausible for row in rows], errors, np.nan),
        categories_of(heats, [CONVERTER])[rows, 0].tolist(),
    )
    judged, manifest, corrector = measured[rows], classifier.manifest, classifier.corrector

    def predictions(corrector: Corrector) -> Predictions:
        estimates = list(compress(replay(corrector, played), judged))
        return Predictions.of(
            ids[judged].tolist(),
            errors[judged],
            estimates,
            manifest.tolerances,
            manifest.base_rates,
        )

    uncorrected = predictions(Corrector(corrector.usual_misses))
    corrected = predictions(corrector) if manifest.correction else None
    digests = heat_digests(uncorrected.ids, actual[rows[judged]], target[rows[judged]])
    evaluation = HeatEvaluation(
        manifest,
        table,
        corrected or uncorrected,
        notices,
        uncorrected,
        corrected,
        seen_in_training=int(np.isin(digests, trained_on(bundle)).sum()),
        rejected=len(rejections),
        simulated_heats=any(map(is_simulated, set(heats.cells_or_blanks(ORIGIN)))),
        biased_from=ids[bias_alarms(played, corrector.deviation)].tolist(),
    )
    if report:
        report_page(evaluation).write(report)
    return evaluation
