"""The JSON API, which only reads, and the health check. Messages are as on MQTT."""

from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from sinterwatch.journal.history import RowPage
from sinterwatch.web import status
from sinterwatch.web.context import RequestContext
from sinterwatch.web.views.history import older_address, paging


def health(context: RequestContext) -> Response:
    problems = status.daemon_problems(context.overview, context.now)
    return _json({"healthy": not problems, "problems": problems}, 503 if problems else 200)


def overview(context: RequestContext) -> Response:
    seen, now = context.overview, context.now
    cameras = {
        name: {
            "verdict": status.current_verdict(seen, camera, now),
            "key_frame": camera.key_verdict and camera.key_verdict.id,
            "health": camera.health,
            "strand": camera.strand,
            "model": camera.model,
            "archive_problem": camera.archive_problem,
        }
        for name, camera in seen.cameras.items()
    }
    return _json(
        {
            "instance": seen.instance,
            "time": seen.time,
            "problems": status.daemon_problems(seen, now),
            "broker_connected": seen.broker_connected,
            "cameras": cameras,
            "bof": seen.bof,
            "alarms": status.alarms_by_urgency(seen),
        }
    )


def verdicts(context: RequestContext) -> Response:
    state = context.fields.get("state")
    return _rows(
        context, context.site.history.verdicts(context.camera_name, *paging(context), state)
    )


def verdict(context: RequestContext) -> Response:
    return _json(context.site.verdict(context.request.path_params["id"]))


def events(context: RequestContext) -> Response:
    return _rows(context, context.site.history.events(*paging(context)))


def heats(context: RequestContext) -> Response:
    return _rows(context, context.site.history.heats(*paging(context)))


def _rows(context: RequestContext, page: RowPage[Any]) -> Response:
    return _json({"rows": page.rows, "older": older_address(context, page)})


def _json(content: object, status: int = 200) -> Response:
    body = to_json(content, by_alias=True, inf_nan_mode="null")
    return Response(body, status, media_type="application/json")
