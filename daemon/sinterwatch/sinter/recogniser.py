"""From a frame to class probabilities, with a trained bundle."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sinterwatch.bundle.runtime import check_answers, open_session
from sinterwatch.bundle.store import read_bundle
from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.manifest import HEAD, KNOWN_ANSWERS, NETWORK, TRAINED_ON, SinterManifest
from sinterwatch.sinter.preprocess import network_inputs
from sinterwatch.sinter.settings import FaceSettings

# Another processor adds in another order. That moves features, as a share of the largest, by
# this much at most, and may tip one tree of a forest.
FEATURE_TOLERANCE = {"float32": 1e-3, "int8": 0.05}
PROBABILITY_TOLERANCE = 0.02


@dataclass(frozen=True, slots=True)
class Recognition:
    probabilities: dict[str, float]
    likeliest: str
    confidence: float
    novelty: float  # how far from the training frames; over 1 is unfamiliar

    @property
    def familiar(self) -> bool:
        return self.novelty <= 1


class Recogniser:
    """Several threads may share one."""

    def __init__(self, manifest: SinterManifest, files: Mapping[str, bytes], threads: int = 1):
        self.manifest = manifest
        self.id = manifest.id
        self.classes = tuple(manifest.classes)
        self.simulated = manifest.simulated
        self.unit = manifest.input_spec.unit
        self.camera = manifest.camera
        self.face = manifest.face
        self._digests = files[TRAINED_ON]
        self._network = open_session(files[NETWORK], threads)
        self._head = open_session(files[HEAD])

    @classmethod
    def load(cls, path: Path, threads: int = 1) -> Self:
        manifest, files = read_bundle(Path(path), SinterManifest)
        recogniser = cls(manifest, files, threads)
        recogniser.replay(f"bundle {path}", files[KNOWN_ANSWERS])
        return recogniser

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """The `frame_digest` of each training frame."""
        return frozenset(self._digests.decode().split())

    def recognise(self, frame: Frame, face: FaceSettings | None = None) -> Recognition:
        """Without `face`, the face is where it was in training."""
        inputs = network_inputs(frame, face or self.face, self.manifest.input_spec)
        (probabilities,), (novelty,) = self._classify(*self._network.run(None, inputs))
        best = probabilities.argmax()
        return Recognition(
            dict(zip(self.classes, probabilities.tolist(), strict=True)),
            self.classes[best],
            float(probabilities[best]),
            novelty.item(),
        )

    def why_unfamiliar(self, face: FaceSettings) -> str:
        reason = "the picture is unlike those that the model was trained on"
        if face.corners and not self.face.corners:
            return f"{reason}, which were whole pictures: train with these corners"
        return reason

    def replay(self, what: str, known_answers: bytes) -> None:
        """Refuse a model that does not answer as it did in training."""
        known = np.load(io.BytesIO(known_answers))
        inputs = {each.name: known["picture"] for each in self._network.get_inputs()}
        _, (features,) = self._network.run(None, inputs)
        expected = known["features"][0]
        tolerance = FEATURE_TOLERANCE[self.manifest.cut.precision] * float(expected.max())
        check_answers(what, features, expected, tolerance)
        probabilities, _ = self._classify(known["sketch"], known["features"])
        check_answers(what, probabilities, known["probabilities"], PROBABILITY_TOLERANCE)

    def _classify(self, sketch: np.ndarray, features: np.ndarray) -> list[np.ndarray]:
        return self._head.run(None, {"sketch": sketch, "features": features})
