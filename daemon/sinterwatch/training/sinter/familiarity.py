"""How far a frame is from the training frames, and how far is too far."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from sinterwatch.learn.sampling import capped_sample
from sinterwatch.training.sinter.resnext import BANDS
from sinterwatch.training.sinter.splits import Rows, disjoint_folds

AXES = 48
FOLDS = 4
MAX_ROWS = 2000
USUAL_SHARE = 0.98
# The limit lies this far beyond the usual frames, and further when they are too few to show
# all that is usual.
MARGIN, MARGIN_ROWS = 1.1, 25
TINY = 1e-3


@dataclass(frozen=True)
class Distance:
    """A Mahalanobis distance, scaled so that 1 is the limit of the familiar.

    Variation along the axes on which training frames differ counts for little, and variation
    that they never showed counts in full.
    """

    centre: np.ndarray  # (features,)
    axes: np.ndarray  # (features, axes), orthonormal
    discounts: np.ndarray  # (axes,) the share of a step along each that does not count
    limit: float = 1.0

    @classmethod
    def fit(cls, view: np.ndarray, truth: np.ndarray, groups: np.ndarray, seed: int) -> Self:
        """The limit comes from frames that the distance was not fitted on."""
        everything = np.arange(len(view))
        folds = disjoint_folds(truth, groups, FOLDS, seed) or [(everything, everything)]
        distances = [cls._shape(view[fit]).novelty(view[scored]) for fit, scored in folds]
        # Classes weigh alike, or a rare bad state would be written off as the odd 2%.
        weights = 1 / np.bincount(truth)[truth[np.concatenate([scored for _, scored in folds])]]
        usual = np.quantile(
            np.concatenate(distances), USUAL_SHARE, weights=weights, method="inverted_cdf"
        )
        limit = float(usual) * (MARGIN + MARGIN_ROWS / len(view))
        return replace(cls._shape(view), limit=max(limit, TINY))

    @classmethod
    def _shape(cls, view: np.ndarray) -> Self:
        centre = view.mean(axis=0)
        count = max(min(AXES, len(view) // 3), 1)
        _, spreads, axes = randomized_svd(view - centre, count, n_iter=2, random_state=0)
        return cls(centre, axes.T, 1 - spreads[-1] / np.maximum(spreads, TINY))

    def novelty(self, view: np.ndarray) -> np.ndarray:
        offsets = view - self.centre
        counted = offsets - (offsets @ self.axes * self.discounts) @ self.axes.T
        return np.linalg.norm(counted, axis=1) / self.limit


@dataclass(frozen=True)
class Familiarity:
    """Three tests, of which a frame must pass all."""

    texture: Distance  # on pooled features: another scene, or a covered lens
    layout: Distance  # on the sketch: a moved camera, which following the face and pooling hide
    min_detail: float  # a blank frame, which may lie near the mean of varied ones

    @classmethod
    def fit(cls, rows: Rows, seed: int) -> Self:
        sample = capped_sample(rows.truth, rows.groups, MAX_ROWS, np.random.RandomState(seed))
        sketch, features, truth, groups, _ = rows.take(sample)
        return cls(
            Distance.fit(_texture(features), truth, groups, seed),
            Distance.fit(_layout(sketch), truth, groups, seed),
            float(np.quantile(_detail(sketch), 0.005)) / 2,
        )

    def novelty(self, sketch: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The worst of the three. Over 1 is unfamiliar."""
        texture = self.texture.novelty(_texture(features))
        layout = self.layout.novelty(_layout(sketch))
        return np.max([texture, layout, self.min_detail / _detail(sketch)], axis=0)


def _detail(sketch: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(sketch, axis=1), TINY)


def _layout(sketch: np.ndarray) -> np.ndarray:
    """At one length, so that a faint picture that has moved is as far off as a bright one."""
    return sketch / _detail(sketch)[:, None]


def _texture(features: np.ndarray) -> np.ndarray:
    return np.sqrt(features.reshape(len(features), -1, BANDS).mean(axis=2))
