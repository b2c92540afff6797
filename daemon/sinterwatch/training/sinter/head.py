"""Everything after the network: PCA, the BSTA mask, GDM-EL and its calibration."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from sinterwatch.learn import BSTASelector, GDMEnsemble
from sinterwatch.learn.fitness import RidgeFitness
from sinterwatch.learn.sampling import capped_sample
from sinterwatch.sinter.manifest import Cut
from sinterwatch.training.sinter.components import Components
from sinterwatch.training.sinter.familiarity import Familiarity
from sinterwatch.training.sinter.recipe import Recipe
from sinterwatch.training.sinter.resnext import feature_blocks
from sinterwatch.training.sinter.splits import Rows

# The SVM and k-NN keep their rows, so this bounds the time a frame as well as the time to train.
MAX_ROWS = 4000
FLOOR = 1e-3  # keeps the logarithm of a unanimous vote finite
SHARPNESS_BOUNDS = (0.25, 4.0)
# Balanced learners take every class to be equally common, which raises many false alarms, while
# the true shares bury the rare states. A quarter of the way, on a log scale, suits macro-F1.
PRIOR_EXPONENT = 0.25
# Among hundreds of small components, some fit the labels by chance, and the vote then grows too
# sure of itself. So the mask must have a good reason to give up a leading one.
RIDGE_FITNESS = partial(RidgeFitness, variance_reward=4)


@dataclass(frozen=True)
class CalibratedVote:
    """GDM-EL, with its vote sharpened or softened until its confidence can be taken as stated."""

    ensemble: GDMEnsemble
    log_prior: np.ndarray  # (classes,)
    sharpness: float
    scores: np.ndarray  # the rows that the learners were fitted on
    truth: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, rows: Rows, recipe: Recipe, seed: int) -> Self:
        truth, groups, shares = rows.truth, rows.groups, rows.class_shares
        kept = capped_sample(truth, groups, MAX_ROWS, np.random.RandomState(seed))
        # Thinning and copying favour rare classes. These weights give each class its share back.
        restoring = shares * len(kept) / np.bincount(truth[kept])
        unbalanced = dict(enumerate(restoring)) if not np.allclose(restoring, 1) else None
        ensemble = GDMEnsemble(
            recipe.weighting,
            class_weight="balanced" if recipe.balance else unbalanced,
            n_trees=recipe.trees,
            random_state=seed,
        ).fit(scores[kept], truth[kept], groups[kept])

        log_prior = np.log(shares) * PRIOR_EXPONENT * recipe.balance
        votes = np.tensordot(ensemble.weights_, ensemble.validation_proba_, axes=1)
        validated = truth[kept][ensemble.validation_rows_]
        logits = np.log(votes + FLOOR) + log_prior
        sharpness = _sharpness(logits, validated, restoring[validated])
        return cls(ensemble, log_prior, sharpness, scores[kept], truth[kept])

    def calibrated(self, votes: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * (np.log(votes + FLOOR) + self.log_prior), axis=-1)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self.calibrated(self.ensemble.predict_proba(scores))


@dataclass(frozen=True)
class Selection:
    """The principal components of the training rows, and the mask over them."""

    components: Components
    selector: BSTASelector
    scores: np.ndarray  # (rows, components)

    @classmethod
    def fit(cls, rows: Rows, cut: Cut, recipe: Recipe, seed: int) -> Self:
        components = Components.fit(rows.features, feature_blocks(cut), recipe)
        scores = components.scores(rows.features)
        selector = BSTASelector(
            RIDGE_FITNESS if recipe.fitness == "ridge" else recipe.fitness,
            max_fraction=recipe.max_fraction,
            n_rounds=recipe.rounds,
            random_state=seed,
        ).fit(scores, rows.truth, rows.groups)
        return cls(components, selector, scores)


@dataclass(frozen=True)
class Head:
    components: Components
    selector: BSTASelector
    vote: CalibratedVote
    familiarity: Familiarity

    @classmethod
    def fit(cls, rows: Rows, cut: Cut, recipe: Recipe, seed: int) -> Self:
        return cls.from_selection(Selection.fit(rows, cut, recipe, seed), rows, recipe, seed)

    @classmethod
    def from_selection(cls, selection: Selection, rows: Rows, recipe: Recipe, seed: int) -> Self:
        masked = selection.scores[:, selection.selector.support_]
        vote = CalibratedVote.fit(masked, rows, recipe, seed)
        return cls(selection.components, selection.selector, vote, Familiarity.fit(rows, seed))

    def masked_scores(self, features: np.ndarray) -> np.ndarray:
        return self.components.scores(features)[:, self.selector.support_]

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.vote.probabilities(self.masked_scores(features))


def _sharpness(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    # One imagined mistake keeps a few flawless validation rows from promising certainty.
    doubt = 1 / (len(truth) + 2)
    classes = logits.shape[1]
    targets = np.eye(classes)[truth] * (1 - doubt) + doubt / classes

    def log_loss(sharpness: float) -> float:
        return -float(weights @ (targets * log_softmax(sharpness * logits, axis=1)).sum(axis=1))

    return float(minimize_scalar(log_loss, bounds=SHARPNESS_BOUNDS).x)
