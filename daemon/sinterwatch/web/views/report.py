"""Report: a shift or any other span on one sheet, as `sinterwatch report` writes it."""

import threading
from datetime import datetime, timedelta

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from sinterwatch.errors import InputError
from sinterwatch.journal.spans import read_span
from sinterwatch.reports.shift.sheet import ReportedCamera, build_sheet
from sinterwatch.web.context import RequestContext
from sinterwatch.web.forms import typed_bound
from sinterwatch.web.templating import link
from sinterwatch.web.views.models import REPORT_POLICY

HOURS = {"8 h": 8, "12 h": 12, "24 h": 24, "7 d": 7 * 24, "30 d": 30 * 24}
# The daemon's own process makes the sheet, on one of the few web threads.
MAX_VERDICTS = 400_000
_at_work = threading.BoundedSemaphore(2)


def show(context: RequestContext) -> Response:
    asked = {name: context.fields.get(name) or None for name in ("since", "until", "last")}
    try:
        since, problem = _bounds(context)[0], None
    except InputError as error:
        since, problem = context.now, str(error)
    return context.render(
        "report.html",
        400 if problem else 200,
        asked=asked,
        since=since,
        problem=problem,
        spans=HOURS,
        last=None if asked["since"] else _last(context),
        sheet=link("report", "sheet", **asked),
    )


def sheet(context: RequestContext) -> Response:
    """A refusal is plain text, since the usual refusal may not be shown in a frame."""
    headers = {"content-security-policy": f"{REPORT_POLICY}; frame-ancestors 'self'"}
    if not _at_work.acquire(blocking=False):
        return PlainTextResponse("The daemon is busy with other reports. Try again.", 503, headers)
    try:
        return HTMLResponse(_html(context), headers=headers)
    except InputError as error:
        return PlainTextResponse(str(error), 400, headers)
    finally:
        _at_work.release()


def _html(context: RequestContext) -> bytes:
    site, overview = context.site, context.overview
    cameras = {
        name: ReportedCamera(each.normal, each.face, each.many_frames_a_pallet)
        for name, each in overview.cameras.items()
    }
    with read_span(site.state_dir, *(each.timestamp() for each in _bounds(context))) as span:
        if (count := sum(span.verdict_counts().values())) > MAX_VERDICTS:
            raise InputError(
                f"This time range has {count:,} verdicts. The limit here is {MAX_VERDICTS:,}. "
                "Choose a shorter range, or use `sinterwatch report`."
            )
        has_bof = overview.bof is not None
        return build_sheet(span, cameras, site.plant.signals(), has_bof, site.zone).html


def _bounds(context: RequestContext) -> tuple[datetime, datetime]:
    since, until, zone = context.fields.get("since"), context.fields.get("until"), context.site.zone
    end = typed_bound("until", until, zone, is_end=True) if until else context.now
    start = end - timedelta(hours=HOURS[_last(context)])
    if since:
        start = typed_bound("since", since, zone, is_end=False)
    if start >= end:
        raise InputError("The time range is empty: its start must be before its end.")
    return start, end


def _last(context: RequestContext) -> str:
    return last if (last := context.fields.get("last", "")) in HOURS else "8 h"
