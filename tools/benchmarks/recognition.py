"""From a frame to its verdict, on one thread, beside the sinter paper's network and stack."""

import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from sinterwatch.frames.files import find_frames, read_frame
from sinterwatch.frames.frame import Frame
from sinterwatch.simulator.faces import labelled_faces, write_labelled_faces
from sinterwatch.simulator.scene import DEFAULT_FACE
from sinterwatch.sinter.preprocess import InputSpec, prepare
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import read_dataset
from sinterwatch.training.sinter.features import Network, extract
from sinterwatch.training.sinter.head import Head
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.resnext import BANDS, build_network
from sinterwatch.training.sinter.train import train_sinter
from sinterwatch.training.sinter.weights import Weights, load_weights
from tools.benchmarks import _paper_stack as paper
from tools.benchmarks._common import show, side_by_side
from tools.benchmarks._learning import show_speedup
from tools.benchmarks._sinter import SIMULATED_SEED, image_sets

PAPER_FACES = 80  # its time a frame is nearly all the network's, which more frames do not change
STACK, ONNXRUNTIME, OPENVINO = "the paper's stack", "onnxruntime fp32", "OpenVINO at its fastest"
PEERS_OF = {
    "simulated": {STACK: 10, ONNXRUNTIME: 5, OPENVINO: 2},
    "motor": {STACK: 10, ONNXRUNTIME: 5},
    "mould": {STACK: 10, ONNXRUNTIME: 5},
    "paper preset": {STACK: 2},
}

Call = Callable[[], object]


@threadpool_limits.wrap(limits=1)
def run(quick: bool) -> None:
    torch.set_num_threads(1)
    new_faces = [face.frame for face in labelled_faces(10, SIMULATED_SEED + 1)]
    ours = {}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name, folder, face in image_sets(scratch, quick):
            bundle = train_sinter(folder, scratch / f"{name}-bundle", face=face).out
            frames = [read_frame(path) for path in find_frames(folder)[::30]]
            ours[name] = _verdicts(name, bundle, new_faces if name == "simulated" else frames)

        folder = scratch / "few"
        write_labelled_faces(folder, 24 if quick else PAPER_FACES, SIMULATED_SEED)
        trained = train_sinter(folder, scratch / "paper", preset="paper", face=DEFAULT_FACE)
        ours["paper preset"] = _verdicts("paper preset", trained.out, new_faces)
        peers = _peers(folder, trained.manifest.input_spec, new_faces)

    seconds = side_by_side(5 if quick else 30, **ours, **peers)
    for name, peers_of_it in PEERS_OF.items():
        for peer, target in peers_of_it.items() if name in ours else ():
            ms, peer_ms = seconds[name] * 1e3, seconds[peer] * 1e3
            show_speedup(f"{name}: ms a frame against {peer}", ms, peer_ms, target)


def _verdicts(name: str, bundle: Path, frames: list[Frame]) -> Call:
    """All that the daemon does with a key frame: face, network, ensemble, red layer, message."""
    recogniser = Recogniser.load(bundle)
    show(f"{name}: {recogniser.manifest.cut}", "")
    judge = VerdictBuilder("bench", "replay", WatchSettings(face=recogniser.face), recogniser, 10)
    turns = itertools.cycle(frames)
    return lambda: judge.verdict(next(turns))


def _peers(folder: Path, spec: InputSpec, frames: list[Frame]) -> dict[str, Call]:
    """The two runtimes run the network alone, on a picture that is ready."""
    weights = load_weights()
    picture = prepare(frames[0], DEFAULT_FACE, spec).repeat(3, axis=1)
    three_planes = spec.model_copy(update={"unit": "colour", "follow_face": False})
    pytorch = _fastest(paper.in_pytorch(weights), picture)
    onnxruntime = paper.in_onnxruntime(weights, three_planes)
    openvino = _fastest(paper.in_openvino(weights, three_planes, picture), picture)

    expected = pytorch(picture)
    gap = np.abs(onnxruntime(picture)[:, ::BANDS] - expected).max()
    show("our ONNX graph's largest relative gap to PyTorch", f"{gap / expected.max():.2g}")

    head, turns = _paper_head(folder, spec, weights), itertools.cycle(frames)

    def stack() -> np.ndarray:
        features = pytorch(prepare(next(turns), DEFAULT_FACE, spec))
        return head.probabilities(features.repeat(BANDS, axis=1))

    return {
        STACK: stack,
        ONNXRUNTIME: partial(onnxruntime, picture),
        OPENVINO: partial(openvino, picture),
    }


def _paper_head(folder: Path, spec: InputSpec, weights: Weights) -> Head:
    """PCA, the mask and the five learners, as scikit-learn runs them."""
    network = Network(build_network(weights, spec, paper.CUT), spec, paper.CUT)
    rows = extract(read_dataset(folder, DEFAULT_FACE), DEFAULT_FACE, FeatureCache(), network)
    return Head.fit(rows.for_fitting(), paper.CUT, load_recipe("paper"), seed=0)


def _fastest(runtimes: list[paper.Runtime], picture: np.ndarray) -> paper.Runtime:
    seconds = side_by_side(3, **{str(n): partial(each, picture) for n, each in enumerate(runtimes)})
    return runtimes[np.argmin(list(seconds.values()))]
