"""Pictures. Each is drawn when it is first asked for, and once however many screens show it."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.drawing import pictures
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import Verdict
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web import status
from sinterwatch.web.site import Visit
from sinterwatch.web.wording import digest, words

WHOLE_BOX, FACE_BOX, LIVE_BOX = (1024, 768), (1200, 400), (512, 384)
KEPT = {"cache-control": "private, max-age=3600"}


def frame(visit: Visit) -> Response:
    shown, verdict, region = _judged(visit)
    picture = visit.site.jpegs.get(
        ("frame", verdict.id, digest(region)),
        lambda: pictures.as_jpeg(pictures.whole_picture(shown, WHOLE_BOX, region)),
    )
    return jpeg(picture, KEPT)


def face(visit: Visit) -> Response:
    shown, verdict, region = _judged(visit)
    layer = None if "plain" in visit.fields else verdict.red_layer
    picture = visit.site.jpegs.get(
        ("face", verdict.id, digest(region), layer is None),
        lambda: pictures.as_jpeg(pictures.face_picture(shown, FACE_BOX, region, layer)),
    )
    return jpeg(picture, KEPT)


def live(visit: Visit) -> Response:
    preview, region = visit.camera.preview, visit.camera.face
    if preview is None:
        raise HTTPException(404, "The camera has sent no picture yet.")
    picture = visit.site.jpegs.get(
        ("live", visit.camera_name, preview.time, preview.clock, digest(region)),
        lambda: pictures.as_jpeg(pictures.whole_picture(preview, LIVE_BOX, region)),
    )
    return jpeg(picture)


def key_frame(visit: Visit) -> Response:
    """Always a picture, for a dashboard on another site. An old frame says that it is old."""
    name, camera = visit.camera_name, visit.camera
    warning = None
    if not status.key_frame_is_current(visit.overview, camera, visit.now):
        verdict = status.current_verdict(visit.overview, camera, visit.now)
        warning = f"NOT CURRENT ({words(verdict.quality)})"

    def draw() -> bytes:
        if camera.key_frame is None or camera.key_verdict is None:
            return pictures.notice_jpeg(f"{name}: no key frame yet")
        return pictures.annotated_jpeg(camera.key_frame, camera.key_verdict, camera.face, warning)

    key = ("key", name, camera.key_verdict and camera.key_verdict.id, digest(camera.face), warning)
    return jpeg(visit.site.jpegs.get(key, draw), {"cross-origin-resource-policy": "cross-origin"})


def jpeg(picture: bytes, headers: dict[str, str] | None = None) -> Response:
    return Response(picture, media_type="image/jpeg", headers=headers)


def face_of(visit: Visit, verdict: Verdict) -> FaceSettings:
    """As the config has it now, which is also how training will see the frame."""
    camera = visit.overview.cameras.get(verdict.camera or "")
    return camera.face if camera else FaceSettings()


def _judged(visit: Visit) -> tuple[Frame, Verdict, FaceSettings]:
    judged = visit.site.judged_frame(visit.request.path_params["id"], visit.overview)
    if judged is None:
        raise HTTPException(404, "That frame is not kept.")
    return *judged, face_of(visit, judged[1])
