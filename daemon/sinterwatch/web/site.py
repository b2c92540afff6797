"""What the views share, and one visit to one of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote

from dateutil.tz import tzlocal
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from sinterwatch.errors import InputError
from sinterwatch.frames.frame import Frame
from sinterwatch.journal.history import History
from sinterwatch.labels.queue import LabelQueue
from sinterwatch.labels.store import Labels
from sinterwatch.messages.envelope import explain
from sinterwatch.messages.sinter import Verdict
from sinterwatch.overview import CameraOverview, Overview
from sinterwatch.web import status
from sinterwatch.web.auth import Door, Visitor
from sinterwatch.web.cache import Recent
from sinterwatch.web.plant import Plant
from sinterwatch.web.settings import WebSettings
from sinterwatch.web.trend import Trend
from sinterwatch.web.wording import build_templates

Fields = TypeVar("Fields", bound=BaseModel)


class Site:
    def __init__(self, settings: WebSettings, plant: Plant, state_dir: Path) -> None:
        self.settings = settings
        self.plant = plant
        self.state_dir = state_dir
        self.door = Door(settings, state_dir)
        self.history = History(state_dir)
        self.labels = Labels(state_dir)
        self.archive = self.labels.archive
        self.queue = LabelQueue(self.labels)
        self.zone = settings.time_zone or tzlocal()
        self.templates = build_templates(self.zone)
        self.jpegs: Recent[bytes] = Recent(48)
        self.trends: Recent[Trend] = Recent(16)
        self._frames: Recent[tuple[Frame, Verdict]] = Recent(4)

    def warm_up(self) -> None:
        """Spare the first visitor the wait. What fails here fails again in a view, and is shown."""
        for name in self.templates.list_templates():
            self.templates.get_template(name)
        self.labels.current()

    def judged_frame(self, verdict_id: str, overview: Overview) -> tuple[Frame, Verdict] | None:
        """It is held a while, for the pictures that a page is about to ask for."""

        def find() -> tuple[Frame, Verdict]:
            for camera in overview.cameras.values():
                if camera.key_frame and camera.key_verdict and camera.key_verdict.id == verdict_id:
                    return camera.key_frame, camera.key_verdict
            frame, verdict = self.archive.frame(verdict_id), self.archive.verdict(verdict_id)
            if frame is None or verdict is None:
                raise FileNotFoundError(verdict_id)
            return frame, verdict

        try:
            return self._frames.get(verdict_id, find)
        except FileNotFoundError:
            return None

    def verdict(self, verdict_id: str) -> Verdict:
        """From the archive or the journal, since either may outlast the other."""
        if verdict := self.archive.verdict(verdict_id) or self.history.verdict(verdict_id):
            return verdict
        raise HTTPException(404, "That verdict is no longer kept.")


@dataclass(frozen=True)
class Visit:
    site: Site
    request: Request
    visitor: Visitor | None  # None only where a view is open to all
    fields: Mapping[str, str]  # the query, or the form that was posted
    overview: Overview
    now: datetime

    @property
    def user(self) -> str:
        assert self.visitor is not None
        return self.visitor.name

    @property
    def address(self) -> str:
        """The path and query that were asked for, less the token."""
        url = self.request.url.remove_query_params("token")
        return str(url.replace(scheme="", netloc=""))

    @property
    def camera_name(self) -> str:
        name = self.request.path_params["camera"]
        if name not in self.overview.cameras:
            raise HTTPException(404, f"There is no camera named {name}.")
        return name

    @property
    def camera(self) -> CameraOverview:
        return self.overview.cameras[self.camera_name]

    def read(self, form: type[Fields], **ours: object) -> Fields:
        filled = {name: text for name, text in self.fields.items() if text}
        try:
            return form.model_validate(filled | ours)
        except ValidationError as error:
            raise InputError(explain(error)) from error

    def record(self, action: str, detail: str) -> None:
        self.site.plant.record_action(self.user, action, detail)

    def page(self, template: str, status_code: int = 200, /, **values: object) -> Response:
        kind, _, notice = unquote(self.request.cookies.get(self._notice_cookie, "")).partition(":")
        # A page's refreshes must not use up a notice that is meant for another tab.
        shows_notice = notice and self.request.headers.get("x-refresh") is None
        html = self.site.templates.get_template(template).render(
            overview=self.overview,
            visitor=self.visitor,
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

    def go(self, address: str, notice: str = "", *, refused: bool = False) -> Response:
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
        return f"{self.site.door.session_cookie}-notice"
