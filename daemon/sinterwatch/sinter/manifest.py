"""What a sinter bundle holds."""

import hashlib
from typing import Literal

import numpy as np
from pydantic import Field

from sinterwatch.bundle.manifest import Manifest, Section
from sinterwatch.frames.frame import CameraInfo, Frame
from sinterwatch.sinter.layer_limits import LayerLimits
from sinterwatch.sinter.preprocess import Intake
from sinterwatch.sinter.settings import FaceSettings

NETWORK = "network.onnx"  # picture -> sketch, features
HEAD = "head.onnx"  # sketch, features -> probabilities, strangeness
KNOWN_ANSWERS = "known-answers.npz"
TRAINED_ON = "trained-on.txt"  # a frame's digest a line

Pooling = Literal["global", "bands", "peaks"]


class Cut(Section):
    """Where the ResNeXt is cut off, and what it is given."""

    stage: int
    size: tuple[int, int]
    pooling: Pooling
    precision: Literal["float32", "int8"] = "float32"

    def __str__(self) -> str:
        width, height = self.size
        return f"stage {self.stage} at {width}x{height}, {self.pooling} pooling, {self.precision}"


class ClassRecord(Section):
    frames: int
    episodes: int = Field(description="Independent stretches of time that those frames come from.")
    held_out_frames: int
    held_out_recall: float | None
    validated: bool = Field(description="False if there are too few to trust that figure.")


class SinterManifest(Manifest):
    kind: Literal["sinter"] = "sinter"
    classes: dict[str, ClassRecord] = Field(description="In the order of the probabilities.")
    intake: Intake
    face: FaceSettings
    camera: CameraInfo
    pretrained: str
    cut: Cut
    components: int
    mask: list[int] = Field(description="The principal components that the learners see.")
    learner_weights: dict[str, float]
    held_out_macro_f1: float
    held_out_accuracy: float
    seed: int
    recipe: dict[str, object]
    layer_limits: LayerLimits | None = None


def frame_digest(frame: Frame) -> str:
    """Names a frame by its content, whichever file holds it."""
    digest = hashlib.sha256(f"{frame.unit} {frame.pixels.shape}".encode())
    digest.update(np.ascontiguousarray(frame.pixels).data)
    if calibration := frame.calibration:
        digest.update(np.array([calibration.scale, calibration.offset], float).data)
        if calibration.table is not None:
            digest.update(calibration.table.tobytes())
    return digest.hexdigest()[:32]
