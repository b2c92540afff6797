"""The JSON API, which only reads, and the health check. Messages are as on MQTT."""

from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from sinterwatch.journal.history import RowPage
from sinterwatch.web import status
from sinterwatch.web.site import Visit
from sinterwatch.web.views.history import older_address, paging


def health(visit: Visit) -> Response:
    problems = status.daemon_problems(visit.overview, visit.now)
    return _json({"healthy": not problems, "problems": problems}, 503 if problems else 200)


def overview(visit: Visit) -> Response:
    seen, now = visit.overview, visit.now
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


def verdicts(visit: Visit) -> Response:
    state = visit.fields.get("state")
    return _rows(visit, visit.site.history.verdicts(visit.camera_name, *paging(visit), state))


def verdict(visit: Visit) -> Response:
    return _json(visit.site.verdict(visit.request.path_params["id"]))


def events(visit: Visit) -> Response:
    return _rows(visit, visit.site.history.events(*paging(visit)))


def heats(visit: Visit) -> Response:
    return _rows(visit, visit.site.history.heats(*paging(visit)))


def _rows(visit: Visit, page: RowPage[Any]) -> Response:
    return _json({"rows": page.rows, "older": older_address(visit, page)})


def _json(content: object, status: int = 200) -> Response:
    body = to_json(content, by_alias=True, inf_nan_mode="null")
    return Response(body, status, media_type="application/json")
