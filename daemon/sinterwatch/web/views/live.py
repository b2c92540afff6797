"""Live: every camera, the alarms, the heats and the daemon's health."""

import sqlite3
import uuid
from dataclasses import dataclass
from functools import partial

from starlette.responses import Response

from sinterwatch.drawing.thermal import Scale, scale_for
from sinterwatch.errors import InputError
from sinterwatch.journal.history import NEWEST, Heat
from sinterwatch.messages.alarms import Command
from sinterwatch.messages.sinter import Verdict
from sinterwatch.overview import CameraOverview
from sinterwatch.web import status
from sinterwatch.web.site import Visit
from sinterwatch.web.trend import SPANS, Trend, build_trend
from sinterwatch.web.wording import in_burn_order

RECENT_HEATS = 8
TREND_RENEWAL_SECONDS = 5


@dataclass(frozen=True)
class Panel:
    name: str
    camera: CameraOverview
    verdict: Verdict
    is_current: bool  # whether the key frame is the one behind the verdict
    scale: Scale | None
    trend: Trend | None


def show(visit: Visit) -> Response:
    return visit.page(
        "live/index.html",
        panels=[_panel(visit, name, camera) for name, camera in visit.overview.cameras.items()],
        heats=_recent_heats(visit),
        problems=status.daemon_problems(visit.overview, visit.now),
        spans=SPANS,
    )


def banner(visit: Visit) -> Response:
    """The top of the page alone, with which the other views keep their alarm line fresh."""
    return visit.page("base.html")


def command(visit: Visit) -> Response:
    order = visit.read(Command, id=uuid.uuid4().hex, time=visit.now, user=visit.user)
    reply = visit.site.plant.command(order)
    if reply.outcome == "refused":
        raise InputError(f"Could not {order.action} {order.alarm}: {reply.reason}")
    return visit.go(visit.fields.get("back", "/"))


def _panel(visit: Visit, name: str, camera: CameraOverview) -> Panel:
    key = camera.key_verdict and visit.site.judged_frame(camera.key_verdict.id, visit.overview)
    return Panel(
        name=name,
        camera=camera,
        verdict=status.current_verdict(visit.overview, camera, visit.now),
        is_current=status.key_frame_is_current(visit.overview, camera, visit.now),
        scale=scale_for(key[0]) if key else None,
        trend=_trend(visit, name, camera),
    )


def _trend(visit: Visit, name: str, camera: CameraOverview) -> Trend | None:
    site, span = visit.site, visit.fields.get("trend")
    classes = in_burn_order(camera.model.classes if camera.model else (), camera.normal)
    build = partial(build_trend, site.history, name, classes, span, visit.now, site.zone)
    try:
        return site.trends.get((name, span, visit.now.timestamp() // TREND_RENEWAL_SECONDS), build)
    except (sqlite3.Error, InputError):
        return None  # the page says so; states and alarms need no journal


def _recent_heats(visit: Visit) -> list[Heat] | None:
    try:
        return visit.site.history.heats(NEWEST, RECENT_HEATS).rows if visit.overview.bof else []
    except (sqlite3.Error, InputError):
        return None
