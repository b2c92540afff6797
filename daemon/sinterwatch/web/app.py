"""The routes, and the checks that every request passes before its view."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import Executor
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import utc_now
from sinterwatch.web.context import RequestContext
from sinterwatch.web.site import Site
from sinterwatch.web.templating import FOLDER, link
from sinterwatch.web.views import (
    aim,
    api,
    gallery,
    history,
    images,
    label,
    live,
    models,
    report,
    signin,
)

log = logging.getLogger(__name__)

View = Callable[[RequestContext], Response]

MAX_BODY_BYTES = 16_384

VIEWS: dict[str, View] = {
    "GET /": live.show,
    "GET /banner": live.banner,
    "POST /alarms": live.command,
    "GET /cameras/{camera}/aim": aim.show,
    "GET /cameras/{camera}/label": label.show,
    "POST /cameras/{camera}/label": label.add,
    "POST /cameras/{camera}/label/skip": label.skip,
    "POST /cameras/{camera}/label/undo": label.undo,
    "POST /cameras/{camera}/label/range": label.add_range,
    "GET /cameras/{camera}/gallery": gallery.show,
    "POST /cameras/{camera}/gallery": gallery.relabel,
    "GET /cameras/{camera}/models": models.show,
    "GET /cameras/{camera}/models/{version}/report": models.report,
    "POST /cameras/{camera}/models/promote": models.promote,
    "POST /cameras/{camera}/models/rollback": models.rollback,
    "GET /bof/models": models.show,
    "GET /bof/models/{version}/report": models.report,
    "POST /bof/models/promote": models.promote,
    "POST /bof/models/rollback": models.rollback,
    "GET /cameras/{camera}/history": history.verdicts,
    "GET /cameras/{camera}/history/near": history.near,
    "GET /history/alarms": history.events,
    "GET /history/heats": history.heats,
    "GET /history/actions": history.actions,
    "GET /verdicts/{id}": history.verdict,
    "GET /verdicts/{id}/frame.jpg": images.frame,
    "GET /verdicts/{id}/face.jpg": images.face,
    "GET /cameras/{camera}/key-frame.jpg": images.key_frame,
    "GET /cameras/{camera}/live.jpg": images.live,
    "GET /cameras/{camera}/aim/frame.jpg": aim.frame,
    "GET /cameras/{camera}/aim/face.jpg": aim.face,
    "GET /report": report.show,
    "GET /report/sheet": report.sheet,
    "GET /api/overview": api.overview,
    "GET /api/cameras/{camera}/verdicts": api.verdicts,
    "GET /api/verdicts/{id}": api.verdict,
    "GET /api/events": api.events,
    "GET /api/heats": api.heats,
    "GET /healthz": api.health,
    "GET /login": signin.show,
    "POST /login": signin.sign_in,
    "POST /logout": signin.sign_out,
}
PUBLIC_VIEWS = (api.health, signin.show, signin.sign_in, signin.sign_out)

HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def build_app(site: Site, threads: Executor) -> Starlette:
    threads.submit(site.warm_up)

    def route(address: str, view: View) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = await request.body()
            except ClientDisconnect:
                return Response(status_code=400)
            loop = asyncio.get_running_loop()
            response = await loop.run_in_executor(threads, _answer, site, view, request, body)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        method, path = address.split()
        return Route(path, endpoint, methods=[method])

    static = Mount("/static", StaticFiles(directory=FOLDER / "static"))
    routes = [route(address, view) for address, view in VIEWS.items()]
    return Starlette(
        routes=[*routes, static],
        exception_handlers={404: _no_such_route, 405: _no_such_route},
        max_body_size=MAX_BODY_BYTES,
    )


async def _no_such_route(request: Request, refusal: Exception) -> Response:
    assert isinstance(refusal, HTTPException)
    reason = "This address does not exist."
    if refusal.status_code == 405:
        reason = f"This address does not accept {request.method}."
    return JSONResponse(
        {"error": reason}, refusal.status_code, {**HEADERS, **(refusal.headers or {})}
    )


def _answer(site: Site, view: View, request: Request, body: bytes) -> Response:
    acts = request.method == "POST"
    fields = dict(parse_qsl(body.decode(errors="replace")) if acts else request.query_params)
    auth = site.auth  # a reload may replace it, and all checks must be of one config
    auth.sessions.save_again()
    principal = auth.authenticate(request)
    try:
        auth.check_host(request)
        if acts:
            auth.check_origin(request)
    except HTTPException as refusal:
        return JSONResponse({"error": refusal.detail}, refusal.status_code)

    context = RequestContext(site, request, principal, fields, site.plant.overview(), utc_now())
    if view not in PUBLIC_VIEWS:
        if principal is None:
            return _ask_to_sign_in(context)
        if acts and not principal.may_act:
            return _refuse(context, 403, "The token is read-only. Sign in to make changes.")
        if _is_page(request) and site.auth.is_token(fields.get("token", "")):
            return signin.keep_token(context)
    # Windows share one session, so a handover in one changes who acts in all.
    if acts and principal and fields.get("operator", principal.name) != principal.name:
        notice = f"Nothing was done: {principal.name} is signed in now. Try again."
        return context.redirect(fields.get("back", "/"), notice, refused=True)
    try:
        return view(context)
    except HTTPException as refusal:
        return _refuse(context, refusal.status_code, refusal.detail)
    except InputError as error:
        if acts:
            return context.redirect(fields.get("back", "/"), str(error), refused=True)
        return _refuse(context, 400, str(error))
    except TimeoutError:
        return _refuse(
            context, 503, "The daemon did not answer. Check whether the action was done."
        )
    except (OSError, sqlite3.Error) as error:
        log.warning("web storage error", extra={"path": request.url.path, "cause": str(error)})
        return _refuse(context, 503, f"The state folder cannot be used: {error}")


def _is_page(request: Request) -> bool:
    path = request.url.path
    return not (path.startswith("/api/") or path.endswith(".jpg") or "x-refresh" in request.headers)


def _ask_to_sign_in(context: RequestContext) -> Response:
    if not _is_page(context.request):
        error = {"error": "Sign in, or send the read-only token."}
        return JSONResponse(error, 401, {"www-authenticate": "Bearer"})
    if context.request.method == "POST":
        login = link("login", back=context.fields.get("back"))
        return context.redirect(login, "Nothing was done: sign in, then try again.", refused=True)
    return context.redirect(link("login", back=context.address))


def _refuse(context: RequestContext, status: int, reason: str) -> Response:
    if _is_page(context.request):
        return context.render("refusal.html", status, reason=reason)
    return JSONResponse({"error": reason}, status)
