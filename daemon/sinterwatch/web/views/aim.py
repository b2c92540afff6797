"""Aim: try corners for the face, and get the lines for the config. Nothing here is stored."""

import json
import shlex
from typing import Literal

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.drawing import pictures
from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.envelope import explain
from sinterwatch.reports.wording import toml_key
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web.context import RequestContext
from sinterwatch.web.views.images import FACE_BOX, WHOLE_BOX, jpeg

CORNERS = ("top left", "top right", "bottom right", "bottom left")
FIRST_GUESS = ((0.1, 0.35), (0.9, 0.35), (0.9, 0.65), (0.1, 0.65))


class _PictureForm(BaseModel):
    picture: Literal["live", "key"] = "live"


def show(context: RequestContext) -> Response:
    entered, face, fault = _form_values(context), None, None
    try:
        face = _face(entered)
    except InputError as error:
        fault = str(error)
    return context.render(
        "aim.html",
        camera=context.camera,
        picture=context.read(_PictureForm).picture,
        frame=_frame(context),
        corners=CORNERS,
        entered=entered,
        fault=fault,
        lines=face and _config_lines(context.camera_name, face),
        command=face and _command(context.camera_name, face),
        in_use=face == context.camera.face,
    )


def frame(context: RequestContext) -> Response:
    shown = _existing(_frame(context))
    picture = context.site.jpegs(
        ("aim", context.camera_name, shown.time, shown.clock, shown.pixels.shape),
        lambda: pictures.as_jpeg(pictures.whole_picture(shown, WHOLE_BOX, lift=True)),
    )
    return jpeg(picture)


def face(context: RequestContext) -> Response:
    strip = pictures.face_picture(
        _existing(_frame(context)), FACE_BOX, _face(_form_values(context))
    )
    return jpeg(pictures.as_jpeg(strip))


def _frame(context: RequestContext) -> Frame | None:
    camera = context.camera
    return camera.key_frame if context.read(_PictureForm).picture == "key" else camera.preview


def _existing(shown: Frame | None) -> Frame:
    if shown is None:
        raise HTTPException(404, "The camera has not sent this picture yet.")
    return shown


def _form_values(context: RequestContext) -> dict[str, str]:
    """The form's fields: what was typed or dragged, else what the config has."""
    configured = context.camera.face
    fields = {"aspect": "" if configured.aspect is None else str(configured.aspect)}
    for index, (x, y) in enumerate(configured.corners or FIRST_GUESS):
        fields |= {f"x{index}": str(x), f"y{index}": str(y)}
    return {name: context.fields.get(name, text) for name, text in fields.items()}


def _face(entered: dict[str, str]) -> FaceSettings:
    corners = [[entered[f"x{index}"], entered[f"y{index}"]] for index in range(4)]
    try:
        return FaceSettings.model_validate(
            {"corners": corners, "aspect": entered["aspect"] or None}
        )
    except ValidationError as error:
        raise InputError(explain(error)) from error


def _config_lines(camera: str, face: FaceSettings) -> str:
    values = face.model_dump(mode="json", exclude_none=True)
    lines = [f"{name} = {json.dumps(value)}" for name, value in values.items()]
    note = "# If the config file already has this section, replace it"
    return "\n".join([note, f"[cameras.{toml_key(camera)}.face]", *lines])


def _command(camera: str, face: FaceSettings) -> str:
    corners = ",".join(str(share) for corner in face.corners or () for share in corner)
    options = ["--config", "FILE", "--camera", camera, "--corners", corners]
    aspect = ["--aspect", str(face.aspect)] if face.aspect else []
    return shlex.join(["sinterwatch", "aim", *options, *aspect])
