"""History: verdicts, alarms, heats and actions, and the frame behind each while it is kept."""

import sqlite3
from typing import Any

from pydantic import BaseModel, Field
from starlette.datastructures import URL
from starlette.responses import Response

from sinterwatch.drawing.thermal import scale_for
from sinterwatch.errors import InputError
from sinterwatch.journal.history import NEWEST, Cursor, RowPage
from sinterwatch.labels.store import usual_classes
from sinterwatch.messages.sinter import UNKNOWN
from sinterwatch.tables.times import parse_bound
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import in_burn_order
from sinterwatch.web.views.images import face_of


class Paging(BaseModel):
    limit: int = Field(default=50, ge=1, le=500)
    until: str | None = Field(default=None, description="A time, as a person types it.")
    before: float = Field(default=NEWEST.time, allow_inf_nan=False)
    seq: int = Field(default=0, ge=0, lt=2**63)


def paging(context: RequestContext) -> tuple[Cursor, int]:
    asked = context.read(Paging)
    if asked.until is None:
        return Cursor(asked.before, asked.seq), asked.limit
    return Cursor(parse_bound(asked.until, context.site.zone).timestamp()), asked.limit


def older_address(context: RequestContext, page: RowPage[Any]) -> str | None:
    if page.older is None:
        return None
    query = URL(context.address).remove_query_params("until")
    return str(query.include_query_params(before=page.older.time, seq=page.older.seq))


def verdicts(context: RequestContext) -> Response:
    state = context.fields.get("state") or None
    page = context.site.history.verdicts(context.camera_name, *paging(context), state)
    kept = context.site.archive.kept([row.id for row in page.rows])
    camera = context.camera
    classes = camera.model.classes if camera.model else usual_classes(camera.normal)
    states = in_burn_order([*classes, UNKNOWN, state or UNKNOWN], camera.normal)
    return _list(context, "verdicts", page, kept=kept, camera=camera, state=state, states=states)


def events(context: RequestContext) -> Response:
    page = context.site.history.events(*paging(context))
    behind = [str(row.evidence["verdict"]) for row in page.rows if row.evidence.get("verdict")]
    return _list(context, "events", page, kept=context.site.archive.kept(behind))


def heats(context: RequestContext) -> Response:
    return _list(context, "heats", context.site.history.heats(*paging(context)))


def actions(context: RequestContext) -> Response:
    return _list(context, "actions", context.site.history.actions(*paging(context)))


def verdict(context: RequestContext) -> Response:
    site, verdict_id = context.site, context.request.path_params["id"]
    frame, shown = site.frame_and_verdict(verdict_id, context.overview) or (
        None,
        site.verdict(verdict_id),
    )
    try:
        earlier, later = site.history.neighbours(shown)
    except (sqlite3.Error, InputError):  # a frame can be shown without the journal
        earlier = later = None
    return context.render(
        "verdict.html",
        earlier=earlier,
        later=later,
        verdict=shown,
        camera=context.overview.cameras.get(shown.camera or ""),
        face=face_of(context, shown),
        has_frame=frame is not None,
        is_archived=site.archive.entry(verdict_id) is not None,
        scale=frame and scale_for(frame),
        label=site.labels.get(verdict_id),
    )


def _list(context: RequestContext, name: str, page: RowPage[Any], **values: object) -> Response:
    return context.render(
        f"history/{name}.html",
        rows=page.rows,
        older=older_address(context, page),
        until=context.fields.get("until", ""),
        **values,
    )
