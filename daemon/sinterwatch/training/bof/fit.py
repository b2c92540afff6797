"""Fitting a BOF bundle: score a model on the later heats, then refit it on all of them."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.correction import Corrector
from sinterwatch.bof.labels import Tolerances, true_labels
from sinterwatch.bof.manifest import GRAPH, LAST_HEATS, TRAINED_ON, BofManifest, KnownAnswers
from sinterwatch.bundle.manifest import REPORT
from sinterwatch.bundle.store import sealed, write_bundle
from sinterwatch.progress import say
from sinterwatch.training.bof.baseline import svc_aucs
from sinterwatch.training.bof.correction import ScoredHeats, fit_corrector, helps, replay
from sinterwatch.training.bof.evaluation import HeatEvaluation
from sinterwatch.training.bof.export import export_graph
from sinterwatch.training.bof.heats import TrainingHeats
from sinterwatch.training.bof.model import HeatModel, fit_model
from sinterwatch.training.bof.report import report_page
from sinterwatch.training.bof.scores import Predictions

EARLIER_SHARE = 0.6
_KNOWN_ANSWERS = 8


# More threads are no faster on matrices this small, and their sums would vary with the machine.
@threadpool_limits.wrap(limits=1)
def fit_bundle(
    heats: TrainingHeats,
    table: Path,
    out: Path,
    tolerances: Tolerances,
    alarm_precision: float,
    seed: int,
) -> HeatEvaluation:
    earlier, later = split(heats)
    say(f"Tuning on the earlier {len(earlier)} heats, to score on the later {len(later)}")
    tuned = fit_model(heats, earlier, tolerances, seed)
    uncorrected, corrected = _predict_later(tuned, heats, tolerances)
    corrects = helps(corrected.errors, uncorrected.expected_errors, corrected.expected_errors)
    held_out = corrected if corrects else uncorrected
    say("Tuning an SVC to compare with")
    svc = svc_aucs(heats, earlier, later, tolerances)
    say(f"Fitting on all {len(heats.ids)} heats")
    every = np.arange(len(heats.ids))
    model = fit_model(heats, every, tolerances, seed, tuned.settings)
    corrector = fit_corrector(scored(model, heats, every), model.unseen_expected)

    manifest = BofManifest(
        simulated=heats.simulated,
        id_column=heats.columns.id,
        actual_column=heats.columns.actual,
        target_column=heats.columns.target,
        tolerances=tolerances,
        heats=len(heats.ids),
        seed=seed,
        parameters={
            f"machine {number}, {kernel}": (width, lambda1)
            for number, (kernel, width, lambda1) in enumerate(model.settings, 1)
        },
        left_out=heats.left_out,
        base_rates=_base_rates(heats.errors, tolerances),
        held_out_heats=len(later),
        held_out=held_out.scores,
        held_out_svc_auc=svc,
        no_skill=[label for label, score in held_out.scores.items() if not score.has_skill],
        alarm_thresholds=held_out.alarm_thresholds(alarm_precision),
        numbers=model.encoder.numbers,
        categories=model.encoder.categories,
        known=_known_answers(model, heats),
        usual_misses=corrector.usual_misses,
        correction=corrector.covariance if corrects else None,
        alarm_precision=alarm_precision,
    )
    files = {GRAPH: export_graph(model), TRAINED_ON: _npy(np.sort(heats.digests))}
    if corrects and corrector.training_heats is not None:
        files[LAST_HEATS] = _npy(corrector.training_heats)
    HeatClassifier(manifest, files).check_known_answers("the exported graph")
    evaluation = HeatEvaluation(
        manifest, table, held_out, heats.notices, uncorrected, corrected, training=True
    )
    manifest = manifest.model_copy(update={"warnings": tuple(evaluation.warnings)})
    evaluation = replace(evaluation, manifest=sealed(manifest, files))
    write_bundle(out, manifest, files | {REPORT: report_page(evaluation).html()})
    return evaluation


def split(heats: TrainingHeats) -> tuple[np.ndarray, np.ndarray]:
    rows, boundary = np.arange(len(heats.ids)), int(EARLIER_SHARE * len(heats.ids))
    return rows[:boundary], rows[boundary:]


def scored(model: HeatModel, heats: TrainingHeats, rows: np.ndarray) -> ScoredHeats:
    encoded = model.encoder.encode(heats.inputs[rows])
    return ScoredHeats(
        encoded.features,
        model.answers(heats.inputs[rows]),
        np.where(encoded.plausible, heats.errors[rows], np.nan),
        [heats.converters[row] for row in rows],
    )


def _predict_later(
    model: HeatModel, heats: TrainingHeats, tolerances: Tolerances
) -> list[Predictions]:
    """Without the correction, and with it."""
    earlier, later = split(heats)
    corrector = fit_corrector(scored(model, heats, earlier), model.unseen_expected)
    ids, held_out = heats.ids[len(earlier) :], scored(model, heats, later)
    base_rates = _base_rates(heats.errors[earlier], tolerances)
    return [
        Predictions.of(ids, heats.errors[later], replay(each, held_out), tolerances, base_rates)
        for each in (Corrector(corrector.usual_misses), corrector)
    ]


def _npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _base_rates(errors: np.ndarray, tolerances: Tolerances) -> dict[str, float]:
    return {label: float(truth.mean()) for label, truth in true_labels(errors, tolerances).items()}


def _known_answers(model: HeatModel, heats: TrainingHeats) -> KnownAnswers:
    """The fitted estimators' answers for heats from the coldest to the hottest."""
    spread = np.linspace(0, len(heats.ids) - 1, _KNOWN_ANSWERS).astype(int)
    inputs = heats.inputs[np.argsort(heats.errors, kind="stable")[spread]]
    return KnownAnswers(
        numbers=[[None if np.isnan(value) else value for value in row] for row in inputs.numbers],
        categories=inputs.categories.tolist(),
        answers=model.answers(inputs).tolist(),
    )
