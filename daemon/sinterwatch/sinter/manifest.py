"""What a sinter bundle holds."""

import hashlib
from typing import Any, Literal

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from sinterwatch.bundle.manifest import Manifest, Section
from sinterwatch.frames.frame import CameraInfo, Frame
from sinterwatch.sinter.layer_limits import LayerLimits
from sinterwatch.sinter.preprocess import InputSpec
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings

NETWORK = "network.onnx"  # picture, surroundings -> sketch, features
HEAD = "head.onnx"  # sketch, features -> probabilities, novelty
KNOWN_ANSWERS = "known-answers.npz"
TRAINED_ON = "trained-on.txt"  # a frame's digest a line

Pooling = Literal["global", "bands", "peaks"]


class Cut(Section):
    """Which of the ResNeXt's stages give the features, and what the network is given."""

    stages: list[int]
    size: tuple[int, int]
    pooling: list[Pooling]
    profile: bool = Field(default=False, description="The face's own heat, row by row, is added.")
    precision: Literal["float32", "int8"] = "float32"

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "stage" in fields:
            return fields | {"stages": [fields["stage"]], "pooling": [fields.get("pooling")]}
        return fields

    def __str__(self) -> str:
        stages = "stage" + "s" * (len(self.stages) > 1) + " " + "+".join(map(str, self.stages))
        pooling = f"{'+'.join(self.pooling)} pooling" + ", with the profile" * self.profile
        return f"{stages} at {self.size[0]}x{self.size[1]}, {pooling}, {self.precision}"


class RedLayerRule(Section):
    """A logistic regression on the red layer's figures. Reports show it as a baseline."""

    settings: RedLayerSettings
    slopes: list[list[float]]  # (classes, figures)
    intercepts: list[float]

    def predict(self, figures: np.ndarray) -> np.ndarray:
        return (figures @ np.transpose(self.slopes) + self.intercepts).argmax(axis=1)


class ClassRecord(Section):
    frames: int
    episodes: int = Field(description="Independent stretches of time that those frames come from.")
    held_out_frames: int
    held_out_recall: float | None
    validated: bool = Field(description="False if there are too few to trust that figure.")


class SinterManifest(Manifest):
    kind: Literal["sinter"] = "sinter"
    classes: dict[str, ClassRecord] = Field(description="In the order of the probabilities.")
    input_spec: InputSpec = Field(validation_alias=AliasChoices("input_spec", "intake"))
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
    red_layer_rule: RedLayerRule | None = None
    warnings: list[str] = Field(default=[], description="All that training warned of.")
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
