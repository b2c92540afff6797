"""What a camera's capture remembers across restarts: its files, its faults and its clean faces."""

import time
from collections import deque
from dataclasses import dataclass, field, replace

from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.sinter.fouling import REMEMBERED_FACES, FaceSummary
from sinterwatch.sinter.health import HealthState
from sinterwatch.sinter.selector import SelectedFrame

FORMAT_VERSION = 1
# After a change of one of these, pictures cannot be compared with earlier ones.
MEASURING_KEYS = {
    "calibration",
    "features",
    "range_celsius",
    "emissivity",
    "unit",
    "palette",
    "span_celsius",
}


@dataclass(frozen=True, slots=True)
class CaptureState:
    """The small part, which is stored whole as JSON."""

    format_version: int = FORMAT_VERSION
    measuring: str = ""  # the settings that `health` and the faces hold for
    health: HealthState = field(default_factory=HealthState)
    folder: str | None = None
    first_followed: float | None = None  # see FolderProgress


@dataclass(frozen=True, slots=True)
class MemoryUpdate:
    state: CaptureState | None = None
    forget_faces: bool = False
    faces: tuple[FaceSummary, ...] = ()
    files_done: tuple[int, ...] = ()
    files_forgotten: tuple[int, ...] = ()

    @classmethod
    def for_verdict(cls, item: SelectedFrame | Unreadable) -> MemoryUpdate:
        """To be committed with the item's verdict, so that a kill neither loses nor repeats it."""
        if isinstance(item, SelectedFrame) and item.files_passed:
            return cls(files_done=item.files_passed)
        file = (item.frame if isinstance(item, SelectedFrame) else item).followed
        return cls(files_done=(file.id,) if file else ())


@dataclass(slots=True)
class CaptureMemory:
    state: CaptureState = field(default_factory=CaptureState)
    faces: deque[FaceSummary] = field(default_factory=lambda: deque(maxlen=REMEMBERED_FACES))
    files: dict[int, None] = field(default_factory=dict)  # those that are done, the oldest first

    def copy(self) -> CaptureMemory:
        return CaptureMemory(self.state, self.faces.copy(), self.files.copy())

    def apply(self, update: MemoryUpdate) -> None:
        self.state = update.state or self.state
        if update.forget_faces:
            self.faces.clear()
        self.faces.extend(update.faces)
        self.files |= dict.fromkeys(update.files_done)
        for file in update.files_forgotten:
            self.files.pop(file, None)

    def update_for(self, settings: CaptureSettings) -> MemoryUpdate:
        """Drop what does not hold for these settings."""
        state = self.state
        checked = settings.health.fouling_share > 0
        measuring = f"{settings.kind} {checked} {settings.model_dump_json(include=MEASURING_KEYS)}"
        if changed := measuring != state.measuring:
            state = replace(state, measuring=measuring, health=HealthState())
        folder = settings.path.absolute().as_uri() if settings.at_end == "follow" else state.folder
        if folder != state.folder:
            state = replace(state, folder=folder, first_followed=time.time())
        return MemoryUpdate(state, forget_faces=changed)
