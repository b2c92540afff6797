"""What the labelling queue's order gains in macro-F1 over random order.

All on the simulated strand. A perfect labeller starts with no model and follows the real queue over
a real archive. At each budget the trainer's own head is fitted on the labels so far, and scored on
another run of the strand. The network's cut is pinned, so each frame is described only once.
"""

import itertools
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sinterwatch.frames.frame import Frame
from sinterwatch.labels.queue import suggest
from sinterwatch.simulator.faces import EPOCH
from sinterwatch.simulator.options import Options
from sinterwatch.simulator.scene import DEFAULT_FACE, Scene
from sinterwatch.simulator.truth import discharges
from sinterwatch.sinter.preprocess import InputSpec
from sinterwatch.training.sinter.cuts import choose_cut
from sinterwatch.training.sinter.features import Network
from sinterwatch.training.sinter.head import Head
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.resnext import SKETCH_WIDTH, build_network
from sinterwatch.training.sinter.scores import macro_f1
from sinterwatch.training.sinter.splits import Rows, codes
from sinterwatch.training.sinter.weights import load_weights
from tests.support.archives import Store, verdict_named
from tools.benchmarks._common import show

BUDGETS = (50, 100, 200)
POOL, SCORED = 700, 600
FIRST_SEED = 100  # lower ones are for trying changes to the order
STATES = ("normal", "over", "under")
# How many of the strand's bad pallets are kept. Left alone, it is bad over a third of the time.
STRANDS = {"bad states common": 1.0, "bad states rare": 0.2}
# A cheap cut, since the benchmark describes some 13,000 frames.
RECIPE = load_recipe().model_copy(update={"stages": [1], "pixels": [4000], "pooling": ["bands"]})
CUT = choose_cut(RECIPE, 4.7, "celsius")


def run(quick: bool) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + (2 if quick else 5))
    with ProcessPoolExecutor() as workers:
        for name, bad_share in STRANDS.items():
            results = workers.map(_scores, seeds, itertools.repeat(bad_share))
            queued, random, ceiling = (np.transpose(each) for each in zip(*results, strict=True))
            for budget, ours, theirs in zip(BUDGETS, queued, random, strict=True):
                gain = ours - theirs
                show(
                    f"macro-F1, {name}, {budget} labels: queue, random",
                    f"{ours.mean():.3f}, {theirs.mean():.3f}",
                    f"gain {gain.mean():+.3f} ± {gain.std(ddof=1) / len(gain) ** 0.5:.3f}",
                )
            show(f"macro-F1, {name}, all {POOL} labelled", f"{ceiling.mean():.3f}")
    print(f"Simulated. Means over {len(seeds)} seeds; ± is the gain's standard error.")


@threadpool_limits.wrap(limits=1)
def _scores(seed: int, bad_share: float) -> tuple[list[float], list[float], float]:
    """Macro-F1 at each budget, in the queue's order and in random order, and with every label."""
    frames = list(itertools.islice(_key_frames(seed, bad_share), POOL))
    pool = _describe(frames)
    scored = _describe(list(itertools.islice(_key_frames(1000 + seed, bad_share), SCORED)))
    orders = _queue_order(frames, seed), np.random.default_rng(seed).permutation(POOL)
    queued, random = (
        [_fit_and_score(pool.take(np.sort(order[:budget])), scored, seed) for budget in BUDGETS]
        for order in orders
    )
    return queued, random, _fit_and_score(pool, scored, seed)


def _key_frames(seed: int, bad_share: float) -> Iterator[tuple[Frame, str]]:
    """Every fifth pallet of a strand whose burn drifts freely, each with its true state."""
    options = Options.of(f"sim://?seed={seed}&size=320x240&period=40")
    scene, random = Scene(options), np.random.default_rng(seed)
    for discharge in itertools.islice(discharges(options), 1, None, 5):
        state, clock = discharge.state, discharge.ideal
        if state == "normal" or random.random() < bad_share:
            yield scene.frame(discharge, clock, EPOCH + timedelta(seconds=clock)), state


def _describe(frames: list[tuple[Frame, str]]) -> Rows:
    spec = InputSpec(unit="celsius", size=CUT.size, span=(0, 1200), follow_face=True)
    network = Network(build_network(load_weights(None), spec, CUT), spec, CUT)
    vectors = np.array([network.run(frame, DEFAULT_FACE) for frame, _ in frames])
    sketches, features = np.hsplit(vectors, [SKETCH_WIDTH])
    truth = [STATES.index(state) for _, state in frames]
    hours = [frame.time.timestamp() // 3600 for frame, _ in frames]
    return Rows(*map(np.array, (sketches, features, truth, hours, range(len(frames)))))


def _queue_order(frames: list[tuple[Frame, str]], seed: int) -> np.ndarray:
    random = np.random.default_rng([seed, 1])
    places = {random.bytes(16).hex(): place for place in range(len(frames))}
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        for verdict_id, (frame, _) in zip(places, frames, strict=True):
            verdict = verdict_named(verdict_id)
            store.writer.offer(frame, verdict, every_frame=False, face=DEFAULT_FACE)
            store.writer.flush()
        for _ in range(max(BUDGETS)):
            (chosen,) = suggest(store.labels, "strand")
            store.labels.add(chosen.id, frames[places[chosen.id]][1], user="bench")
        return np.array([places[verdict_id] for verdict_id in store.labels.current()])


def _fit_and_score(labelled: Rows, scored: Rows, seed: int) -> float:
    classes = np.unique(labelled.truth)
    if len(classes) == 1:  # no model can be trained, and that one class is all one can answer
        return macro_f1(scored.truth, np.full(len(scored.truth), classes[0]))
    rows = labelled._replace(truth=codes(labelled.truth), groups=codes(labelled.groups))
    head = Head.fit(rows.for_fitting(), CUT, RECIPE, seed)
    return macro_f1(scored.truth, classes[head.probabilities(scored.features).argmax(axis=1)])
