"""Aim: try corners for the face, and get the lines for the config. Nothing here is stored."""

import json
from typing import Literal

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.drawing import pictures
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import explain
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web.site import Visit
from sinterwatch.web.views.images import FACE_BOX, WHOLE_BOX, jpeg

CORNERS = ("top left", "top right", "bottom right", "bottom left")
FIRST_GUESS = ((0.1, 0.35), (0.9, 0.35), (0.9, 0.65), (0.1, 0.65))


class _Choice(BaseModel):
    picture: Literal["live", "key"] = "live"


def show(visit: Visit) -> Response:
    tried, face, fault = _tried(visit), None, None
    try:
        face = _face(tried)
    except InputError as error:
        fault = str(error)
    return visit.page(
        "aim.html",
        camera=visit.camera,
        picture=visit.read(_Choice).picture,
        frame=_frame(visit),
        corners=CORNERS,
        tried=tried,
        fault=fault,
        lines=face and _config_lines(visit.camera_name, face),
        in_use=face == visit.camera.face,
    )


def frame(visit: Visit) -> Response:
    shown = _existing(_frame(visit))
    picture = visit.site.jpegs.get(
        ("aim", visit.camera_name, shown.time, shown.clock, shown.pixels.shape),
        lambda: pictures.as_jpeg(pictures.whole_picture(shown, WHOLE_BOX, lift=True)),
    )
    return jpeg(picture)


def face(visit: Visit) -> Response:
    strip = pictures.face_picture(_existing(_frame(visit)), FACE_BOX, _face(_tried(visit)))
    return jpeg(pictures.as_jpeg(strip))


def _frame(visit: Visit) -> Frame | None:
    camera = visit.camera
    return camera.key_frame if visit.read(_Choice).picture == "key" else camera.preview


def _existing(shown: Frame | None) -> Frame:
    if shown is None:
        raise HTTPException(404, "The camera has sent no such picture yet.")
    return shown


def _tried(visit: Visit) -> dict[str, str]:
    """The form's fields: what was typed or dragged, else what the config has."""
    configured = visit.camera.face
    fields = {"aspect": "" if configured.aspect is None else f"{configured.aspect:g}"}
    for index, (x, y) in enumerate(configured.corners or FIRST_GUESS):
        fields |= {f"x{index}": f"{x:g}", f"y{index}": f"{y:g}"}
    return {name: visit.fields.get(name, text) for name, text in fields.items()}


def _face(tried: dict[str, str]) -> FaceSettings:
    corners = [[tried[f"x{index}"], tried[f"y{index}"]] for index in range(4)]
    try:
        return FaceSettings.model_validate({"corners": corners, "aspect": tried["aspect"] or None})
    except ValidationError as error:
        raise InputError(explain(error)) from error


def _config_lines(camera: str, face: FaceSettings) -> str:
    values = face.model_dump(mode="json", exclude_none=True)
    lines = [f"{name} = {json.dumps(value)}" for name, value in values.items()]
    return "\n".join([f"[cameras.{camera}.face]", *lines])
