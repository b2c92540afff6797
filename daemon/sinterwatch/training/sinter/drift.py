"""Copies of a training frame, as the plant might show it some weeks later."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.sinter.preprocess import InputSpec, network_inputs
from sinterwatch.sinter.settings import WHOLE_PICTURE, FaceSettings

GAINS = (0.88, 1.06)  # dirt dims a window more often than cleaning brightens it
MAX_AIM = 0.015  # of the picture
MAX_BED = 0.08  # of the bed's height


@dataclass(frozen=True)
class CameraDrift:
    gain: float
    aim: tuple[float, float]
    bed: float

    @classmethod
    def draw(cls, digest: str, number: int) -> Self:
        """The frame's content is the seed, so that cached features stay in use."""
        uniform = np.random.default_rng([int(digest, 16), number]).uniform
        aim = uniform(-MAX_AIM, MAX_AIM), uniform(-MAX_AIM, MAX_AIM)
        return cls(uniform(*GAINS), aim, uniform(-MAX_BED, MAX_BED))

    def network_inputs(
        self, frame: Frame, face: FaceSettings, spec: InputSpec
    ) -> dict[str, np.ndarray]:
        corners = np.array(face.corners or WHOLE_PICTURE, float)
        corners[:2] += self.bed * (corners[:2] - corners[[3, 2]])
        corners = (corners + self.aim).clip(0, 1)
        moved = face.model_copy(update={"corners": tuple(map(tuple, corners.tolist()))})
        inputs = network_inputs(frame, moved, spec)
        if spec.unit == "colour":  # black and white end a palette, and stay as they are
            return inputs | {"picture": inputs["picture"] ** (1 / self.gain**2)}
        return inputs | {"picture": np.minimum(inputs["picture"] * self.gain, 1)}
