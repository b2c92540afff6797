"""Training a sinter bundle: score a model on held-out frames, then refit it on all of them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.bundle.manifest import REPORT
from sinterwatch.bundle.runtime import open_session
from sinterwatch.bundle.store import refuse_existing, sealed, write_bundle
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import StatedUnit
from sinterwatch.labels.export import MIN_CLASS_FRAMES
from sinterwatch.progress import say
from sinterwatch.sinter.manifest import (
    HEAD,
    KNOWN_ANSWERS,
    NETWORK,
    TRAINED_ON,
    ClassRecord,
    SinterManifest,
)
from sinterwatch.sinter.preprocess import UNIT_NAMES, prepare
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings
from sinterwatch.training.sinter.backbone import choose_network
from sinterwatch.training.sinter.baselines import (
    LEADING,
    fit_red_layer_rule,
    simpler_votes,
    without_mask,
)
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import Dataset, read_dataset
from sinterwatch.training.sinter.evaluation import RULE, Evaluation
from sinterwatch.training.sinter.export import export_head
from sinterwatch.training.sinter.features import extract
from sinterwatch.training.sinter.head import Head
from sinterwatch.training.sinter.layer_limits import learn_layer_limits
from sinterwatch.training.sinter.notices import (
    MIN_EPISODES,
    MIN_SCORED_FRAMES,
    listed,
    thin_classes,
)
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.report import training_page
from sinterwatch.training.sinter.splits import Rows, hold_out
from sinterwatch.training.sinter.weights import ORIGIN, load_weights
from sinterwatch.training.sinter.workers import thread_pool

MIN_FRAMES = 12
MAX_CLASSES = 50
KNOWN_ROWS = 8


@dataclass(frozen=True)
class Training:
    out: Path
    manifest: SinterManifest
    held_out: Evaluation

    def __str__(self) -> str:
        manifest = self.manifest
        frames = sum(record.frames for record in manifest.classes.values())
        return "\n".join(
            [
                self.held_out.summary(),
                f"Refitted on all {frames} frames: {manifest.cut}, {len(manifest.mask)} of"
                f" {manifest.components} components",
                f"Wrote {manifest.id} to {self.out}. Its report is {self.out / REPORT}",
            ]
        )


# One BLAS thread: the matrices are small, and the model must not depend on the number of cores.
@threadpool_limits.wrap(limits=1)
def train_sinter(
    folder: Path,
    out: Path,
    *,
    preset: str = "default",
    seed: int = 0,
    face: FaceSettings | None = None,
    red_layer: RedLayerSettings | None = None,
    recipe: Path | None = None,
    weights: Path | None = None,
    encoding: str | None = None,
    unit: StatedUnit | None = None,
    warnings: Sequence[str] = (),
) -> Training:
    """Without `face`, the whole picture is the face. `warnings` join those of the report."""
    folder, out, face = Path(folder), Path(out), face or FaceSettings()
    choices, red_layer = load_recipe(preset, recipe), red_layer or RedLayerSettings()
    refuse_existing(out)
    dataset = _without_tiny_classes(read_dataset(folder, face, encoding, red_layer, unit))
    fit, scored = _split(folder, dataset, seed)

    cache = FeatureCache()
    network = choose_network(dataset.take(fit), face, choices, load_weights(weights), cache, seed)
    cut, rows = network.cut, extract(dataset, face, cache, network, choices.drifted_copies)

    say(
        f"Fitting on {len(fit)} frames, to score on {len(scored)}, and on all {len(dataset.labels)}"
    )
    training, held_out, baselines = rows.for_fitting(fit), rows.take(scored), {}
    rule, figures = fit_red_layer_rule(dataset.take(fit), red_layer), dataset.red_layer_figures
    if rule and figures is not None:
        baselines[RULE] = rule.predict(figures[scored])
    with thread_pool() as pool:
        refitted = pool.submit(Head.fit, rows.for_fitting(), cut, choices, seed)
        head = Head.fit(training, cut, choices, seed)
        count = head.selector.support_.sum()
        baselines[LEADING] = without_mask(count, head, training, held_out, choices, seed)
        baselines |= simpler_votes(head, training, held_out)
        evaluation = _evaluate(head, held_out, dataset, baselines, warnings)
        head = refitted.result()

    ensemble = head.vote.ensemble
    head_graph = export_head(head, rows)
    picture = prepare(dataset.examples[0].read(), face, network.spec)
    files = {
        NETWORK: network.graph,
        HEAD: head_graph,
        KNOWN_ANSWERS: _known_answers(picture, rows, head_graph),
        TRAINED_ON: "".join(sorted(f"{example.digest}\n" for example in dataset.examples)).encode(),
    }
    manifest = SinterManifest(
        simulated=dataset.simulated,
        classes=_class_records(dataset, evaluation),
        input_spec=network.spec,
        face=face,
        camera=dataset.camera,
        pretrained=ORIGIN,
        cut=cut,
        components=head.components.axes.shape[1],
        mask=np.flatnonzero(head.selector.support_).tolist(),
        learner_weights=dict(zip(ensemble.estimators_, ensemble.weights_, strict=True)),
        held_out_macro_f1=evaluation.macro_f1.value,
        held_out_accuracy=evaluation.accuracy.value,
        seed=seed,
        recipe=choices.model_dump(),
        red_layer_rule=fit_red_layer_rule(dataset, red_layer),
        warnings=evaluation.warnings,
        layer_limits=learn_layer_limits(dataset, face),
    )
    manifest = sealed(manifest, files)
    Recogniser(manifest, files).replay("the exported model", files[KNOWN_ANSWERS])
    files[REPORT] = training_page(evaluation, manifest, head).html()
    return Training(out, write_bundle(out, manifest, files), evaluation)


def _without_tiny_classes(dataset: Dataset) -> Dataset:
    counts = dataset.frames_of(np.unique(dataset.labels).tolist())
    tiny = [name for name, count in counts.items() if count < MIN_CLASS_FRAMES]
    if not tiny or len(dataset.labels) < MIN_FRAMES:  # the latter is refused in its own words
        return dataset
    notice = (
        f"Left out, since a class needs {MIN_CLASS_FRAMES} frames or more. Label more, or correct"
        f" a mistyped name: {listed([f'{name} ({counts[name]})' for name in tiny])}"
    )
    if len(counts) - len(tiny) < 2:
        raise InputError(f"training needs two classes. {notice}")
    kept = dataset.take(np.flatnonzero(~np.isin(dataset.labels, tiny)))
    return replace(kept, notices=[*dataset.notices, notice])


def _split(folder: Path, dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit on and the rows to hold out, or the reason why these frames will not do."""
    by_unit = {example.unit: example.name for example in reversed(dataset.examples)}
    if len(by_unit) > 1:
        mixed = ", and ".join(f"{name} is in {UNIT_NAMES[unit]}" for unit, name in by_unit.items())
        raise InputError(f"in {folder}, {mixed}: keep the frames of one unit")
    classes = set(dataset.labels)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"training needs 2 to {MAX_CLASSES} classes, and {folder} has frames of {len(classes)}:"
            " make one sub-folder for each class"
        )
    if len(dataset.labels) < MIN_FRAMES:
        raise InputError(
            f"{folder} has only {len(dataset.labels)} usable frames: label at least"
            f" {MIN_FRAMES}, and better 50 of each class"
        )
    split = hold_out(dataset.labels, dataset.groups, seed)
    if split is None:
        raise InputError(
            f"no frame in {folder} can be held out, because each class lies in a single group:"
            " label frames from other times, or give finer groups in index.csv"
        )
    return split


def _evaluate(
    head: Head,
    held_out: Rows,
    everything: Dataset,
    baselines: dict[str, np.ndarray],
    warnings: Sequence[str],
) -> Evaluation:
    classes, scored = np.unique(everything.labels).tolist(), everything.take(held_out.frames)
    thin = thin_classes(scored.frames_of(classes), everything.episodes_of(classes))
    return Evaluation(
        model="Held-out score",
        simulated=everything.simulated,
        dataset=scored,
        classes=classes,
        probabilities=head.probabilities(held_out.features),
        familiar=head.familiarity.novelty(held_out.sketch, held_out.features) <= 1,
        notices=[*thin, *warnings, *everything.unlike(everything.camera), *everything.notices],
        baselines=baselines,
    )


def _class_records(dataset: Dataset, evaluation: Evaluation) -> dict[str, ClassRecord]:
    frames, episodes = (
        dataset.frames_of(evaluation.classes),
        dataset.episodes_of(evaluation.classes),
    )
    return {
        name: ClassRecord(
            frames=frames[name],
            episodes=episodes[name],
            held_out_frames=score.frames,
            held_out_recall=score.recall.value if score.recall else None,
            validated=score.frames >= MIN_SCORED_FRAMES and episodes[name] >= MIN_EPISODES,
        )
        for name, score in evaluation.by_class.items()
    }


def _known_answers(picture: np.ndarray, rows: Rows, head_graph: bytes) -> bytes:
    """`picture` is that of the first row."""
    known = rows.take(np.linspace(0, len(rows.truth) - 1, KNOWN_ROWS, dtype=int))
    inputs = {"sketch": known.sketch, "features": known.features}
    probabilities, _ = open_session(head_graph).run(None, inputs)
    file = io.BytesIO()
    np.savez(file, picture=picture, probabilities=probabilities, allow_pickle=False, **inputs)
    return file.getvalue()
