"""History: verdicts, alarms, heats and actions, and the frame behind each while it is kept."""

import sqlite3
from collections.abc import Callable
from typing import Any, get_args

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.alarms.conditions import BOF
from sinterwatch.bof.labels import TOO_COLD, TOO_HOT
from sinterwatch.drawing.thermal import scale_for
from sinterwatch.errors import InputError
from sinterwatch.journal.history import NEWEST, Cursor, HeatRow, RowPage
from sinterwatch.labels.store import usual_classes
from sinterwatch.messages.alarms import Event, Priority
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.sinter import UNKNOWN, Verdict
from sinterwatch.web.actions import label_actions, model_actions
from sinterwatch.web.context import RequestContext
from sinterwatch.web.forms import FieldError, typed_bound
from sinterwatch.web.templating import in_burn_order, link

ROWS_ABOVE_CHOSEN = 5
NO_ROWS: RowPage[Any] = RowPage([], None, None)


class Paging(BaseModel):
    limit: int = Field(default=50, ge=1, le=500)
    until: str | None = Field(default=None, description="A time, as a person types it.")
    before: float = Field(default=NEWEST.time, allow_inf_nan=False)
    seq: int = Field(default=0, ge=0, lt=2**63)


class VerdictQuery(Paging):
    state: str | None = None


class EventQuery(Paging):
    source: str | None = None
    priority: Priority | None = None


class HeatQuery(Paging):
    heat_id: str | None = None
    converter: str | None = None


class _Pointer(BaseModel):
    time: float | None = Field(default=None, ge=0, le=1e11)
    reach: float = Field(default=0, ge=0)
    state: str | None = None


def verdict_rows(context: RequestContext, *, by_frame: bool = False) -> RowPage[Verdict]:
    history, name, asked = context.site.history, _camera_name(context), context.read(VerdictQuery)
    start = _start(context, asked)
    if by_frame and asked.until:
        start = history.taken_before(name, start.time)
    return history.verdicts(name, start, asked.limit, asked.state)


def event_rows(context: RequestContext) -> RowPage[Event]:
    asked, history = context.read(EventQuery), context.site.history
    return history.events(_start(context, asked), asked.limit, asked.source, asked.priority)


def heat_rows(context: RequestContext) -> RowPage[HeatRow]:
    asked, history = context.read(HeatQuery), context.site.history
    heat_id = asked.heat_id and asked.heat_id.strip()
    return history.heats(_start(context, asked), asked.limit, heat_id, asked.converter)


def address_at(context: RequestContext, start: Cursor | None, **changes: object) -> str | None:
    """The same list with the same filters, from another row on."""
    if start is None:
        return None
    before, seq = (None, None) if start == NEWEST else start
    return context.address_with(until=None, chosen=None, before=before, seq=seq, **changes)


def verdicts(context: RequestContext) -> Response:
    page, errors = _find(lambda: verdict_rows(context, by_frame=True))
    camera = context.overview.cameras.get(_camera_name(context))
    normal = camera.normal if camera else "normal"
    classes = camera.model.classes if camera and camera.model else usual_classes(normal)
    states = in_burn_order([*classes, UNKNOWN, context.fields.get("state") or UNKNOWN], normal)
    kept = context.site.archive.kept([row.id for row in page.rows])
    return _list(context, "verdicts", page, errors, kept=kept, normal=normal, states=states)


def near(context: RequestContext) -> Response:
    """Open the history at the pallet under the pointer, which may be on one state's lane."""
    history, name, pointer = context.site.history, _camera_name(context), context.read(_Pointer)
    time = context.now.timestamp() if pointer.time is None else pointer.time
    found = history.nearest(name, time, pointer.reach, pointer.state)
    chosen, time = found or history.nearest(name, time, pointer.reach, None) or (None, time)
    start = Cursor(time)
    if chosen:
        start = history.verdicts(name, start, ROWS_ABOVE_CHOSEN + 1).newer or NEWEST
    place = {} if start == NEWEST else {"before": start.time, "seq": start.seq}
    return context.redirect(link("cameras", name, "history", chosen=chosen, **place))


def events(context: RequestContext) -> Response:
    page, errors = _find(lambda: event_rows(context))
    behind = [str(row.evidence["verdict"]) for row in page.rows if row.evidence.get("verdict")]
    return _list(
        context,
        "events",
        page,
        errors,
        kept=context.site.archive.kept(behind),
        sources=context.site.history.alarm_sources(),
        priorities=get_args(Priority)[::-1],
    )


def heats(context: RequestContext) -> Response:
    page, errors = _find(lambda: heat_rows(context))
    # Models differ in their tolerances, so rows may differ in their labels.
    results = [row.result for row in page.rows if isinstance(row.result, HeatResult)]
    labels = {name for result in results for name in result.probabilities}
    within = sorted(labels - {TOO_COLD, TOO_HOT}, key=lambda name: float(name.rpartition("_")[2]))
    return _list(context, "heats", page, errors, labels=[*within, TOO_COLD, TOO_HOT])


def actions(context: RequestContext) -> Response:
    site, asked = context.site, context.read(Paging)
    streams = {*context.overview.cameras, *site.history.cameras(), BOF}
    others = [*label_actions(site.labels), *model_actions(site.state_dir, streams)]
    page, errors = _find(lambda: site.history.actions(_start(context, asked), asked.limit, others))
    return _list(context, "actions", page, errors)


def verdict(context: RequestContext) -> Response:
    site, verdict_id = context.site, context.request.path_params["id"]
    try:
        judged, damage = site.judged_frame(verdict_id, context.overview), None
    except InputError as error:
        judged, damage = None, str(error)
    shown = judged.verdict if judged else site.verdict(verdict_id)
    try:
        earlier, later = site.history.neighbours(shown)
    except sqlite3.Error, InputError:  # a frame can be shown without the journal
        earlier = later = None
    return context.render(
        "verdict.html",
        earlier=earlier,
        later=later,
        verdict=shown,
        camera=context.overview.cameras.get(shown.camera or ""),
        face=judged and judged.face,
        damage=damage,
        is_archived=site.archive.entry(verdict_id) is not None,
        scale=judged and scale_for(judged.frame),
        label=site.labels.get(verdict_id),
    )


def _camera_name(context: RequestContext) -> str:
    """A camera that was taken out of the config still has its history."""
    name = context.request.path_params["camera"]
    if name not in context.overview.cameras and context.site.history.first_time(name) is None:
        raise HTTPException(404, f"There is no camera named {name}.")
    return name


def _start(context: RequestContext, asked: Paging) -> Cursor:
    if asked.until is None:
        return Cursor(asked.before, asked.seq)
    return Cursor(typed_bound("until", asked.until, context.site.zone, is_end=True).timestamp())


def _find(rows: Callable[[], RowPage[Any]]) -> tuple[RowPage[Any], dict[str, str]]:
    try:
        return rows(), {}
    except FieldError as error:
        return NO_ROWS, {error.field: error.problem}


def _list(
    context: RequestContext, name: str, page: RowPage[Any], errors: dict[str, str], **values: object
) -> Response:
    starts = {"Newest": page.newer and NEWEST, "Newer": page.newer, "Older": page.older}
    return context.render(
        f"history/{name}.html",
        400 if errors else 200,
        rows=page.rows,
        pages={text: address_at(context, start, token=None) for text, start in starts.items()},
        asked=context.fields,
        errors=errors,
        cameras=list(dict.fromkeys([*context.overview.cameras, *context.site.history.cameras()])),
        **values,
    )
