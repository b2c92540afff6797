"""Splits that keep each group on one side and every class in training."""

from typing import NamedTuple

import numpy as np

from sinterwatch.learn.sampling import Fold, grouped_folds

HELD_OUT_PARTS = 4


class Rows(NamedTuple):
    """Frames as the network describes them. Classes and groups are numbers from 0."""

    sketch: np.ndarray
    features: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    frames: np.ndarray  # which frame a row shows. Drifted copies come after all the originals

    def take(self, rows: np.ndarray) -> Rows:
        return Rows(*(column[rows] for column in self))

    @property
    def originals(self) -> np.ndarray:
        return np.unique(self.frames, return_index=True)[1]

    @property
    def class_shares(self) -> np.ndarray:
        """Among the frames: copies do not count."""
        return np.bincount(self.truth[self.originals]) / len(self.originals)

    def for_fitting(self, frames: np.ndarray | None = None) -> Rows:
        """These frames, or all, with their copies, and in groups that tuning can score."""
        rows = self if frames is None else self.take(np.isin(self.frames, frames))
        groups = tuning_groups(rows.truth[rows.originals], rows.groups[rows.originals])
        return rows._replace(groups=groups[codes(rows.frames)])


def codes(values: np.ndarray) -> np.ndarray:
    """Numbers from 0, in sorted order."""
    return np.unique(values, return_inverse=True)[1]


def disjoint_folds(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Up to `count` pairs of rows to fit on and rows to score, which never share a group.

    A group that training needs in order to see every class is not scored.
    """
    folds = []
    for fit, scored in grouped_folds(
        codes(labels), codes(groups), count, np.random.RandomState(seed)
    ):
        kept = np.isin(groups, groups[fit])
        if not kept[scored].all():
            folds.append((np.flatnonzero(kept), np.flatnonzero(~kept)))
    return folds


def hold_out(labels: np.ndarray, groups: np.ndarray, seed: int) -> Fold | None:
    """About a quarter of the rows, with as many classes as possible; None if none can be spared."""

    def merit(fold: Fold) -> tuple[int, float]:
        scored = labels[fold[1]]
        return len(set(scored)), -abs(len(scored) / len(labels) - 1 / HELD_OUT_PARTS)

    return max(disjoint_folds(labels, groups, HELD_OUT_PARTS, seed), key=merit, default=None)


def tuning_groups(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The groups, but a class that has only one is cut in halves, so that tuning can score it.

    No held-out score comes from these.
    """
    halved = codes(groups)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if len(set(groups[rows])) == 1:
            halved[rows[len(rows) // 2 :]] = halved.max() + 1
    return codes(halved)


def stable_sample(labels: np.ndarray, digests: np.ndarray, size: int) -> np.ndarray:
    """At most `size` rows, with rare classes whole.

    Taking the lowest digests keeps the sample, and so the cache, much the same as frames are added.
    """
    rank = np.empty(len(labels), int)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        rank[rows[np.argsort(digests[rows])]] = np.arange(len(rows))
    return np.sort(np.argsort(rank, kind="stable")[:size])
