"""Kernels of the form exp(-gamma distance), and their exact or low-rank eigendecomposition."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist, pdist, squareform

from sinterwatch.learn.checks import check_counts

KERNELS = ("rbf", "laplacian")
# The exact decomposition is cubic in rows: beyond this many, "auto" takes landmarks.
MAX_EXACT_ROWS = 2000


def distances(kernel: str, X: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(len(X), len(basis)): squared Euclidean for "rbf", Manhattan for "laplacian"."""
    if kernel == "laplacian":
        return squareform(pdist(X, "cityblock")) if X is basis else cdist(X, basis, "cityblock")
    # Centring keeps a large common offset from cancelling the digits that matter.
    centre = basis.mean(axis=0)
    X, basis = X - centre, basis - centre
    squared = X @ (-2 * basis.T)
    squared += np.square(X).sum(axis=1)[:, None]
    squared += np.square(basis).sum(axis=1)
    return np.maximum(squared, 0, out=squared)


def similarities(distance: np.ndarray, gamma: float) -> np.ndarray:
    # The floor keeps products clear of subnormal numbers, which are many times slower.
    exponent = np.maximum(distance * -float(gamma), -40)
    return np.exp(exponent, out=exponent)


def mean_distance(kernel: str, X: np.ndarray) -> float:
    """The mean over all pairs of rows, without forming the pairs. 1 if all rows are alike."""
    n = len(X)
    if not np.ptp(X, axis=0).any():
        return 1.0
    if kernel == "rbf":
        return float(2 * X.var(axis=0).sum())
    return float(2 * (2 * np.arange(n) - n + 1) @ np.sort(X, axis=0).sum(axis=1) / n**2)


def choose_basis(
    X: np.ndarray, n_landmarks: int | str | None, if_auto: int, rng: np.random.RandomState
) -> np.ndarray:
    """X itself for the exact kernel, or else a random sample of its rows."""
    if n_landmarks is None or (n_landmarks == "auto" and len(X) <= MAX_EXACT_ROWS):
        return X
    count = if_auto if n_landmarks == "auto" else n_landmarks
    check_counts(n_landmarks=count)
    if int(count) >= len(X):
        return X
    return X[np.sort(rng.choice(len(X), int(count), replace=False))]


@dataclass(frozen=True)
class Spectrum:
    """The training rows' kernel matrix as `vectors @ diag(values) @ vectors.T`."""

    vectors: np.ndarray  # (n_rows, rank), orthonormal
    values: np.ndarray  # (rank,), positive
    to_basis: np.ndarray  # (n_basis, rank): from coefficients on `vectors` to ones on the basis


def decompose(rows_by_basis: np.ndarray, basis_by_basis: np.ndarray) -> Spectrum:
    """Exact if the basis is all the rows. Otherwise Nyström's approximation, linear in rows."""
    values, vectors = _positive_part(basis_by_basis)
    if len(rows_by_basis) == len(basis_by_basis):
        return Spectrum(vectors, values, vectors)
    whiten = vectors / np.sqrt(values)
    features = rows_by_basis @ whiten
    values, rotation = _positive_part(features.T @ features)
    roots = np.sqrt(values)
    return Spectrum(features @ (rotation / roots), values, whiten @ (rotation * roots))


def _positive_part(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors, without those lost in rounding (duplicate rows give such)."""
    values, vectors = eigh(matrix, driver="evd", check_finite=False)
    floor = values[-1] * max(np.finfo(matrix.dtype).eps, 1e-12)
    first = np.searchsorted(values, floor)
    return values[first:], vectors[:, first:]
