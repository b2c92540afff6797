"""Feature selection by ReliefF and the binary state transition algorithm (BSTA)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from sinterwatch.learn import checks, operators
from sinterwatch.learn.fitness import (
    Fitness,
    FitnessFactory,
    NearestNeighbourFitness,
    RidgeFitness,
)
from sinterwatch.learn.relieff import relieff_weights
from sinterwatch.learn.sampling import capped_sample
from sinterwatch.learn.selector import Selector

FITNESSES: dict[str, FitnessFactory] = {
    "nearest-neighbour": NearestNeighbourFitness,
    "ridge": RidgeFitness,
}
# The chance that a feature starts switched on: in ReliefF's better half, and in its worse.
START_BETTER, START_WORSE = 0.9, 0.1


@dataclass(frozen=True)
class Search:
    """The course of one search: the best mask at the start, and after each iteration."""

    name: str  # "block 1", "block 2", ... or "union"
    fitness: np.ndarray  # (n_iterations + 1,)
    n_selected: np.ndarray  # (n_iterations + 1,)


class BSTASelector(Selector):
    """Search for the best mask, block by block and then over the union of what the blocks keep.

    This is Algorithm 2 of the sinter paper. A candidate replaces the best mask if it is fitter,
    or as fit with fewer features.

    Parameters
    ----------
    fitness : "nearest-neighbour" (the paper's), "ridge" (smooth and class-balanced, for PCA
        scores), or a `fitness.FitnessFactory`.
    max_fraction : the largest share of the features to keep. One is always kept.
    n_rounds : repeats of the whole search, of which the best is kept.
    n_blocks : contiguous blocks of features. 1 turns the decomposition off.
    n_iterations : of each search. Each applies the four operators in turn.
    n_candidates : masks that an operator draws from the best one.
    max_rows : ReliefF and every fitness but "ridge" see a sample of at most this many rows,
        spread evenly over classes and groups.

    Attributes
    ----------
    support_ : (n_features,) the mask.
    fitness_ : its fitness. The search has fitted this figure, so it is no estimate of accuracy.
    history_ : a `Search` for each block of the best round, then one for the union.
    n_evaluations_ : masks scored. A candidate met before in the same search is not scored again.
    """

    def __init__(
        self,
        fitness: str | FitnessFactory = "nearest-neighbour",
        *,
        max_fraction: float | None = None,
        n_rounds: int = 1,
        n_blocks: int = 4,
        n_iterations: int = 50,
        n_candidates: int = 20,
        max_rows: int = 2000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.fitness = fitness
        self.max_fraction = max_fraction
        self.n_rounds = n_rounds
        self.n_blocks = n_blocks
        self.n_iterations = n_iterations
        self.n_candidates = n_candidates
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """With `groups`, no row is judged by rows of its own group."""
        features, target = validate_data(self, X, y, dtype=np.float64)
        classes, codes = checks.encode_classes(target)
        self._check_parameters(len(classes))
        data = (features, codes, checks.encode_groups(groups, len(codes)))
        rng = check_random_state(self.random_state)

        rows = capped_sample(codes, data[2], self.max_rows, rng)
        sample = (features[rows], codes[rows], checks.encode_groups(data[2][rows], len(rows)))
        factory = FITNESSES[self.fitness] if isinstance(self.fitness, str) else self.fitness
        fitness = factory(*(data if self.fitness == "ridge" else sample))

        def weigh(columns: np.ndarray) -> np.ndarray:
            weights = relieff_weights(sample[0][:, columns], sample[1], sample[2])
            return (weights - weights.min()) / (np.ptp(weights) or 1)

        n_features = self.n_features_in_
        n_blocks = min(self.n_blocks, n_features)
        blocks = np.array_split(np.arange(n_features), n_blocks) if n_blocks > 1 else []
        block_weights = [weigh(block) for block in blocks]
        # The nudge keeps a product such as 0.29 × 100 from rounding down to 28.
        limit = max(int(n_features * (self.max_fraction or 1) + 1e-9), 1)

        self.n_evaluations_ = 0
        rounds = []
        for _ in range(self.n_rounds):
            union = np.full(n_features, not blocks)
            history = []
            for number, (block, weights) in enumerate(zip(blocks, block_weights, strict=True), 1):
                mask, search = self._search(f"block {number}", fitness, block, weights, limit, rng)
                union |= mask
                history.append(search)
            columns = np.flatnonzero(union)
            mask, search = self._search("union", fitness, columns, weigh(columns), limit, rng)
            rounds.append((float(search.fitness[-1]), mask, [*history, search]))
        self.fitness_, self.support_, self.history_ = max(
            rounds, key=lambda result: (result[0], -result[1].sum())
        )
        return self

    def _check_parameters(self, n_classes: int) -> None:
        if not callable(self.fitness):
            checks.check_choice("fitness", self.fitness, FITNESSES)
        if self.max_fraction is not None:
            checks.check_positive("max_fraction", self.max_fraction, maximum=1)
        checks.check_counts(n_classes, max_rows=self.max_rows)
        checks.check_counts(
            n_rounds=self.n_rounds,
            n_blocks=self.n_blocks,
            n_iterations=self.n_iterations,
            n_candidates=self.n_candidates,
        )

    def _search(
        self,
        name: str,
        fitness: Fitness,
        columns: np.ndarray,
        weights: np.ndarray,
        limit: int,
        rng: np.random.RandomState,
    ) -> tuple[np.ndarray, Search]:
        """Algorithm 1 on these columns. The mask comes back at full width."""
        state = _State(fitness, columns, self.n_features_in_, _first_mask(weights, limit, rng))
        history = [(state.score, state.bits.sum())]
        for iteration in range(self.n_iterations):
            # Each operator draws from the best mask as it stands at its turn.
            for operator in (operators.swap, operators.shift, operators.symmetry):
                a, b = operators.random_spans(len(weights), self.n_candidates, rng)
                state.consider(operator(state.bits, a, b))
            draws = rng.random_sample((self.n_candidates, len(weights)))
            progress = iteration / self.n_iterations
            substitutes = operators.substitute(state.bits, weights, progress, draws)
            # The other three only move bits, so the size stays within its limits.
            sizes = substitutes.sum(axis=1)
            state.consider(substitutes[(sizes > 0) & (sizes <= limit)])
            history.append((state.score, state.bits.sum()))
        self.n_evaluations_ += len(state.seen)
        scores, n_selected = zip(*history, strict=True)
        return state.widen(state.bits), Search(name, np.array(scores), np.array(n_selected))


def _first_mask(weights: np.ndarray, limit: int, rng: np.random.RandomState) -> np.ndarray:
    ranking = np.argsort(-weights, kind="stable")
    chances = np.where(np.arange(len(weights)) < len(weights) / 2, START_BETTER, START_WORSE)
    drawn = ranking[rng.random_sample(len(weights)) < chances]
    bits = np.zeros(len(weights), dtype=bool)
    bits[drawn[:limit] if len(drawn) else ranking[0]] = True
    return bits


class _State:
    """The best mask so far, as one bit for each of `columns`."""

    def __init__(self, fitness: Fitness, columns: np.ndarray, width: int, bits: np.ndarray) -> None:
        self._fitness, self._columns, self._width = fitness, columns, width
        self.bits, self.score = bits, -np.inf
        self.seen: set[bytes] = set()
        self.consider(bits[None])

    def widen(self, bits: np.ndarray) -> np.ndarray:
        masks = np.zeros((*bits.shape[:-1], self._width), dtype=bool)
        masks[..., self._columns] = bits
        return masks

    def consider(self, candidates: np.ndarray) -> None:
        # The best mask only improves, so a candidate that lost once can never win.
        fresh = {key: bits for bits in candidates if (key := bits.tobytes()) not in self.seen}
        if not fresh:
            return
        self.seen.update(fresh)
        candidates = np.array(list(fresh.values()))
        scores = np.asarray(self._fitness(self.widen(candidates), self.widen(self.bits)))
        sizes = candidates.sum(axis=1)
        winner = np.lexsort((sizes, -scores))[0]
        if (scores[winner], -sizes[winner]) > (self.score, -self.bits.sum()):
            self.bits, self.score = candidates[winner], float(scores[winner])
