"""SVM-RL's speed on scene, on one thread: one fit, and tuning."""

import time
from functools import partial

import numpy as np
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sinterwatch.learn import SVMRL, SVMRLCV, kernels, solvers
from tools.benchmarks._common import show, side_by_side
from tools.benchmarks._learning import have_data, read_multilabel, show_speedup
from tools.benchmarks._svc import CS, FINAL_TOL, TunedSVC, fit_svcs

LAMBDA1, LAMBDA2 = 0.3, 0.1
# Algorithm 1 takes minutes on more rows.
ROWS_OF_ONE_FIT = 800
# Algorithm 1 is stopped as soon as it comes this close to ADMM's objective.
SAME_OBJECTIVE = 1e-4
STEPS_BETWEEN_CHECKS = 20
FOLDS = KFold(3, shuffle=True, random_state=0)


def algorithm_1_until(goal: float, K: np.ndarray, Y: np.ndarray) -> int:
    """The steps it takes."""
    signs = 2.0 * Y - 1
    for step, (A, KA, _) in enumerate(solvers.apg_steps(K, signs, LAMBDA1, LAMBDA2), start=1):
        if step % STEPS_BETWEEN_CHECKS:
            continue
        if solvers.objective(A, KA, signs, LAMBDA1, LAMBDA2) <= goal:
            break
    return step


def compare_fits(X: np.ndarray, Y: np.ndarray) -> None:
    """Each time includes the kernel matrix, and ours includes its decomposition."""
    model = SVMRL(lambda1=LAMBDA1, lambda2=LAMBDA2)

    def kernel() -> np.ndarray:
        return kernels.similarities(kernels.distances("rbf", X, X), model.gamma_)

    ours, svc = side_by_side(
        3,
        admm=lambda: model.fit(X, Y),
        svc=lambda: fit_svcs(kernel(), Y, [1 / (2 * LAMBDA1)], FINAL_TOL),
    ).values()
    start = time.perf_counter()
    steps = algorithm_1_until(model.objective_ * (1 + SAME_OBJECTIVE), kernel(), Y)
    peer = time.perf_counter() - start
    what = f"iterations to the objective {model.objective_:.2f}: Algorithm 1, ADMM"
    show(what, f"{steps}, {model.n_iter_}")
    show_speedup(f"fit on {len(X)} rows: Algorithm 1 / ADMM, seconds", ours, peer, 20)
    show_speedup("the same rows: one SVC per label / ADMM, seconds", ours, svc)


def compare_tuning(X: np.ndarray, Y: np.ndarray) -> None:
    """With two widths, both searches try the same number of candidates."""
    both = {"widths": (0.5, 1), "cv": FOLDS}
    lambda1s = (1, 0.3, 0.1, 0.03)
    small = SVMRLCV(
        scalers=["standard"], kernels=["rbf"], lambda1s=lambda1s, lambda2s=[LAMBDA2], **both
    )
    for ours, cs in ((small, 0.5 / np.array(lambda1s)), (SVMRLCV(**both), CS)):
        peer = TunedSVC(ours, cs)
        seconds = side_by_side(3, ours=partial(ours.fit, X, Y), peer=partial(peer.fit, X, Y))
        tried = f"{peer.n_candidates} SVCs / {len(ours.cv_results_)} SVM-RLs"
        show_speedup(f"tuning and refit on {len(X)} rows: {tried}, seconds", **seconds, target=2)


def run(quick: bool) -> None:
    if not have_data():
        return
    share = 0.2 if quick else 0.6
    X, _, Y, _ = train_test_split(*read_multilabel("scene"), train_size=share, random_state=0)
    with threadpool_limits(1):
        compare_fits(StandardScaler().fit_transform(X[:ROWS_OF_ONE_FIT]), Y[:ROWS_OF_ONE_FIT])
        compare_tuning(X, Y)
