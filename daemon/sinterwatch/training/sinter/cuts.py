"""Choosing where to cut the ResNeXt: the cheapest place that is not measurably worse."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sinterwatch.sinter.manifest import Cut
from sinterwatch.training.intervals import Z_95, bootstrap
from sinterwatch.training.sinter.components import Components
from sinterwatch.training.sinter.recipe import Recipe
from sinterwatch.training.sinter.scores import macro_f1
from sinterwatch.training.sinter.splits import sealed_folds

MACS_A_PIXEL = {1: 15_100, 2: 36_400, 3: 66_600, 4: 84_300}
SHORTEST_SIDE = 32
FOLDS = 5
PROBE_COMPONENTS = 64
PROBE_SHRINKAGE = 0.1


@dataclass(frozen=True)
class Trial:
    cut: Cut
    macro_f1: float
    standard_error: float  # of its difference from the best

    @property
    def gmacs(self) -> float:
        return gmacs(self.cut)


def gmacs(cut: Cut) -> float:
    """Billions of multiply-adds a frame: a cost that is the same on any machine, busy or not."""
    return math.prod(cut.size) * MACS_A_PIXEL[cut.stage] / 1e9


def candidate_cuts(recipe: Recipe, aspect: float) -> list[Cut]:
    """Cheapest first."""
    sizes = [_size(pixels, 1 if recipe.square else aspect) for pixels in recipe.pixels]
    cuts = {
        Cut(stage=stage, size=size, pooling=pooling)
        for stage, size, pooling in product(recipe.stages, sizes, recipe.pooling)
    }
    ordered = sorted(cuts, key=lambda cut: (gmacs(cut), str(cut)))
    budget = max(recipe.max_gmacs, gmacs(ordered[0]))
    return [cut for cut in ordered if gmacs(cut) <= budget]


def try_cuts(
    features: Mapping[Cut, np.ndarray],
    truth: np.ndarray,
    groups: np.ndarray,
    recipe: Recipe,
    seed: int,
) -> list[Trial]:
    """Cross-validate a linear probe on each cut. The ensemble itself would take minutes."""
    folds = sealed_folds(truth, groups, FOLDS, seed)
    if not folds:
        return []
    rows = np.concatenate([scored for _, scored in folds])
    classes = truth.max() + 1
    probe = LinearDiscriminantAnalysis("lsqr", PROBE_SHRINKAGE, np.full(classes, 1 / classes))
    predicted = {}
    for cut, matrix in features.items():
        # PCA sees no label, so one fit serves all the folds.
        components = Components.fit(matrix, cut.pooling, recipe.square_root, PROBE_COMPONENTS)
        scores = components.scores(matrix)
        predicted[cut] = np.concatenate(
            [probe.fit(scores[fit], truth[fit]).predict(scores[scored]) for fit, scored in folds]
        )

    truth = truth[rows]
    best = max(predicted.values(), key=lambda each: macro_f1(truth, each))

    def trial(cut: Cut, its: np.ndarray) -> Trial:
        def gap(drawn: np.ndarray) -> float:
            return macro_f1(truth[drawn], best[drawn]) - macro_f1(truth[drawn], its[drawn])

        spread = bootstrap(gap, groups[rows], rounds=200, seed=seed)
        error = (spread.high - spread.low) / (2 * Z_95) if spread else 0
        return Trial(cut, macro_f1(truth, its), error)

    return [trial(cut, its) for cut, its in predicted.items()]


def choose(trials: Sequence[Trial]) -> Cut:
    """The cheapest within one standard error of the best."""
    best = max(trial.macro_f1 for trial in trials)
    good = [trial for trial in trials if best - trial.macro_f1 <= trial.standard_error]
    return min(good, key=lambda t: (gmacs(t.cut), t.cut.precision != "int8", -t.macro_f1)).cut


def _size(pixels: int, aspect: float) -> tuple[int, int]:
    """In steps of 8, so that a small change of aspect leaves cached features in use."""

    def side(length: float) -> int:
        return max(SHORTEST_SIDE, 8 * round(length / 8))

    short = side(math.sqrt(pixels / max(aspect, 1 / aspect)))
    long = side(min(short * max(aspect, 1 / aspect), 1.25 * pixels / short))
    return (long, short) if aspect >= 1 else (short, long)
