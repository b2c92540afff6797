"""What the views share."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached
from dateutil.tz import tzlocal
from starlette.exceptions import HTTPException

from sinterwatch.archive.store import read_note
from sinterwatch.frames.frame import Frame
from sinterwatch.journal.history import History
from sinterwatch.labels.assignment import Assignments
from sinterwatch.labels.store import Labels
from sinterwatch.messages.sinter import Verdict
from sinterwatch.overview import Overview
from sinterwatch.reports.shift.sheet import compile_templates
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.web.auth import Auth
from sinterwatch.web.plant import Plant
from sinterwatch.web.sessions import Sessions
from sinterwatch.web.settings import WebSettings
from sinterwatch.web.templating import build_templates
from sinterwatch.web.trend import Trend

type Cache[Value] = Callable[[Hashable, Callable[[], Value]], Value]


class JudgedFrame(NamedTuple):
    frame: Frame
    verdict: Verdict
    face: FaceSettings  # by which the verdict's figures were measured


def _lru_cache[Value](size: int) -> Cache[Value]:
    """Called with a key and the function that makes its value. Concurrent misses call it once."""
    cache = cached(LRUCache(size), key=lambda key, make: key, condition=threading.Condition())
    return cache(lambda key, make: make())


class Site:
    def __init__(self, settings: WebSettings, plant: Plant, state_dir: Path) -> None:
        self.settings = settings
        self.plant = plant
        self.state_dir = state_dir
        self.auth = Auth(settings, Sessions(state_dir / "sessions.json", settings.logins))
        self.history = History(state_dir)
        self.labels = Labels(state_dir)
        self.assignments = Assignments(self.labels)
        self.archive = self.labels.archive
        self.zone = settings.time_zone or tzlocal()
        self.templates = build_templates(self.zone)
        self.jpegs: Cache[bytes] = _lru_cache(48)
        self.trends: Cache[Trend] = _lru_cache(16)
        self._frames: Cache[JudgedFrame] = _lru_cache(6)

    def apply(self, settings: WebSettings) -> None:
        self.auth.sessions.apply(settings.logins)
        self.settings, self.auth = settings, Auth(settings, self.auth.sessions)

    def warm_up(self) -> None:
        """Spare the first user the wait. What fails here fails again in a view, and is shown."""
        for name in self.templates.list_templates():
            self.templates.get_template(name)
        compile_templates()
        self.labels.current()

    def judged_frame(self, verdict_id: str, overview: Overview) -> JudgedFrame | None:
        """It is held a while, for the pictures that a view is about to ask for."""

        def find() -> JudgedFrame:
            for camera in overview.cameras.values():
                if camera.key_frame and camera.key_verdict and camera.key_verdict.id == verdict_id:
                    return JudgedFrame(camera.key_frame, camera.key_verdict, camera.key_face)
            entry, frame = self.archive.entry(verdict_id), self.archive.frame(verdict_id)
            note = read_note(entry.path) if entry else None
            if frame is None or note is None:
                raise FileNotFoundError(verdict_id)
            now = overview.cameras[note.camera].face if note.camera in overview.cameras else None
            # A note has no aspect, but the bed's shape outlasts a re-aim.
            aspect = now.aspect if now and bool(now.corners) == bool(note.corners) else None
            face = FaceSettings(corners=note.corners, aspect=aspect)
            return JudgedFrame(frame, note.verdict, face)

        try:
            return self._frames(verdict_id, find)
        except FileNotFoundError:
            return None

    def verdict(self, verdict_id: str) -> Verdict:
        """From the archive or the journal, since either may outlast the other."""
        if verdict := self.archive.verdict(verdict_id) or self.history.verdict(verdict_id):
            return verdict
        raise HTTPException(404, "This verdict does not exist, or it has been deleted.")
