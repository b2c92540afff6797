"""Fitting a sinter bundle: score a model on held-out frames, then refit it on all of them."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.bundle.manifest import REPORT
from sinterwatch.bundle.runtime import open_session
from sinterwatch.bundle.store import sealed, write_bundle
from sinterwatch.errors import InputError
from sinterwatch.progress import say
from sinterwatch.sinter.manifest import (
    HEAD,
    KNOWN_ANSWERS,
    NETWORK,
    TRAINED_ON,
    ClassRecord,
    SinterManifest,
)
from sinterwatch.sinter.preprocess import prepare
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
from sinterwatch.training.sinter.dataset import Dataset
from sinterwatch.training.sinter.evaluation import RULE, Evaluation
from sinterwatch.training.sinter.export import export_head
from sinterwatch.training.sinter.features import extract
from sinterwatch.training.sinter.head import Head, Selection
from sinterwatch.training.sinter.layer_limits import learn_layer_limits
from sinterwatch.training.sinter.notices import (
    MIN_EPISODES,
    MIN_SCORED_FRAMES,
    thin_classes,
)
from sinterwatch.training.sinter.recipe import Recipe
from sinterwatch.training.sinter.report import training_page
from sinterwatch.training.sinter.splits import Rows, hold_out
from sinterwatch.training.sinter.weights import ORIGIN, Weights
from sinterwatch.training.sinter.workers import fitting_pool

KNOWN_ROWS = 8


# One BLAS thread: the matrices are small, and the model must not depend on the number of cores.
@threadpool_limits.wrap(limits=1)
def fit_bundle(
    dataset: Dataset,
    out: Path,
    *,
    face: FaceSettings,
    red_layer: RedLayerSettings,
    recipe: Recipe,
    weights: Weights,
    cache: FeatureCache,
    seed: int,
    warnings: Sequence[str],
) -> tuple[SinterManifest, Evaluation]:
    """Write the bundle. Return its manifest, and its method's scores on the held-out frames."""
    fit, scored = _split(dataset, seed)
    network = choose_network(dataset.take(fit), face, recipe, weights, cache, seed)
    cut, rows = network.cut, extract(dataset, face, cache, network, recipe.drifted_copies)

    say(f"Fitting on {len(fit)} frames to score on {len(scored)}, and on all {len(dataset.labels)}")
    training, held_out, baselines = rows.for_fitting(fit), rows.take(scored), {}
    rule, figures = fit_red_layer_rule(dataset.take(fit), red_layer), dataset.red_layer_figures
    if rule and figures is not None:
        baselines[RULE] = rule.predict(figures[scored])
    with fitting_pool() as pool:
        refitted = pool.submit(Head.fit, rows.for_fitting(), cut, recipe, seed)
        selection = Selection.fit(training, cut, recipe, seed)
        count = selection.selector.support_.sum()
        leading = pool.submit(without_mask, count, selection, training, held_out, recipe, seed)
        head = Head.from_selection(selection, training, recipe, seed)
        layer_limits = learn_layer_limits(dataset, face)
        baselines |= {LEADING: leading.result()} | simpler_votes(head, training, held_out)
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
        recipe=recipe.model_dump(),
        red_layer_rule=fit_red_layer_rule(dataset, red_layer),
        warnings=evaluation.warnings,
        layer_limits=layer_limits,
    )
    manifest = sealed(manifest, files)
    Recogniser(manifest, files).replay("the exported model", files[KNOWN_ANSWERS])
    files[REPORT] = training_page(evaluation, manifest, head).html()
    return write_bundle(out, manifest, files), evaluation


def _split(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit on, and the rows to hold out."""
    split = hold_out(dataset.labels, dataset.groups, seed)
    if split is None:
        raise InputError(
            "no frame can be held out, because each class is in a single group:"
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
