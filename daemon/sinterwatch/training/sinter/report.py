"""The HTML reports of `train sinter` and of `evaluate`."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from sinterwatch.reports import charts
from sinterwatch.reports.page import Figure, Report
from sinterwatch.sinter.camera_record import known
from sinterwatch.sinter.manifest import SinterManifest
from sinterwatch.sinter.preprocess import UNIT_NAMES, InputSpec, prepare
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.dataset import Example
from sinterwatch.training.sinter.evaluation import Evaluation

if TYPE_CHECKING:  # `evaluate` need not wait for onnx and scikit-learn to load
    from sinterwatch.training.sinter.head import Head

MISTAKES_SHOWN = 12
PICTURE_SIDE = 400


def training_page(held_out: Evaluation, manifest: SinterManifest, head: Head) -> Report:
    frames = sum(record.frames for record in manifest.classes.values())
    scored = len(held_out.truth)
    page = Report(
        f"Sinter model {manifest.id}",
        f"The model was fitted on {frames - scored} frames and scored on {scored} held-out frames."
        f" The split follows {held_out.dataset.grouped_by}. The stored model was then refitted on"
        f" all {frames} frames.",
    )
    _add_scores(page, held_out)
    _add_baselines(page, held_out)
    _add_mistakes(page, held_out, manifest.input_spec, manifest.face)
    _add_model(page, manifest)
    searches = {search.name: search.fitness for search in head.selector.history_}
    page.charts(
        charts.lines(
            searches,
            "iteration",
            "fitness",
            "Progress of the BSTA search. The fitness is measured on training frames, so it is not"
            " an accuracy.",
        ),
        _weights_chart(manifest),
    )
    return page


def evaluation_page(evaluation: Evaluation, manifest: SinterManifest, face: FaceSettings) -> Report:
    page = Report(f"Evaluation of {manifest.id}", f"On {len(evaluation.truth)} labelled frames.")
    _add_scores(page, evaluation)
    _add_baselines(page, evaluation)
    page.text(f"In training, macro-F1 on held-out frames was {manifest.held_out_macro_f1:.3f}.")
    _add_mistakes(page, evaluation, manifest.input_spec, face)
    _add_model(page, manifest)
    for warning in manifest.warnings:
        page.warning(f"Warning from training: {warning}")
    page.charts(_weights_chart(manifest))
    return page


def _add_scores(page: Report, evaluation: Evaluation) -> None:
    if evaluation.simulated:
        page.warning("Simulated data: these scores say nothing about a real strand.")
    for warning in evaluation.warnings:
        page.warning(warning)
    page.headline(
        {
            f"{name}, {score.low:.2f} to {score.high:.2f}": f"{score.value:.3f}"
            for name, score in {
                "macro-F1": evaluation.macro_f1,
                "accuracy": evaluation.accuracy,
            }.items()
        }
        | {
            "calibration error": f"{evaluation.calibration_error:.3f}",
            "found unfamiliar": f"{evaluation.unfamiliar_share:.1%}",
        }
    )
    page.section(
        "Each class",
        "Recall is the share of a class's frames that the model finds. Precision is the share of"
        " its verdicts for that class that are correct. The 95% intervals take into account that"
        " neighbouring frames are similar.",
    )
    page.table(
        ["class", "frames", "episodes", "recall", "precision", "F1"],
        [
            [name, score.frames, score.episodes, score.recall, score.precision, score.f1]
            for name, score in evaluation.by_class.items()
        ],
    )
    confidence = evaluation.probabilities.max(axis=1)
    page.charts(
        charts.confusion(evaluation.confusion, evaluation.classes),
        charts.calibration({"likeliest class": (evaluation.right, confidence)}),
    )


def _add_baselines(page: Report, evaluation: Evaluation) -> None:
    truth, score = evaluation.truth, evaluation.macro_f1
    page.section(
        "Comparison with simpler models",
        f"All models are scored on the same frames. If a macro-F1 is between {score.low:.2f} and"
        f" {score.high:.2f}, its difference from this model may be due to chance.",
    )
    page.table(
        ["model", "macro-F1", "accuracy"],
        [["this model", score.value, evaluation.accuracy.value]]
        + [
            [name, evaluation.baseline_macro_f1[name], float(np.mean(truth == predicted))]
            for name, predicted in evaluation.baselines.items()
        ],
        bold_row=0,
    )


def _add_mistakes(
    page: Report, evaluation: Evaluation, spec: InputSpec, face: FaceSettings
) -> None:
    wrong = np.flatnonzero(~evaluation.right)
    page.section(
        "The worst mistakes",
        f"The model made {len(wrong)} mistakes. In these frames it gave the label the lowest"
        " probability. Check the label first."
        if len(wrong)
        else "The model made no mistakes.",
    )
    chance = evaluation.probabilities[wrong, evaluation.truth[wrong]]
    pictures = []
    for row in wrong[np.argsort(chance, kind="stable")[:MISTAKES_SHOWN]]:
        example, called = evaluation.dataset.examples[row], evaluation.predicted[row]
        caption = (
            f"Labelled {example.label}, predicted {evaluation.classes[called]}"
            f" ({evaluation.probabilities[row, called]:.0%}): {example.name}"
        )
        pictures.append(Figure(_jpeg(example, spec, face), caption))
    page.pictures(pictures)


def _jpeg(example: Example, spec: InputSpec, face: FaceSettings) -> bytes:
    """The face as the network gets it, but larger."""
    scale = PICTURE_SIDE / max(spec.size)
    larger = spec.model_copy(update={"size": tuple(round(s * scale) for s in spec.size)})
    picture = prepare(example.read(), face, larger)[0].transpose(1, 2, 0)
    levels = np.round(picture * 255).astype(np.uint8)
    if spec.unit == "colour":
        return cv2.imencode(".jpg", levels[..., ::-1])[1].tobytes()
    return cv2.imencode(".jpg", cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO))[1].tobytes()


def _add_model(page: Report, manifest: SinterManifest) -> None:
    page.section("The stored model")
    low, high = manifest.input_spec.span
    page.key_values(
        {
            "input": f"{UNIT_NAMES[manifest.input_spec.unit]}, from {low:g} to {high:g}",
            "face": " ".join(f"{x:g},{y:g}" for x, y in manifest.face.corners or ())
            or "the whole picture",
            "camera": ", ".join(map(" ".join, known(manifest.camera).items())) or "not stated",
            "ResNeXt-50 32x4d": manifest.cut,
            "mask": f"{len(manifest.mask)} of {manifest.components} principal components",
            "seed": manifest.seed,
        }
    )
    page.table(
        ["class", "frames trained on", "independent episodes", "validated"],
        [
            [name, record.frames, record.episodes, "yes" if record.validated else "NO"]
            for name, record in manifest.classes.items()
        ],
    )


def _weights_chart(manifest: SinterManifest) -> Figure:
    return charts.bars(manifest.learner_weights, "weight", "Each learner's share of the vote.")
