"""Running the network over a folder's frames, with the cache in front."""

import hashlib
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import onnx

from sinterwatch import __version__
from sinterwatch.bundle.runtime import open_session
from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.manifest import Cut
from sinterwatch.sinter.preprocess import InputSpec, network_inputs
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.training.sinter.cache import FeatureCache
from sinterwatch.training.sinter.dataset import Dataset
from sinterwatch.training.sinter.drift import CameraDrift
from sinterwatch.training.sinter.resnext import SKETCH_WIDTH
from sinterwatch.training.sinter.splits import Rows, codes, stable_sample
from sinterwatch.training.sinter.weights import SHA256
from sinterwatch.training.sinter.workers import in_parallel

FRAMES_PER_COMMIT = 500  # what an interrupted training loses at most
MAX_COPIES = 600  # in all: a large set shows much of the plant's drift by itself


class Network:
    def __init__(self, model: onnx.ModelProto, spec: InputSpec, cut: Cut) -> None:
        self.graph = model.SerializeToString()
        self.spec, self.cut = spec, cut
        self._session = open_session(self.graph)

    def run(self, frame: Frame, face: FaceSettings, drift: CameraDrift | None = None) -> np.ndarray:
        """The sketch and then the features, in one vector."""
        inputs = (drift.network_inputs if drift else network_inputs)(frame, face, self.spec)
        return np.hstack(self._session.run(None, inputs))[0]


def extract(
    dataset: Dataset, face: FaceSettings, cache: FeatureCache, network: Network, copies: int = 0
) -> Rows:
    """A row for each frame, in order, and then up to `copies` drifted ones of each."""
    examples = dataset.examples
    if network.spec.unit == "colour" and not face.corners:
        copies = 0  # there is no face to miss, and no temperature to dim
    views = [(frame, None) for frame in range(len(examples))] + _drifted(dataset, copies)
    card = network.run(_test_card(network.spec), face)
    # The answer for a test card is in the key, so that no change of code leaves stale features.
    setting = f"{__version__} {SHA256} {network.spec!r} {face!r}".encode() + card.tobytes()
    prefix = hashlib.sha256(setting).hexdigest()[:24]
    keys = [f"{prefix} {examples[frame].digest} {drift}" for frame, drift in views]

    vectors, cached = np.empty((len(views), len(card)), np.float32), cache.get(keys)
    missing = defaultdict(list)  # rows by frame, so that each frame is read once
    for row, key in enumerate(keys):
        if key in cached:
            vectors[row] = np.frombuffer(cached.pop(key), np.float32)
        else:
            missing[views[row][0]].append(row)

    def run(rows: list[int]) -> list[int]:
        frame = examples[views[rows[0]][0]].read()
        vectors[rows] = [network.run(frame, face, views[row][1]) for row in rows]
        return rows

    unsaved: list[int] = []
    for done, rows in enumerate(in_parallel(run, [*missing.values()], "Extracting features"), 1):
        unsaved += rows
        if done % FRAMES_PER_COMMIT == 0 or done == len(missing):
            cache.put({keys[row]: vectors[row].tobytes() for row in unsaved})
            unsaved = []
    frames = np.array([frame for frame, _ in views])
    sketch, features = np.hsplit(vectors, [SKETCH_WIDTH])
    return Rows(sketch, features, codes(dataset.labels)[frames], dataset.groups[frames], frames)


def _drifted(dataset: Dataset, copies: int) -> list[tuple[int, CameraDrift | None]]:
    """Rare classes get theirs first, and every frame gets one before any gets two."""
    digests = [example.digest for example in dataset.examples]
    order = np.array([f"{number} {digest}" for number in range(copies) for digest in digests])
    chosen = stable_sample(np.tile(dataset.labels, copies), order, MAX_COPIES)
    pairs = (divmod(int(index), len(digests)) for index in chosen)
    return [(frame, CameraDrift.draw(digests[frame], number)) for number, frame in pairs]


def _test_card(spec: InputSpec) -> Frame:
    shape = (384, 512, 3) if spec.unit == "colour" else (384, 512)
    pixels = np.random.default_rng(0).uniform(*spec.span, shape)
    pixels = pixels.astype(np.uint8 if spec.unit == "colour" else np.float32)
    return Frame(pixels, spec.unit, datetime.fromtimestamp(0, UTC))
