"""The HTML report on a BOF model."""

import numpy as np
from sklearn.metrics import confusion_matrix

from sinterwatch.bof.labels import TOO_COLD, TOO_HOT
from sinterwatch.bof.manifest import BofManifest
from sinterwatch.reports import charts
from sinterwatch.reports.charts import Series
from sinterwatch.reports.page import Figure, Report
from sinterwatch.training.bof.evaluation import HeatEvaluation
from sinterwatch.training.bof.scores import Predictions

_MAX_DOTS = 1000
_WORST = 10


def report_page(evaluation: HeatEvaluation) -> Report:
    manifest, predictions = evaluation.manifest, evaluation.predictions
    page = Report("BOF end-point temperature", f"Model {manifest.id}, on {evaluation.scope}")
    for warning in evaluation.warnings:
        page.warning(warning)
    page.headline(
        {
            "mean AUC of the four labels": predictions.mean_auc,
            **{
                f"AUC, {label}": score.auc and score.auc[0]
                for label, score in predictions.scores.items()
                if label in (TOO_COLD, TOO_HOT)
            },
            f"mean miss (without a model: {np.abs(predictions.errors).mean():.1f} °C)": (
                f"{predictions.mean_miss:.1f} °C"
            ),
        }
    )
    if evaluation.training:
        page.text(
            "These figures are from a model that was tuned, calibrated and fitted on the earlier"
            " heats only. The bundle contains a model with the same settings, fitted on all the"
            " heats."
        )
    if evaluation.notices:
        page.section("How the table was read")
        page.bullets(evaluation.notices)
    _labels(page, evaluation)
    _alarms(page, evaluation)
    _misses(page, evaluation)
    _inputs(page, manifest)
    return page


def _labels(page: Report, evaluation: HeatEvaluation) -> None:
    manifest, predictions = evaluation.manifest, evaluation.predictions
    page.section(
        "Labels",
        "AUC is 0.5 for a guess and 1 for a perfect ranking. The Brier score is the mean squared"
        " error of the probabilities: lower is better. A label has skill if its whole AUC interval"
        " is above 0.5 and its Brier score is better than the base rate's. For comparison, one SVC"
        " per label was tuned on the earlier heats. The SVC is not corrected.",
    )
    page.table(*evaluation.label_rows())
    if not evaluation.training:
        page.text(f"At training, on {manifest.held_out_heats} held-out heats:")
        page.table(
            ["label", "AUC", "SVC's AUC"],
            (
                [label, score.auc and score.auc[0], manifest.held_out_svc_auc[label]]
                for label, score in manifest.held_out.items()
            ),
        )
    outer = list(predictions.by_label)[1]
    classes = [TOO_COLD, outer, TOO_HOT]
    truth, stated = np.transpose([predictions.by_label[label] for label in classes], (1, 2, 0))
    counts = confusion_matrix(truth.argmax(axis=1), stated.argmax(axis=1), labels=range(3))
    page.charts(
        charts.calibration(predictions.by_label),
        charts.confusion(
            counts, classes, "The most likely of the three labels, compared with the outcome."
        ),
    )


def _alarms(page: Report, evaluation: HeatEvaluation) -> None:
    if not evaluation.alarms:
        return
    chosen_here = " The threshold was chosen on these heats, so new heats may do a little worse."
    page.section(
        "Alarms",
        "A heat raises an alarm when its probability reaches the threshold."
        + (chosen_here if evaluation.training else ""),
    )
    page.table(
        ["alarm", "threshold", "raised", "share correct", "share of such heats detected"],
        (
            [label, f"{score.threshold:.2f}", score.raised, score.precision, score.recall]
            for label, score in evaluation.alarms.items()
        ),
    )


def _misses(page: Report, evaluation: HeatEvaluation) -> None:
    predictions = evaluation.predictions
    page.section(
        "Expected error",
        "The error is the end temperature minus the target. Check the worst misses in the table:"
        " some may be failed measurements.",
    )
    page.text(
        f"{evaluation.correction_line} The 80% interval contained {predictions.coverage:.0%} of the"
        " errors."
    )
    page.charts(_scatter(predictions), _drift(evaluation))
    misses = np.abs(predictions.expected_errors - predictions.errors)
    page.table(
        ["heat", "error, °C", "expected, °C", TOO_COLD, TOO_HOT],
        (
            [
                predictions.ids[row],
                f"{predictions.errors[row]:+z.0f}",
                f"{predictions.expected_errors[row]:+z.0f}",
                *(f"{chance:.0%}" for chance in predictions.probabilities[row, 2:]),
            ]
            for row in np.argsort(-misses)[:_WORST]
        ),
    )


def _scatter(predictions: Predictions) -> Figure:
    every = len(predictions.ids) // _MAX_DOTS + 1
    expected, errors = predictions.expected_errors[::every], predictions.errors[::every]
    outer, ends = predictions.tolerances[1], [-500, 500]
    # A failed reading would squash all the others.
    low, high = np.quantile(errors, [0.005, 0.995])
    series = [
        Series("", expected, errors.clip(low - outer, high + outer), "dots"),
        *(Series("", ends, y, "guide") for y in (ends, [outer] * 2, [-outer] * 2)),
    ]
    caption = "Horizontal lines mark the outer tolerance. Extreme values are clipped."
    sample = f" One heat in {every} is shown." if every > 1 else ""
    return charts.plot(series, "expected error, °C", "measured error, °C", caption + sample)


def _drift(evaluation: HeatEvaluation) -> Figure:
    predictions = evaluation.predictions
    count = len(predictions.ids)
    runs = np.array_split(np.arange(count), int(np.clip(count // 40, 1, 40)))
    middles = [run.mean() + 1 for run in runs]
    errors = {"measured": predictions.errors, "expected": predictions.expected_errors}
    if evaluation.manifest.correction:
        errors["uncorrected"] = evaluation.uncorrected.expected_errors
    series = [
        Series(name, middles, [values[run].mean() for run in runs], "markers")
        for name, values in errors.items()
    ]
    caption = "A lasting gap means that the process has drifted: train again."
    return charts.plot(series, "heat, in order", "mean error, °C", caption)


def _inputs(page: Report, manifest: BofManifest) -> None:
    page.section(
        "Inputs",
        "Use the model only when all these inputs are known. The weight is the spread of an"
        " input's feature, relative to the largest. It shows what the model relies on, not what"
        " causes the error.",
    )
    rows = [
        (
            each.weight,
            each.name,
            ("0, or " if each.zero_is_usual and each.low > 0 else "")
            + f"{_round(each.low)} to {_round(each.high)}",
            ", ".join(f"{code:g}" for code in each.missing_codes),
        )
        for each in manifest.numbers
    ] + [
        (each.weight, each.name, f"{len(each.levels)} categories", "")
        for each in manifest.categories
    ]
    largest = max(rows)[0] or 1
    page.table(
        ["input", "weight", "in range", 'means "not measured"'],
        ([name, f"{weight / largest:.2f}", *rest] for weight, name, *rest in sorted(rows)[::-1]),
    )
    page.section("Model")
    page.key_values(
        {
            "method": "SVM-RL on ordered labels, averaged over three machines",
            **{
                name: f"width {width:g}, λ1 {lambda1:g}"
                for name, (width, lambda1) in manifest.parameters.items()
            },
            "trained on": f"{manifest.heats} heats, seed {manifest.seed}",
            "error": f"{manifest.actual_column} minus {manifest.target_column}",
            "left out": ", ".join(manifest.left_out) or "nothing",
        }
    )


def _round(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
