"""ReliefF and BSTA beside their peers, on one thread: 825 rows of isolet, 512 PCA components."""

from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from threadpoolctl import threadpool_limits

from sinterwatch.learn import BSTASelector, ReliefF
from sinterwatch.learn.fitness import Fitness, NearestNeighbourFitness
from tools.benchmarks._common import show, side_by_side
from tools.benchmarks._learning import have_data, read_uci, show_speedup

MASKS_FOR_THE_PEERS = 300


def compare_relieff(X: np.ndarray, y: np.ndarray) -> None:
    import fast_select

    ours = ReliefF()
    # The first fit compiles the peer, and is not timed.
    peer = fast_select.ReliefF(n_neighbors=ours.n_neighbors, backend="cpu", n_jobs=1).fit(X, y)
    seconds = side_by_side(5, ours=lambda: ours.fit(X, y), peer=lambda: peer.fit(X, y))
    show_speedup("ReliefF: fast-select / ours, seconds", **seconds)
    agreement = np.corrcoef(ours.feature_importances_, peer.feature_importances_)[0, 1]
    show("ReliefF: correlation of the two sets of weights", f"{agreement:.3f}")


def sklearn_fitness(X: np.ndarray, y: np.ndarray, mask: np.ndarray) -> float:
    """Leave-one-out 1-NN accuracy in scikit-learn's quickest form: one query for all rows."""
    search = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(X[:, mask])
    return float(np.mean(y[search.kneighbors(return_distance=False)[:, 0]] == y))


def numpy_fitness(columns: np.ndarray, y: np.ndarray, mask: np.ndarray) -> float:
    """The same from one matrix product, in single precision like ours."""
    chosen = columns[mask]
    # With the norms as one more feature, the product itself ranks the neighbours.
    left = np.vstack([chosen, np.ones_like(chosen[0])])
    right = np.vstack([chosen, np.einsum("ij,ij->j", chosen, chosen) / -2])
    closeness = left.T @ right
    np.fill_diagonal(closeness, -np.inf)
    return float(np.mean(y[closeness.argmax(axis=1)] == y))


def compare_bsta(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Our time is the whole fit, ReliefF included. The peers score masks that the fit tried."""
    tried = []

    def recording(*rows: np.ndarray) -> Fitness:
        fitness = NearestNeighbourFitness(*rows)

        def score(masks: np.ndarray, best: np.ndarray) -> np.ndarray:
            tried.extend(masks)
            return fitness(masks, best)

        return score

    selector, smooth = (BSTASelector(fitness, random_state=0) for fitness in (recording, "ridge"))
    peers = {
        "scikit-learn": partial(sklearn_fitness, X, y),
        "NumPy": partial(numpy_fitness, np.ascontiguousarray(X.T, np.float32), y),
    }

    def score_sample(peer: str) -> list[float]:
        spread = np.linspace(0, len(tried) - 1, MASKS_FOR_THE_PEERS).astype(int)
        return [peers[peer](tried[index]) for index in spread]

    seconds = side_by_side(
        3,
        ours=lambda: selector.fit(X, y),
        ridge=lambda: smooth.fit(X, y),
        **{name: partial(score_sample, name) for name in peers},
    )
    ours = 1000 * seconds["ours"] / selector.n_evaluations_
    for name, fitness in peers.items():
        peer = 1000 * seconds[name] / MASKS_FOR_THE_PEERS
        show_speedup(f"BSTA: 1-NN in {name} / ours, ms per mask", ours, peer, 10)
        both = f"{fitness(selector.support_):.4f}, {selector.fitness_:.4f}"
        show(f"BSTA: fitness of the chosen mask: {name}, ours", both)
    show(f"BSTA: a round of {selector.n_evaluations_} evaluations", f"{seconds['ours']:.1f} s")
    show("BSTA: a round with the ridge fitness", f"{seconds['ridge']:.1f} s")
    return {"BSTA": selector.support_, "BSTA, ridge": smooth.support_}


def run(quick: bool) -> None:
    if not have_data():
        return
    n_rows, n_components = (300, 128) if quick else (825, 512)
    X, y = read_uci("isolet")
    y = np.unique(y, return_inverse=True)[1]
    X, test, y, y_test = train_test_split(X, y, train_size=n_rows, stratify=y, random_state=0)
    pca = PCA(n_components, svd_solver="full").fit(X)
    X, test = pca.transform(X), pca.transform(test)
    with threadpool_limits(1):
        compare_relieff(X, y)
        masks = compare_bsta(X, y)

    kept = {name: np.flatnonzero(mask) for name, mask in masks.items()}
    size = len(kept["BSTA"])
    kept["the leading components"] = np.arange(size)
    kept["the best by an F-test"] = np.argsort(-f_classif(X, y)[0])[:size]
    kept["all components"] = np.arange(n_components)
    for name, columns in kept.items():
        accuracy = KNeighborsClassifier(1).fit(X[:, columns], y).score(test[:, columns], y_test)
        show(f"1-NN on {len(test)} other rows: {name} ({len(columns)})", f"{accuracy:.1%}")
