"""The JSON API, which only reads, and the health check. Messages are as on MQTT."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from starlette.responses import Response

from sinterwatch.errors import InputError
from sinterwatch.journal.history import RowPage
from sinterwatch.web import status
from sinterwatch.web.context import RequestContext
from sinterwatch.web.views import history


def health(context: RequestContext) -> Response:
    problems = status.daemon_problems(context.overview, context.now)
    return _json({"healthy": not problems, "problems": problems}, 503 if problems else 200)


def overview(context: RequestContext) -> Response:
    _check_parameters(context)
    seen, now = context.overview, context.now
    cameras = {
        name: {
            "verdict": status.current_verdict(seen, camera, now),
            "key_frame": camera.key_verdict and camera.key_verdict.id,
            "health": camera.health,
            "strand": camera.strand,
            "signals": camera.signals,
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
    _check_parameters(context, history.VerdictQuery)
    return _rows(context, history.verdict_rows(context))


def verdict(context: RequestContext) -> Response:
    _check_parameters(context)
    return _json(context.site.verdict(context.request.path_params["id"]))


def events(context: RequestContext) -> Response:
    _check_parameters(context, history.EventQuery)
    return _rows(context, history.event_rows(context))


def heats(context: RequestContext) -> Response:
    _check_parameters(context, history.HeatQuery)
    if not context.fields.get("heat_id", "any").strip():
        raise InputError("heat_id is empty: give a heat's number, or omit it")
    return _rows(context, history.heat_rows(context))


def _check_parameters(context: RequestContext, query: type[BaseModel] | None = None) -> None:
    """A filter that was ignored would give wrong rows that look right."""
    known = [*(query.model_fields if query else ()), "token"]
    for name in context.fields:
        if name not in known:
            raise InputError(f"there is no parameter {name[:40]!r}: choose from {', '.join(known)}")
        if len(context.request.query_params.getlist(name)) > 1:
            raise InputError(f"{name} is given more than once: give one value")


def _rows(context: RequestContext, page: RowPage[Any]) -> Response:
    older, newer = (history.address_at(context, start) for start in (page.older, page.newer))
    return _json({"rows": page.rows, "older": older, "newer": newer})


def _json(content: object, status: int = 200) -> Response:
    body = to_json(content, by_alias=True, inf_nan_mode="null")
    return Response(body, status, media_type="application/json")
