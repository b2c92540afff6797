"""One request: who asks, with which fields, and how to answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote, unquote

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from sinterwatch.errors import InputError
from sinterwatch.messages.envelope import explain
from sinterwatch.overview import CameraOverview, Overview
from sinterwatch.web import status
from sinterwatch.web.auth import Principal
from sinterwatch.web.site import Site
from sinterwatch.web.templating import link


@dataclass(frozen=True)
class RequestContext:
    site: Site
    request: Request
    principal: Principal | None  # None only where a view is open to all
    fields: Mapping[str, str]  # the query, or the form that was posted
    overview: Overview
    now: datetime

    @property
    def user(self) -> str:
        assert self.principal is not None
        return self.principal.name

    @property
    def address(self) -> str:
        """The path and query that were asked for, less the token."""
        return self.address_with(token=None)

    def address_with(self, /, **changes: object) -> str:
        """The address that was asked for, with these values changed. None removes one."""
        steps = self.request.scope["path"].split("/")[1:]
        return link(*steps, **{**self.request.query_params, **changes})

    @property
    def camera_name(self) -> str:
        name = self.request.path_params["camera"]
        if name not in self.overview.cameras:
            raise HTTPException(404, f"There is no camera named {name}.")
        return name

    @property
    def camera(self) -> CameraOverview:
        return self.overview.cameras[self.camera_name]

    def read[Fields: BaseModel](self, form: type[Fields], **ours: object) -> Fields:
        filled = {name: text for name, text in self.fields.items() if text}
        try:
            return form.model_validate(filled | ours)
        except ValidationError as error:
            raise InputError(explain(error)) from error

    def record(self, action: str, detail: str) -> None:
        self.site.plant.record_action(self.user, action, detail)

    def render(self, template: str, status_code: int = 200, /, **values: object) -> Response:
        kind, _, notice = unquote(self.request.cookies.get(self._notice_cookie, "")).partition(":")
        # A page's refreshes must not use up a notice that is meant for another tab.
        shows_notice = notice and self.request.headers.get("x-refresh") is None
        html = self.site.templates.get_template(template).render(
            overview=self.overview,
            principal=self.principal,
            has_logins=bool(self.site.settings.logins),
            here=self.address,
            chosen=self.request.path_params.get("camera"),
            now=self.now,
            stale=status.is_stale(self.overview, self.now),
            alarms=status.alarms_by_urgency(self.overview),
            notice=(kind, notice) if shows_notice else None,
            **values,
        )
        response = HTMLResponse(html, status_code)
        if shows_notice:
            response.delete_cookie(self._notice_cookie)
        return response

    def redirect(self, address: str, notice: str = "", *, refused: bool = False) -> Response:
        """Send the browser on, with a line to show there."""
        # Only our own paths: browsers read `//host` and `/\\host` as another site.
        is_ours = address.startswith("/") and address[1:2] not in ("/", "\\")
        response = RedirectResponse(address if is_ours else "/", 303)
        if notice:
            text = quote(f"{'refused' if refused else 'done'}:{notice[:400]}", safe="")
            response.set_cookie(self._notice_cookie, text, 30, httponly=True, samesite="strict")
        return response

    @property
    def _notice_cookie(self) -> str:
        return f"{self.site.auth.session_cookie}-notice"
