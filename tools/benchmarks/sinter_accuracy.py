"""The default sinter model: on later, drifted frames, and in grouped folds beside simpler ones."""

import functools
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings
from sinterwatch.training.sinter.backbone import choose_network
from sinterwatch.training.sinter.baselines import LEADING, fit_red_layer_rule, without_mask
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import Dataset, read_dataset
from sinterwatch.training.sinter.evaluate import evaluate_sinter
from sinterwatch.training.sinter.evaluation import RULE
from sinterwatch.training.sinter.features import Network, extract
from sinterwatch.training.sinter.head import Head, Selection
from sinterwatch.training.sinter.recipe import Recipe, load_recipe
from sinterwatch.training.sinter.scores import calibration_error, macro_f1
from sinterwatch.training.sinter.splits import disjoint_folds
from sinterwatch.training.sinter.train import train_sinter
from sinterwatch.training.sinter.weights import load_weights
from tests.support.drifted_tail import TAIL, drifted_stills, stills, strict_macro_f1
from tools.benchmarks._common import show
from tools.benchmarks._sinter import FOLDS, image_sets

SEEDS = {"simulated": (0,), "motor": (0,), "mould": (0, 1, 2)}  # mould varies most with the split
MIN_F1 = {"mould": 0.63}
SITES = range(11, 21)  # 1 to 5 are for trying changes to the recipe
MIN_DRIFTED_F1 = 0.94

_weights = functools.cache(load_weights)


@dataclass(frozen=True)
class Scores:
    macro_f1: float
    calibration_error: float


@threadpool_limits.wrap(limits=1)
def run(quick: bool) -> None:
    if TAIL.exists():
        show_drifted(SITES[: 1 if quick else None])
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder, face in image_sets(Path(scratch), quick):
            dataset = read_dataset(folder, face)
            ours = show_default(name, dataset, face, SEEDS[name])
            paper = cross_validate_paper(dataset, face, SEEDS[name][0])
            what = f"{name}: macro-F1 against the paper preset, in the same folds"
            figure = f"{ours.macro_f1:.3f} against {paper.macro_f1:.3f}"
            show(what, figure, "no worse", ours.macro_f1 >= paper.macro_f1)


def show_drifted(sites: range) -> None:
    """Trained on 150 faces of one day, and scored on 100 of another. Unfamiliar counts as wrong."""
    figures = []
    for site in sites:
        with tempfile.TemporaryDirectory() as temporary:
            scratch = Path(temporary)
            faces, face = stills(scratch / "first", site, "--pallets 150")
            bundle = train_sinter(faces, scratch / "bundle", face=face).out
            later = evaluate_sinter(bundle, drifted_stills(scratch / "later", site, pallets=100))
        figures.append(
            [strict_macro_f1(later), later.baseline_macro_f1[RULE], later.unfamiliar_share]
        )
    ours, rule, unfamiliar = np.transpose(figures)
    what = f"tail.py after drift: macro-F1 of {len(sites)} sites (the worst {ours.min():.3f})"
    show(what, f"{ours.mean():.3f}", f"at least {MIN_DRIFTED_F1}", ours.mean() >= MIN_DRIFTED_F1)
    show(f"  {RULE}", f"{rule.mean():.3f}")
    show("  found unfamiliar", f"{unfamiliar.mean():.1%}")


def show_default(name: str, dataset: Dataset, face: FaceSettings, seeds: tuple[int, ...]) -> Scores:
    """Returns the first seed's scores."""
    ours, baselines = zip(*(cross_validate_default(dataset, face, s) for s in seeds), strict=True)
    mean = np.mean([each.macro_f1 for each in ours])
    by_seed = ", ".join(f"{each.macro_f1:.3f}" for each in ours)
    target = (f"at least {MIN_F1[name]}", mean >= MIN_F1[name]) if name in MIN_F1 else ()
    show(f"{name}: mean macro-F1 of the seeds ({by_seed})", f"{mean:.3f}", *target)
    for baseline in baselines[0]:
        show(f"  {baseline}", f"{np.mean([each[baseline] for each in baselines]):.3f}")
    show("  calibration error", f"{np.mean([each.calibration_error for each in ours]):.3f}")
    return ours[0]


def cross_validate_default(
    dataset: Dataset, face: FaceSettings, seed: int
) -> tuple[Scores, dict[str, float]]:
    """Its scores, and each baseline's macro-F1. Every choice is made again inside each fold."""
    recipe, ours, others = load_recipe(), [], defaultdict(list)
    for fit, scored in disjoint_folds(dataset.labels, dataset.groups, FOLDS, seed):
        network = _network(dataset.take(fit), face, recipe, seed)
        rows = extract(dataset, face, FeatureCache(), network, recipe.drifted_copies)
        training, held_out = rows.for_fitting(fit), rows.take(scored)
        selection = Selection.fit(training, network.cut, recipe, seed)
        head = Head.from_selection(selection, training, recipe, seed)
        count = head.selector.support_.sum()
        assert 3 * count <= len(head.selector.support_)
        ours.append((held_out.truth, head.probabilities(held_out.features)))
        others[LEADING].extend(without_mask(count, selection, training, held_out, recipe, seed))
        if rule := fit_red_layer_rule(dataset.take(fit), RedLayerSettings()):
            others[RULE].extend(rule.predict(dataset.red_layer_figures[scored]))
    truth = np.concatenate([truth for truth, _ in ours])
    return _pooled(ours), {name: macro_f1(truth, np.array(each)) for name, each in others.items()}


def cross_validate_paper(dataset: Dataset, face: FaceSettings, seed: int) -> Scores:
    """One float32 network serves all the folds. Its span comes from the first training part."""
    recipe = load_recipe("paper").model_copy(update={"try_int8": False})
    folds = disjoint_folds(dataset.labels, dataset.groups, FOLDS, seed)
    network = _network(dataset.take(folds[0][0]), face, recipe, seed)
    cut, rows = network.cut, extract(dataset, face, FeatureCache(), network)

    def answer(fit: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with threadpool_limits(1):
            head = Head.fit(rows.for_fitting(fit), cut, recipe, seed)
        return rows.truth[scored], head.probabilities(rows.features[scored])

    # Ten rounds of the paper's search take up to a minute a fold.
    return _pooled(Parallel(n_jobs=-1)(delayed(answer)(*fold) for fold in folds))


def _network(training: Dataset, face: FaceSettings, recipe: Recipe, seed: int) -> Network:
    return choose_network(training, face, recipe, _weights(), FeatureCache(), seed)


def _pooled(folds: list[tuple[np.ndarray, np.ndarray]]) -> Scores:
    truth, probabilities = map(np.concatenate, zip(*folds, strict=True))
    predicted = probabilities.argmax(axis=1)
    right = predicted == truth
    error = calibration_error(right, probabilities.max(axis=1))
    return Scores(macro_f1(truth, predicted), error)
