"""Live: every camera, the alarms, the heats and the daemon's health."""

import sqlite3
import uuid
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from starlette.responses import Response

from sinterwatch.alarms.commands import DEFAULT_SHELVING_SECONDS
from sinterwatch.drawing.thermal import Scale, scale_for
from sinterwatch.errors import InputError
from sinterwatch.journal.history import NEWEST, HeatRow
from sinterwatch.messages.alarms import Command
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.sinter import Verdict
from sinterwatch.overview import CameraOverview
from sinterwatch.web import status
from sinterwatch.web.context import RequestContext
from sinterwatch.web.templating import in_burn_order
from sinterwatch.web.tiles import build_tiles
from sinterwatch.web.trend import SPANS, Trend, build_trend

RECENT_HEATS = 8
TREND_RENEWAL_SECONDS = 5
SHELVING_SECONDS = (900, DEFAULT_SHELVING_SECONDS, 4 * 3600, 8 * 3600)


@dataclass(frozen=True)
class Panel:
    name: str
    camera: CameraOverview
    verdict: Verdict
    is_current: bool  # whether the key frame is the one behind the verdict
    scale: Scale | None
    trend: Trend | None


def show(context: RequestContext) -> Response:
    return context.render(
        "live/index.html",
        panels=[_panel(context, name, camera) for name, camera in context.overview.cameras.items()],
        heats=_recent_heats(context),
        problems=status.daemon_problems(context.overview, context.now),
        spans=SPANS,
        tiles=build_tiles(context.overview, context.now),
        shelving_times=_shelving_times(context.overview.max_shelving_seconds),
    )


def banner(context: RequestContext) -> Response:
    """Only the header, with which the other views keep their alarm line fresh."""
    return context.render("base.html")


def command(context: RequestContext) -> Response:
    order = context.read(Command, id=uuid.uuid4().hex, time=context.now, user=context.user)
    reply = context.site.plant.command(order)
    if reply.outcome == "refused":
        raise InputError(f"Could not {order.action} {order.alarm}: {reply.reason}")
    return context.redirect(context.fields.get("back", "/"))


def _shelving_times(shift: float) -> dict[int, bool]:
    """Those up to a whole shift, each with whether it is the default."""
    times = [*(each for each in SHELVING_SECONDS if each < shift), int(shift)]
    return {each: each == min(DEFAULT_SHELVING_SECONDS, times[-1]) for each in times}


def _panel(context: RequestContext, name: str, camera: CameraOverview) -> Panel:
    key = camera.key_verdict and context.site.judged_frame(camera.key_verdict.id, context.overview)
    return Panel(
        name=name,
        camera=camera,
        verdict=status.current_verdict(context.overview, camera, context.now),
        is_current=status.key_frame_is_current(context.overview, camera, context.now),
        scale=scale_for(key.frame) if key else None,
        trend=_trend(context, name, camera),
    )


def _trend(context: RequestContext, name: str, camera: CameraOverview) -> Trend | None:
    site, span = context.site, context.fields.get("trend")
    classes = in_burn_order(camera.model.classes if camera.model else (), camera.normal)
    played = (
        camera.key_verdict.frame_time if camera.keeps_own_times and camera.key_verdict else None
    )
    end = played + timedelta(seconds=1) if played else context.now
    build = partial(build_trend, site.history, name, classes, span, end, site.zone)
    try:
        return site.trends((name, span, end.timestamp() // TREND_RENEWAL_SECONDS), build)
    except sqlite3.Error, InputError:
        return None  # the view says so; states and alarms need no journal


def _recent_heats(context: RequestContext) -> list[HeatRow] | None:
    try:
        rows = context.site.history.heats(NEWEST, RECENT_HEATS).rows if context.overview.bof else []
    except sqlite3.Error, InputError:
        return None
    return [row for row in rows if isinstance(row.result, HeatResult)]
