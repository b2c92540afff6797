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
from sinterwatch.web.site import Visit
from sinterwatch.web.views.images import face_of
from sinterwatch.web.wording import in_burn_order


class Paging(BaseModel):
    limit: int = Field(default=50, ge=1, le=500)
    until: str | None = Field(default=None, description="A time, as a person types it.")
    before: float = Field(default=NEWEST.time, allow_inf_nan=False)
    seq: int = Field(default=0, ge=0, lt=2**63)


def paging(visit: Visit) -> tuple[Cursor, int]:
    asked = visit.read(Paging)
    if asked.until is None:
        return Cursor(asked.before, asked.seq), asked.limit
    return Cursor(parse_bound(asked.until, visit.site.zone).timestamp()), asked.limit


def older_address(visit: Visit, page: RowPage[Any]) -> str | None:
    if page.older is None:
        return None
    query = URL(visit.address).remove_query_params("until")
    return str(query.include_query_params(before=page.older.time, seq=page.older.seq))


def verdicts(visit: Visit) -> Response:
    state = visit.fields.get("state") or None
    page = visit.site.history.verdicts(visit.camera_name, *paging(visit), state)
    kept = visit.site.archive.kept([row.id for row in page.rows])
    camera = visit.camera
    classes = camera.model.classes if camera.model else usual_classes(camera.normal)
    states = in_burn_order([*classes, UNKNOWN, state or UNKNOWN], camera.normal)
    return _list(visit, "verdicts", page, kept=kept, camera=camera, state=state, states=states)


def events(visit: Visit) -> Response:
    page = visit.site.history.events(*paging(visit))
    behind = [str(row.evidence["verdict"]) for row in page.rows if row.evidence.get("verdict")]
    return _list(visit, "events", page, kept=visit.site.archive.kept(behind))


def heats(visit: Visit) -> Response:
    return _list(visit, "heats", visit.site.history.heats(*paging(visit)))


def actions(visit: Visit) -> Response:
    return _list(visit, "actions", visit.site.history.actions(*paging(visit)))


def verdict(visit: Visit) -> Response:
    site, verdict_id = visit.site, visit.request.path_params["id"]
    frame, shown = site.judged_frame(verdict_id, visit.overview) or (None, site.verdict(verdict_id))
    try:
        earlier, later = site.history.neighbours(shown)
    except (sqlite3.Error, InputError):  # a frame can be shown without the journal
        earlier = later = None
    return visit.page(
        "verdict.html",
        earlier=earlier,
        later=later,
        verdict=shown,
        camera=visit.overview.cameras.get(shown.camera or ""),
        face=face_of(visit, shown),
        has_frame=frame is not None,
        is_archived=site.archive.entry(verdict_id) is not None,
        scale=frame and scale_for(frame),
        label=site.labels.get(verdict_id),
    )


def _list(visit: Visit, name: str, page: RowPage[Any], **values: object) -> Response:
    return visit.page(
        f"history/{name}.html",
        rows=page.rows,
        older=older_address(visit, page),
        until=visit.fields.get("until", ""),
        **values,
    )
