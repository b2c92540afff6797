"""From a frame to the network's input. Training and the daemon both come through here."""

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame, Unit
from sinterwatch.sinter.face import rectify, sample
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.tracking import locate_face

UNIT_NAMES: dict[Unit, str] = {
    "celsius": "degrees (celsius)",
    "counts": "uncalibrated counts",
    "colour": "colour",
}
MARGINS = (0.15, 1)  # of the face's width on each side, and of its height above and below


class InputSpec(BaseModel):
    """What a network takes."""

    model_config = ConfigDict(frozen=True)

    unit: Unit
    size: tuple[int, int]  # width and height of the rectified face
    span: tuple[float, float]  # these values become 0 and 1 in every frame: heat is the signal
    follow_face: bool = False  # cut the face where each frame shows it, not at its usual place

    @property
    def channels(self) -> int:
        return 3 if self.unit == "colour" else 1


def network_inputs(frame: Frame, face: FaceSettings, spec: InputSpec) -> dict[str, np.ndarray]:
    """Following the face would hide a moved camera, so the network also gets what stays put."""
    picture = prepare(frame, face, spec)
    if not spec.follow_face:
        return {"picture": picture}
    surroundings = _surroundings(frame, face, spec) if face.corners else picture
    return {"picture": picture, "surroundings": surroundings}


def prepare(frame: Frame, face: FaceSettings, spec: InputSpec) -> np.ndarray:
    """The rectified face as float32 from 0 to 1, of shape (1, channels, height, width)."""
    if frame.unit != spec.unit:
        raise InputError(
            f"{frame.path or 'the frame'} is in {UNIT_NAMES[frame.unit]}, but the model was trained"
            f" on {UNIT_NAMES[spec.unit]}: use frames in the model's unit, or train a new model"
        )
    face = locate_face(frame, face) if spec.follow_face else face
    low, high = spec.span
    picture = (np.atleast_3d(rectify(frame, face, spec.size)) - low) / (high - low)
    # fmax also turns a dead pixel's NaN into 0.
    return np.ascontiguousarray(np.fmin(np.fmax(picture, 0), 1).transpose(2, 0, 1)[None])


def _surroundings(frame: Frame, face: FaceSettings, spec: InputSpec) -> np.ndarray:
    """The face's usual place with wide margins. It is not clipped: most of it is cool."""
    corners, outward = np.array(face.corners), np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    across_and_down = outward.T @ corners / 2
    wider = face.model_copy(
        update={"corners": (corners + outward * MARGINS @ across_and_down).tolist()}
    )
    width, height = spec.size
    fine = frame.in_unit(sample(frame, wider, (2 * width, 2 * height), (0, 0), cv2.INTER_LINEAR))
    values = np.atleast_3d(cv2.resize(fine, spec.size, interpolation=cv2.INTER_AREA))
    low, high = spec.span
    return np.nan_to_num((values - low) / (high - low), posinf=1, neginf=0).transpose(2, 0, 1)[None]
