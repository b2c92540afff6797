"""Pictures. Each is drawn when it is first asked for, and once however many screens show it."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.drawing import pictures
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Verdict
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web import status
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import digest, words

WHOLE_BOX, FACE_BOX, LIVE_BOX = (1024, 768), (1200, 400), (512, 384)
KEPT = {"cache-control": "private, max-age=3600"}


def frame(context: RequestContext) -> Response:
    shown, verdict, region = _requested_frame(context)
    picture = context.site.jpegs(
        ("frame", verdict.id, digest(region)),
        lambda: pictures.as_jpeg(pictures.whole_picture(shown, WHOLE_BOX, region)),
    )
    return jpeg(picture, KEPT)


def face(context: RequestContext) -> Response:
    shown, verdict, region = _requested_frame(context)
    layer = None if "plain" in context.fields else verdict.red_layer
    picture = context.site.jpegs(
        ("face", verdict.id, digest(region), layer is None),
        lambda: pictures.as_jpeg(pictures.face_picture(shown, FACE_BOX, region, layer)),
    )
    return jpeg(picture, KEPT)


def live(context: RequestContext) -> Response:
    preview, region = context.camera.preview, context.camera.face
    if preview is None:
        raise HTTPException(404, "The camera has sent no picture yet.")
    picture = context.site.jpegs(
        ("live", context.camera_name, preview.time, preview.clock, digest(region)),
        lambda: pictures.as_jpeg(pictures.whole_picture(preview, LIVE_BOX, region)),
    )
    return jpeg(picture)


def key_frame(context: RequestContext) -> Response:
    """Always a picture, for a dashboard on another site. An old frame says that it is old."""
    name, camera = context.camera_name, context.camera
    warning = None
    if not status.key_frame_is_current(context.overview, camera, context.now):
        verdict = status.current_verdict(context.overview, camera, context.now)
        warning = f"NOT CURRENT ({words(verdict.quality)})"

    def draw() -> bytes:
        if camera.key_frame is None or camera.key_verdict is None:
            return pictures.notice_jpeg(f"{name}: no key frame yet")
        return pictures.annotated_jpeg(camera.key_frame, camera.key_verdict, camera.face, warning)

    key = ("key", name, camera.key_verdict and camera.key_verdict.id, digest(camera.face), warning)
    return jpeg(context.site.jpegs(key, draw), {"cross-origin-resource-policy": "cross-origin"})


def jpeg(picture: bytes, headers: dict[str, str] | None = None) -> Response:
    return Response(picture, media_type="image/jpeg", headers=headers)


def face_of(context: RequestContext, verdict: Verdict) -> FaceSettings:
    """As the config has it now, which is also how training will see the frame."""
    camera = context.overview.cameras.get(verdict.camera or "")
    return camera.face if camera else FaceSettings()


def _requested_frame(context: RequestContext) -> tuple[Frame, Verdict, FaceSettings]:
    judged = context.site.frame_and_verdict(context.request.path_params["id"], context.overview)
    if judged is None:
        raise HTTPException(404, "That frame is not kept.")
    return *judged, face_of(context, judged[1])
