"""The feature extractor for a set of frames: its temperature span, its cut and its precision."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sinterwatch.errors import InputError
from sinterwatch.sinter.preprocess import InputSpec, network_inputs
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.components import Components
from sinterwatch.training.sinter.cuts import choose_cut
from sinterwatch.training.sinter.dataset import Dataset, Example
from sinterwatch.training.sinter.features import Network, extract
from sinterwatch.training.sinter.quantise import GROUP_WIDTH, quantise
from sinterwatch.training.sinter.recipe import Recipe
from sinterwatch.training.sinter.resnext import build_network, feature_blocks
from sinterwatch.training.sinter.scores import macro_f1_gain
from sinterwatch.training.sinter.splits import disjoint_folds, stable_sample, tuning_groups
from sinterwatch.training.sinter.weights import Weights

CALIBRATION_FRAMES = 24
PROBE_FRAMES, PROBE_FOLDS, PROBE_COMPONENTS, PROBE_SHRINKAGE = 600, 5, 64, 0.1


def choose_network(
    training: Dataset,
    face: FaceSettings,
    recipe: Recipe,
    weights: Weights,
    cache: FeatureCache,
    seed: int,
) -> Network:
    unit, aspect = training.examples[0].unit, np.median([e.aspect for e in training.examples])
    cut = choose_cut(recipe, float(aspect), unit, aimed=face.corners is not None)
    spec = InputSpec(unit=unit, size=cut.size, span=_span(training.examples), follow_face=True)
    network = Network(build_network(weights, spec, cut), spec, cut)
    if not recipe.try_int8:
        return network

    examples = _sample(training, CALIBRATION_FRAMES).examples
    inputs = (network_inputs(example.read(), face, spec) for example in examples)
    model = quantise(build_network(weights, spec, cut, GROUP_WIDTH), inputs)
    int8 = Network(model, spec, cut.model_copy(update={"precision": "int8"}))
    sample = _sample(training, PROBE_FRAMES)
    return int8 if _is_as_accurate(int8, network, sample, face, recipe, cache, seed) else network


def _is_as_accurate(
    int8: Network,
    float32: Network,
    sample: Dataset,
    face: FaceSettings,
    recipe: Recipe,
    cache: FeatureCache,
    seed: int,
) -> bool:
    """Cross-validate a linear probe on both. The loss may be one standard error at most."""
    classes, truth = np.unique(sample.labels, return_inverse=True)
    groups = tuning_groups(truth, sample.groups)
    folds = disjoint_folds(truth, groups, PROBE_FOLDS, seed)
    if not folds:
        return False
    priors = np.full(len(classes), 1 / len(classes))
    probe = LinearDiscriminantAnalysis("lsqr", PROBE_SHRINKAGE, priors)
    recipe = recipe.model_copy(update={"components": PROBE_COMPONENTS})

    def predict(network: Network) -> np.ndarray:
        features = extract(sample, face, cache, network).features
        # PCA sees no label, so one fit serves all the folds.
        scores = Components.fit(features, feature_blocks(network.cut), recipe).scores(features)
        return np.concatenate(
            [probe.fit(scores[fit], truth[fit]).predict(scores[scored]) for fit, scored in folds]
        )

    rows = np.concatenate([scored for _, scored in folds])
    gain = macro_f1_gain(truth[rows], predict(int8), predict(float32), groups[rows])
    return -gain.value <= (gain.high - gain.low) / 4


def _sample(dataset: Dataset, size: int) -> Dataset:
    digests = np.array([example.digest for example in dataset.examples])
    return dataset.take(stable_sample(dataset.labels, digests, size))


def _span(examples: Sequence[Example]) -> tuple[float, float]:
    """Round numbers about the frames' range, so that a few new frames seldom move it."""
    if examples[0].unit == "colour":
        return 0, 255
    low = float(np.quantile([example.lowest for example in examples], 0.05))
    high = float(np.quantile([example.highest for example in examples], 0.95))
    if not high > low:
        raise InputError(
            f"nearly every face has the single value {low:g}: check the face's corners"
        )
    step = 25 * 2.0 ** math.floor(math.log2((high - low) / 100))
    return step * math.floor(low / step), step * math.ceil(high / step)
