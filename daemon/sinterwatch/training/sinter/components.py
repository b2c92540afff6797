"""From the network's pooled features to principal components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from sinterwatch.training.sinter.recipe import Recipe

MAX_ROWS = 2000  # more move the axes too little to matter
# Added to each feature's deviation, as a share of its block's median. Without it, a channel that
# is nearly silent in training would be amplified without bound.
DEVIATION_FLOOR = 0.5


@dataclass(frozen=True)
class Components:
    """Scores share one scale. Whitening them would give noise the weight of the signal."""

    square_root: bool
    centre: np.ndarray  # (features,)
    axes: np.ndarray  # (features, components), with each feature's scale folded in

    @classmethod
    def fit(cls, features: np.ndarray, blocks: Sequence[int], recipe: Recipe) -> Self:
        """`blocks` are the widths of the features' parts: one for each stage and pooling."""
        rows = features[:: -(-len(features) // MAX_ROWS)]
        rows = np.sqrt(rows) if recipe.square_root else rows
        centre, scales = rows.mean(axis=0), np.ones(rows.shape[1], np.float32)
        if recipe.standardise:
            deviations = np.split(rows.std(axis=0), np.cumsum(blocks)[:-1])
            scales = np.concatenate([_block_scales(each) for each in deviations])
        count = min(recipe.components, len(rows) - 1, rows.shape[1])
        axes, variance = _principal_axes((rows - centre) * scales, count)
        return cls(recipe.square_root, centre, scales[:, None] * axes / variance**0.5)

    def scores(self, features: np.ndarray) -> np.ndarray:
        parts = np.split(features, range(MAX_ROWS, len(features), MAX_ROWS))  # to bound memory
        roots = map(np.sqrt, parts) if self.square_root else parts
        return np.concatenate([(rows - self.centre) @ self.axes for rows in roots])


def _principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """The leading axes (features, count), and the total variance along them.

    With far more features than rows, the rows' Gram matrix is exact and faster than a
    randomized SVD.
    """
    values, vectors = eigh(centred @ centred.T, driver="evd", overwrite_a=True)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    # The floor shrinks an axis that holds only rounding errors.
    values = np.maximum(values, max(values[0] * 1e-6, 1e-12))
    axes = centred.T @ (vectors / np.sqrt(values))
    signs = np.sign(axes[abs(axes).argmax(axis=0), np.arange(count)])
    return axes * signs, float(values.sum()) / (len(centred) - 1)


def _block_scales(deviations: np.ndarray) -> np.ndarray:
    """Features weigh nearly alike within a block, and every block has a total variance of 1."""
    scales = 1 / (deviations + DEVIATION_FLOOR * np.median(deviations) + 1e-4)
    return scales / max(np.linalg.norm(deviations * scales), 1)
