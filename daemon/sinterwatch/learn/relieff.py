"""ReliefF: a feature weighs more the better it tells a row from its neighbours of other classes."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import validate_data

from sinterwatch.learn.checks import check_counts, encode_classes, encode_groups
from sinterwatch.learn.sampling import capped_sample
from sinterwatch.learn.selector import Selector

# Differences are summed in pieces of this many numbers, which stay in the processor's cache.
PIECE = 100_000


class ReliefF(Selector):
    """Weigh features by equations 7 and 8 of the sinter paper, and keep the weightiest.

    Parameters
    ----------
    n_features_to_select : how many `transform` keeps. None keeps the better half.
    n_neighbors : near hits, and near misses of each other class, for each row.
    max_rows : the work is quadratic in rows, so a larger set is sampled down to this many,
        evenly over classes and groups.
    random_state : seeds that sample.

    Attributes
    ----------
    feature_importances_ : (n_features,) weights, from -1 to 1.
    support_ : (n_features,) true for the features kept.
    """

    def __init__(
        self,
        n_features_to_select: int | None = None,
        *,
        n_neighbors: int = 10,
        max_rows: int = 2000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """With `groups`, a row's neighbours come from other groups wherever there are enough."""
        features, target = validate_data(self, X, y, dtype=np.float64)
        n_kept = self.n_features_to_select
        if n_kept is None:
            n_kept = (self.n_features_in_ + 1) // 2
        check_counts(n_features_to_select=n_kept, n_neighbors=self.n_neighbors)
        classes, codes = encode_classes(target)
        check_counts(len(classes), max_rows=self.max_rows)
        group_codes = encode_groups(groups, len(codes))
        rng = check_random_state(self.random_state)

        rows = capped_sample(codes, group_codes, self.max_rows, rng)
        self.feature_importances_ = relieff_weights(
            features[rows], codes[rows], group_codes[rows], self.n_neighbors
        )
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[np.argsort(-self.feature_importances_, kind="stable")[:n_kept]] = True
        return self


def relieff_weights(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, n_neighbors: int = 10
) -> np.ndarray:
    """Each feature's weight, from every row once. Classes and groups are numbers from 0."""
    spans = np.ptp(X, axis=0)
    scaled = np.ascontiguousarray((X - X.min(axis=0)) / np.where(spans > 0, spans, 1))
    distances = squareform(pdist(scaled, "cityblock"))
    # No true distance exceeds the number of features, so a row's own group comes last.
    distances[groups[:, None] == groups] += X.shape[1] + 1
    np.fill_diagonal(distances, np.inf)

    scaled = scaled.astype(np.float32)
    priors = np.bincount(y) / len(y)
    weights = np.zeros(X.shape[1])
    for label, prior in enumerate(priors):
        members = np.flatnonzero(y == label)
        k = min(n_neighbors, len(members))
        nearest = members[np.argpartition(distances[:, members], k - 1, axis=1)[:, :k]]
        # In a class of k rows or fewer a row is among its own hits, where it adds nothing.
        n_hits = max(min(n_neighbors, len(members) - 1), 1)
        factors = np.where(y == label, -1 / n_hits, prior / (1 - priors[y]) / k)
        weights += _summed_differences(scaled, nearest, factors.astype(np.float32))
    return weights / len(y)


def _summed_differences(X: np.ndarray, nearest: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Σ over rows i and their neighbours j of factors[i] |X[i] - X[j]|."""
    k, n_features = nearest.shape[1], X.shape[1]
    total = np.zeros(n_features)
    for rows in gen_batches(len(X), max(PIECE // (k * n_features), 1)):
        differences = X[nearest[rows]]
        differences -= X[rows, None]
        np.abs(differences, out=differences)
        total += np.repeat(factors[rows], k) @ differences.reshape(-1, n_features)
    return total
