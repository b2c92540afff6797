"""Scoring a sinter bundle on a folder of labelled frames, with the daemon's own recogniser."""

from pathlib import Path

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.sinter.recogniser import Recogniser, Recognition
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.dataset import Example, read_dataset
from sinterwatch.training.sinter.evaluation import RULE, Evaluation
from sinterwatch.training.sinter.notices import thin_classes
from sinterwatch.training.sinter.report import evaluation_page
from sinterwatch.training.sinter.workers import in_parallel


def evaluate_sinter(
    bundle: Path,
    folder: Path,
    *,
    report: Path | None = None,
    face: FaceSettings | None = None,
    encoding: str | None = None,
    unit: StatedUnit | None = None,
) -> Evaluation:
    """Without `face`, the face is where it was in training."""
    recogniser = Recogniser.load(bundle)
    face = face or recogniser.face
    manifest, rule = recogniser.manifest, recogniser.manifest.red_layer_rule
    dataset = read_dataset(Path(folder), face, encoding, rule.settings if rule else None, unit)
    notices = [*dataset.notices, *dataset.unlike(recogniser.camera)]

    seen = np.array([example.digest in recogniser.trained_on for example in dataset.examples])
    if seen.all():
        notices.append(
            "The model was trained on every one of these frames, so these scores say nothing about"
            " new frames. See the bundle's report for held-out scores"
        )
    elif seen.any():
        notices.append(f"The model was trained on {seen.sum()} of the frames: they are left out")
        dataset = dataset.take(np.flatnonzero(~seen))

    labels = sorted(set(dataset.labels.tolist()))
    unknown_labels = [label for label in labels if label not in recogniser.classes]
    if unknown_labels == labels:
        raise InputError(
            f"{folder} has none of the model's classes: name its sub-folders"
            f" {', '.join(recogniser.classes)}"
        )
    if unknown_labels:
        notices.append(f"Not classes of the model, so always wrong: {', '.join(unknown_labels)}")

    def recognise(example: Example) -> Recognition:
        return recogniser.recognise(example.read(), face)

    recognitions = list(in_parallel(recognise, dataset.examples, "Classifying"))
    classes = [*recogniser.classes, *unknown_labels]
    baselines = {}
    if (figures := dataset.red_layer_figures) is not None:
        if rule:
            baselines[RULE] = rule.predict(figures)
        else:
            notices.append(f"The bundle contains no {RULE} to compare with: train again to get one")
    majority = np.argmax([record.frames for record in manifest.classes.values()])
    baselines["majority class"] = np.full(len(recognitions), majority)
    evaluation = Evaluation(
        model=recogniser.id,
        simulated=recogniser.simulated or dataset.simulated,
        dataset=dataset,
        classes=classes,
        probabilities=np.array(
            [[r.probabilities.get(c, 0) for c in classes] for r in recognitions]
        ),
        familiar=np.array([recognition.familiar for recognition in recognitions]),
        notices=notices + thin_classes(dataset.frames_of(classes), dataset.episodes_of(classes)),
        baselines=baselines,
    )
    if report:
        evaluation_page(evaluation, manifest, face).write(Path(report))
    return evaluation
