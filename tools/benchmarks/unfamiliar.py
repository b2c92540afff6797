"""How many spoiled frames the default sinter model calls unfamiliar, and how many ordinary ones."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.backbone import choose_network
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import read_dataset
from sinterwatch.training.sinter.familiarity import Familiarity
from sinterwatch.training.sinter.features import extract
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.resnext import SKETCH_WIDTH
from sinterwatch.training.sinter.splits import disjoint_folds
from sinterwatch.training.sinter.weights import load_weights
from tests.support import spoiled_frames
from tools.benchmarks._common import show
from tools.benchmarks._sinter import FOLDS, image_sets

SPOILED_A_FOLD = 25


@threadpool_limits.wrap(limits=1)
def run(quick: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sets = list(image_sets(Path(scratch), quick))
        for name, folder, face in sets:
            scenes = [
                path for _, other, _ in sets if other != folder for path in find_frames(other)
            ]
            shares = _unfamiliar_shares(folder, face, scenes)
            ordinary, spoiled = shares.pop("ordinary"), np.mean(list(shares.values()))
            show(f"{name}: ordinary frames", f"{ordinary:.1%}", "at most 2%", ordinary <= 0.02)
            show(f"{name}: spoiled frames", f"{spoiled:.1%}", "at least 95%", spoiled >= 0.95)
            for kind, share in shares.items():
                show(f"  {kind}", f"{share:.0%}")


def _unfamiliar_shares(folder: Path, face: FaceSettings, scenes: list[Path]) -> dict[str, float]:
    """Of held-out frames in grouped folds, as they are and spoiled in each way."""
    dataset, cache, rng = read_dataset(folder, face), FeatureCache(), np.random.default_rng(1)
    recipe, weights = load_recipe(), load_weights()
    spoilers = {
        "blank": spoiled_frames.blank,
        "lens covered": spoiled_frames.covered,
        "camera moved": spoiled_frames.moved,
    }
    if scenes:
        spoilers["another scene"] = partial(_another_scene, scenes)

    flags = defaultdict(list)
    for fit, scored in disjoint_folds(dataset.labels, dataset.groups, FOLDS, seed=0):
        network = choose_network(dataset.take(fit), face, recipe, weights, cache, seed=0)
        rows = extract(dataset, face, cache, network, recipe.drifted_copies)
        novelty = Familiarity.fit(rows.for_fitting(fit), seed=0).novelty
        flags["ordinary"].extend(novelty(rows.sketch[scored], rows.features[scored]) > 1)
        for row in rng.permutation(scored)[:SPOILED_A_FOLD]:
            frame = read_frame(dataset.examples[row].path)
            for kind, spoil in spoilers.items():
                sketch, features = np.split(network.run(spoil(frame, rng), face), [SKETCH_WIDTH])
                flags[kind].extend(novelty(sketch[None], features[None]) > 1)
    return {kind: float(np.mean(each)) for kind, each in flags.items()}


def _another_scene(scenes: list[Path], frame: Frame, rng: np.random.Generator) -> Frame:
    return spoiled_frames.another_scene(frame, read_frame(scenes[rng.integers(len(scenes))]))
