"""Two solvers of SVM-RL's problem. With signs Y in {-1, +1} and A of shape (n_rows, n_labels):

minimise  1/2 Σ L(Y ∘ KA) + λ1/2 tr(AᵀKA) + λ2 ‖A‖*

L is the hinge loss, smoothed over a margin of 1 ± DELTA, and ‖A‖* sums A's singular values.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import eigsh

from sinterwatch.learn.kernels import Spectrum

DELTA = 0.5
OVER_RELAXATION = 1.6


@dataclass(frozen=True)
class Solution:
    coefficients: np.ndarray
    n_iterations: int
    converged: bool


def objective(
    A: np.ndarray, KA: np.ndarray, signs: np.ndarray, lambda1: float, lambda2: float
) -> float:
    shortfall = 1 + DELTA - signs * KA
    slope = np.clip(shortfall / (2 * DELTA), 0, 1)
    loss = slope * (shortfall - DELTA * slope)
    trace_norm = np.linalg.svd(A, compute_uv=False).sum()
    return float(loss.sum() / 2 + lambda1 / 2 * np.vdot(A, KA) + lambda2 * trace_norm)


def shrink_singular_values(wide: np.ndarray, by: np.ndarray | float) -> np.ndarray:
    """The trace norm's proximal step, on one matrix or a stack, each with few rows.

    The small Gram matrix gives the singular values at a fraction of an SVD's cost.
    """
    precise = wide.astype(np.float64, copy=False)
    squares, vectors = np.linalg.eigh(precise @ precise.mT)
    singular = np.sqrt(np.maximum(squares, 1e-200))[..., None, :]
    shrink = (vectors * np.maximum(1 - by / singular, 0)) @ vectors.mT
    return shrink.astype(wide.dtype) @ wide


def admm(
    spectrum: Spectrum,
    signs: np.ndarray,
    lambda1: ArrayLike,
    lambda2: ArrayLike,
    tol: float,
    max_iter: int,
) -> Solution:
    """Solve for each pair (lambda1[i], lambda2[i]) at once, in the spectrum's precision.

    The coefficients are on the eigenvectors: (n_pairs, rank, n_labels). Z stands in for KA in the
    loss and B for A in the trace norm, with scaled duals u and v. Each step is then in closed
    form, and costs two products with the eigenvectors, which all the pairs share.
    """
    U, s = spectrum.vectors, spectrum.values
    Y = np.ascontiguousarray(signs.T, dtype=U.dtype)
    l1, l2 = (np.asarray(x, dtype=U.dtype).reshape(-1, 1, 1) for x in (lambda1, lambda2))
    # Any positive penalties reach the optimum; these rules of thumb reach it soon.
    rho1 = 0.5 * np.sqrt((l1 + 0.1 * l2) / (4 * DELTA))
    rho2 = 0.15 * l2 * np.sqrt(l1 + l2)
    threshold = 1 / (0.15 * np.sqrt(l1 + l2))

    Z, u = np.zeros((2, len(l1), *Y.shape), dtype=U.dtype)
    B, v, solved = np.zeros((3, len(l1), len(Y), len(s)), dtype=U.dtype)
    pending = np.arange(len(l1))
    for iteration in range(1, max_iter + 1):
        divisor = l1 * s + rho1 * s**2 + rho2
        A = (rho1 * s * _times(Z - u, U) + rho2 * (B - v)) / divisor
        solved[pending] = A
        KA = _times(s * A, U.T)

        step = 0.5 / rho1
        h = OVER_RELAXATION * (KA - Z) + Z + u
        hinge_step = Y * step * np.clip((1 + DELTA - Y * h) / (2 * DELTA + step), 0, 1)
        previous, Z, u = Z, h + hinge_step, -hinge_step
        residual = np.maximum(_norms(KA - Z), _norms(Z - previous))
        if l2.any():
            g = OVER_RELAXATION * (A - B) + B + v
            previous, B = B, shrink_singular_values(g, threshold)
            v = g - B
            gap = np.maximum(_norms(A - B), _norms(B - previous))
            residual = np.maximum(residual, gap * np.sqrt(rho2 / rho1).ravel())

        unconverged = residual > tol * np.maximum(_norms(Z), 1)
        if not unconverged.any():
            return Solution(solved.mT, iteration, converged=True)
        if not unconverged.all():
            pending, Z, u, B, v, l1, l2, rho1, rho2, threshold = (
                x[unconverged] for x in (pending, Z, u, B, v, l1, l2, rho1, rho2, threshold)
            )
    return Solution(solved.mT, max_iter, converged=False)


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one product, which reads the matrix once."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)


def _norms(stack: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ijk,ijk->i", stack, stack))


def apg_steps(
    K: np.ndarray, signs: np.ndarray, lambda1: float, lambda2: float
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """The paper's Algorithm 1, accelerated proximal gradient, without end.

    Each step yields A, KA, and the norm of the proximal gradient, which is 0 at the optimum.
    """
    largest = eigsh(K, k=1, v0=np.ones(len(K)), return_eigenvectors=False)[0] if len(K) > 1 else 1
    lipschitz = largest**2 / (4 * DELTA) + lambda1 * largest
    A, KA, G, KG = np.zeros((4, *signs.shape))
    b = 1.0
    while True:
        slope = np.clip((1 + DELTA - signs * KG) / (2 * DELTA), 0, 1)
        gradient = K @ (lambda1 * G - signs * slope / 2)
        new = shrink_singular_values((G - gradient / lipschitz).T, lambda2 / lipschitz).T
        K_new = K @ new
        yield new, K_new, float(lipschitz * np.linalg.norm(new - G))
        next_b = (1 + np.sqrt(1 + 4 * b**2)) / 2
        momentum = (b - 1) / next_b
        G, KG = new + momentum * (new - A), K_new + momentum * (K_new - KA)
        A, KA, b = new, K_new, next_b


def apg(
    K: np.ndarray, signs: np.ndarray, lambda1: float, lambda2: float, tol: float, max_iter: int
) -> Solution:
    """Algorithm 1, until the optimality conditions hold to `tol`. The coefficients are A."""
    steps = apg_steps(K, signs, lambda1, lambda2)
    for iteration in range(1, max_iter + 1):
        A, KA, violation = next(steps)
        if violation <= tol * max(float(np.linalg.norm(KA)), 1):
            return Solution(A, iteration, converged=True)
    return Solution(A, max_iter, converged=False)
