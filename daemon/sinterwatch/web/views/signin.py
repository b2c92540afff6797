"""Signing in and out."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sinterwatch.web.context import RequestContext
from sinterwatch.web.sessions import LIFETIME_SECONDS

TOKEN_COOKIE_SECONDS = 400 * 86400  # the longest that browsers allow
SIGN_OUT_NOT_SAVED = (
    "You are signed out. But the state folder is read-only, so a restart may sign you in again."
)


def show(context: RequestContext, status: int = 200, reason: str | None = None) -> Response:
    if not context.site.settings.logins:
        return context.redirect("/")
    back, user = context.fields.get("back", "/"), context.fields.get("user", "")
    return context.render("login.html", status, back=back, user=user, reason=reason)


def sign_in(context: RequestContext) -> Response:
    if not context.site.settings.logins:
        return context.redirect("/")
    auth, user = context.site.auth, context.fields.get("user", "").strip()
    address = context.request.client.host if context.request.client else "unknown"
    try:
        cookie = auth.sign_in(user, context.fields.get("password", ""), address)
    except HTTPException as refusal:
        return show(context, refusal.status_code, refusal.detail)
    context.site.plant.record_action(user, "sign in", f"from {address}")
    response = context.redirect(context.fields.get("back", "/"))
    _set_cookie(context, response, auth.session_cookie, cookie, LIFETIME_SECONDS)
    return response


def sign_out(context: RequestContext) -> Response:
    auth = context.site.auth
    cookie = context.request.cookies.get(auth.session_cookie, "")
    notice = ""
    if user := auth.sessions.user(cookie):
        notice = "" if auth.sessions.end(cookie) else SIGN_OUT_NOT_SAVED
        context.site.plant.record_action(user, "sign out", "")
    response = context.redirect("/", notice, refused=True)
    response.delete_cookie(auth.session_cookie)
    return response


def keep_token(context: RequestContext) -> Response:
    """Move a wall display's token from its address bar, where all can read it, to a cookie."""
    response = context.redirect(context.address)
    name = context.site.auth.token_cookie
    _set_cookie(context, response, name, context.fields["token"], TOKEN_COOKIE_SECONDS)
    return response


def _set_cookie(
    context: RequestContext, response: Response, name: str, value: str, seconds: int
) -> None:
    secure = context.request.url.scheme == "https"
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
