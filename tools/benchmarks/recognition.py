"""From a frame to its verdict, on one thread, and where the gain on the sinter paper comes from.

A verdict is all that the daemon does with a key frame: face, network, ensemble, red layer and
message. The paper's stack is its face, its whole network in PyTorch, and its ensemble in
scikit-learn. All contenders take turns, so none has the processor's cache to itself.
"""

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
from sinterwatch.sinter.manifest import Cut, SinterManifest
from sinterwatch.sinter.preprocess import InputSpec, prepare
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.sinter.verdicts import VerdictBuilder
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.cuts import gmacs
from sinterwatch.training.sinter.dataset import read_dataset
from sinterwatch.training.sinter.features import Network, extract
from sinterwatch.training.sinter.head import Head
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.resnext import build_network
from sinterwatch.training.sinter.train import train_sinter
from sinterwatch.training.sinter.weights import Weights, load_weights
from tools.benchmarks import _paper_stack as paper
from tools.benchmarks._common import show, side_by_side
from tools.benchmarks._sinter import SIMULATED_SEED, image_sets

PAPER_FACES = 80  # its time per frame is nearly all the network's, which more frames do not change
PYTORCH, OUR_RUNTIME = "PyTorch fp32", "onnxruntime fp32"

Call = Callable[[], object]


@threadpool_limits.wrap(limits=1)
def run(quick: bool) -> None:
    torch.set_num_threads(1)
    faces = [face.frame for face in labelled_faces(10, SIMULATED_SEED + 1)]
    weights, verdicts, manifests = load_weights(), {}, {}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name, folder, face in image_sets(scratch, quick):
            trained = train_sinter(folder, scratch / f"{name}-bundle", face=face)
            frames = [read_frame(path) for path in find_frames(folder)[::30]]
            verdicts[name] = _verdicts(trained.out, faces if name == "simulated" else frames)
            manifests[name] = trained.manifest

        few, recipe = scratch / "few", scratch / "recipe.toml"
        write_labelled_faces(few, 24 if quick else PAPER_FACES, SIMULATED_SEED)
        recipe.write_text("rounds = 1")  # more searches would only lengthen the training
        trained = train_sinter(
            few, scratch / "paper", preset="paper", recipe=recipe, face=DEFAULT_FACE
        )
        verdicts["paper preset"] = _verdicts(trained.out, faces)
        manifests["paper preset"], spec = trained.manifest, trained.manifest.input_spec
        head = _paper_head(few, spec, weights, recipe)

    our_cut = manifests["simulated"].cut.model_copy(update={"profile": False})
    pictures = {
        name: _picture(faces[0], spec.model_copy(update={"size": cut.size}))
        for name, cut in (("whole", paper.CUT), ("cut", our_cut))
    }
    whole = _runtimes(weights, paper.CUT, pictures["whole"])
    cut = _runtimes(weights, our_cut, pictures["cut"])
    turns, settings = itertools.cycle(faces), WatchSettings(face=DEFAULT_FACE)
    fixed = spec.model_copy(update={"follow_face": False})
    seconds = side_by_side(
        5 if quick else 30,
        **verdicts,
        stack=lambda: head.probabilities(whole[PYTORCH](_picture(next(turns), fixed))),
        red_layer=lambda: measure(next(turns), settings),
        **{f"whole {name}": partial(each, pictures["whole"]) for name, each in whole.items()},
        **{f"cut {name}": partial(each, pictures["cut"]) for name, each in cut.items()},
    )
    _report({name: 1e3 * each for name, each in seconds.items()}, manifests, list(whole))


def _report(
    ms: dict[str, float], manifests: dict[str, SinterManifest], runtimes: list[str]
) -> None:
    def ratio(what: str, peer: str, ours: str) -> None:
        show(f"  {what}", f"{ms[peer]:.1f} / {ms[ours]:.1f} ms = {ms[peer] / ms[ours]:.2f}x")

    for name, manifest in manifests.items():
        print(f"{name}: {manifest.cut}, {gmacs(manifest.cut):.2f} GMAC")
    print("The paper's stack / our verdict. Only the paper preset runs the same network:")
    for name in manifests:
        ratio(name, "stack", name)
    print("The gain from the cut. In one runtime, the whole network / the cut of `simulated`:")
    for name in runtimes:
        ratio(name, f"whole {name}", f"cut {name}")
    for network, what in (("cut", "the cut"), ("whole", "the whole network")):
        print(f"The gain from the runtime. On {what}, each runtime / ours, {OUR_RUNTIME}:")
        for name in (name for name in runtimes if name != OUR_RUNTIME):
            ratio(name, f"{network} {name}", f"{network} {OUR_RUNTIME}")
    fastest = min(runtimes, key=lambda name: ms[f"whole {name}"])
    print("The whole network alone, in its fastest runtime / our verdict on `simulated`:")
    ratio(fastest, f"whole {fastest}", "simulated")
    print("Parts of our verdict on `simulated`:")
    parts = {
        "the network": f"cut {OUR_RUNTIME}",
        "finding the face, and the red layer": "red_layer",
    }
    for what, name in parts.items():
        show(f"  {what}", f"{ms[name]:.1f} ms, {ms[name] / ms['simulated']:.0%}")


def _verdicts(bundle: Path, frames: list[Frame]) -> Call:
    recogniser = Recogniser.load(bundle)
    builder = VerdictBuilder("bench", "replay", WatchSettings(face=recogniser.face), recogniser, 10)
    turns = itertools.cycle(frames)
    return lambda: builder.verdict(next(turns))


def _picture(frame: Frame, spec: InputSpec) -> np.ndarray:
    return prepare(frame, DEFAULT_FACE, spec).repeat(3, axis=1)


def _runtimes(weights: Weights, cut: Cut, picture: np.ndarray) -> dict[str, paper.Runtime]:
    """The network alone in each runtime's fastest form, checked to give the same features."""
    runtimes = {PYTORCH: _fastest(paper.in_pytorch(weights, cut), picture)}
    for precision, graphs in paper.onnx_graphs(weights, cut, picture).items():
        forms = {
            "onnxruntime": [paper.in_onnxruntime(graph) for graph in graphs],
            "OpenVINO": [paper.in_openvino(graph, precision) for graph in graphs],
        }
        runtimes |= {f"{name} {precision}": _fastest(e, picture) for name, e in forms.items()}
    expected = runtimes[PYTORCH](picture)
    for name in (name for name in runtimes if name.endswith("fp32")):
        assert np.abs(runtimes[name](picture) - expected).max() < 1e-3 * expected.max(), name
    return runtimes


def _paper_head(folder: Path, spec: InputSpec, weights: Weights, recipe: Path) -> Head:
    """PCA, the mask and the five learners, as scikit-learn runs them."""
    network = Network(build_network(weights, spec, paper.CUT), spec, paper.CUT)
    rows = extract(read_dataset(folder, DEFAULT_FACE), DEFAULT_FACE, FeatureCache(), network)
    return Head.fit(rows.for_fitting(), paper.CUT, load_recipe("paper", recipe), seed=0)


def _fastest(forms: list[paper.Runtime], picture: np.ndarray) -> paper.Runtime:
    for each in forms:
        each(picture)  # PyTorch compiles during its first call
    seconds = side_by_side(7, **{str(n): partial(each, picture) for n, each in enumerate(forms)})
    return forms[np.argmin(list(seconds.values()))]
