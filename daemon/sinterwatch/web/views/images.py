"""Pictures. Each is drawn when it is first asked for, and once however many screens show it."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.drawing import pictures
from sinterwatch.errors import InputError
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.settings import WatchSettings
from sinterwatch.web import status
from sinterwatch.web.context import RequestContext
from sinterwatch.web.site import JudgedFrame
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
    camera = context.overview.cameras.get(verdict.camera or "")
    edges = camera.red_layer.zone_edges if camera else None
    picture = context.site.jpegs(
        ("face", verdict.id, digest(region), layer is None),
        lambda: pictures.as_jpeg(pictures.face_picture(shown, FACE_BOX, region, layer, edges)),
    )
    return jpeg(picture, KEPT)


def live(context: RequestContext) -> Response:
    preview, region = context.camera.preview, context.camera.face
    if preview is None:
        raise HTTPException(404, "The camera has sent no picture yet.")
    stale = status.is_stale(context.overview, context.now)
    is_old = stale or not status.preview_is_current(context.camera)

    def draw() -> bytes:
        picture = pictures.whole_picture(preview, LIVE_BOX, region)
        return pictures.as_jpeg(pictures.marked(picture, "NOT CURRENT") if is_old else picture)

    key = ("live", context.camera_name, preview.time, preview.clock, digest(region), is_old)
    return jpeg(context.site.jpegs(key, draw))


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
        return pictures.annotated_jpeg(
            camera.key_frame,
            camera.key_verdict,
            camera.key_face,
            warning,
            camera.red_layer.zone_edges,
        )

    key = ("key", name, camera.key_verdict and camera.key_verdict.id, warning)
    return jpeg(context.site.jpegs(key, draw), {"cross-origin-resource-policy": "cross-origin"})


def jpeg(picture: bytes, headers: dict[str, str] | None = None) -> Response:
    return Response(picture, media_type="image/jpeg", headers=headers)


def for_labelling(context: RequestContext, judged: JudgedFrame) -> JudgedFrame:
    """A frame from before the camera was aimed is cut and measured by the present corners."""
    shown, verdict, region = judged
    camera = context.overview.cameras.get(verdict.camera or "")
    if region.corners or camera is None or camera.face.corners is None:
        return judged
    settings = WatchSettings(face=camera.face, red_layer=camera.red_layer)
    layer = verdict.red_layer and measure(shown, settings)
    return JudgedFrame(shown, verdict.model_copy(update={"red_layer": layer}), camera.face)


def _requested_frame(context: RequestContext) -> JudgedFrame:
    try:
        judged = context.site.judged_frame(context.request.path_params["id"], context.overview)
    except InputError as error:
        raise HTTPException(404, f"This frame cannot be read: {error}") from None
    if judged is None:
        raise HTTPException(404, "This frame is not in the archive.")
    return for_labelling(context, judged) if "plain" in context.fields else judged
