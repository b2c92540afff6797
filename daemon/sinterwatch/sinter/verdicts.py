"""From a key frame to its verdict. The daemon and `classify` both come through here."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sinterwatch.errors import InputError, printable
from sinterwatch.frames.frame import Frame, StatedUnit
from sinterwatch.frames.reader import read_frames
from sinterwatch.frames.sources.base import Unreadable
from sinterwatch.messages.envelope import Origin, utc_now
from sinterwatch.messages.sinter import (
    NE107,
    NO_CLEAR_FACE,
    UNKNOWN,
    Health,
    Quality,
    Verdict,
    state_code,
)
from sinterwatch.sinter.health import AUTOMATIC_GAIN
from sinterwatch.sinter.layer_limits import face_with_margins
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.redlayer import measure
from sinterwatch.sinter.selector import FrameSelector
from sinterwatch.sinter.settings import WatchSettings

KEY_FRAME_VALID_SECONDS = 180  # three of the longest usual pallets
EVERY_FRAME_VALID_SECONDS = 10
DIM = "the face is dimmer than in training, and its shape fits another class: clean the window"
MOVED = "the face is not where it was in training: aim the camera again, or correct face.corners"


def is_fault(health: Health) -> bool:
    return health.status != NE107.NORMAL and health.condition != "starting"


def _time_of(item: Frame | Unreadable) -> datetime:
    """A followed folder's old file is recorded under its own time."""
    return item.followed.time if item.followed and item.followed.is_old else utc_now()


@dataclass(frozen=True)
class VerdictBuilder:
    instance: str
    origin: Origin
    settings: WatchSettings
    recogniser: Recogniser | None
    valid_seconds: float
    camera: str | None = None
    why_no_model: str = "no model is configured"
    normal: str = "normal"

    def verdict(
        self,
        frame: Frame,
        health: Health | None = None,
        period_seconds: float | None = None,
        clarity: float | None = None,
        *,
        strand_stopped: bool = False,
    ) -> Verdict:
        is_clear = clarity is None or clarity >= self.settings.key_frames.min_clarity
        quality, reason, recognised = (
            self._recognise(frame, health) if is_clear else ("unusable", NO_CLEAR_FACE, {})
        )
        if health and is_fault(health):
            quality, reason = "camera_fault", health.reason
        elif strand_stopped:
            quality, reason = "strand_stopped", "the plant's signal says that the strand is stopped"
        is_measurable = is_clear and health != AUTOMATIC_GAIN
        now = _time_of(frame)
        return self.unknown(
            quality,
            reason,
            state=recognised["likeliest"] if quality == "good" else UNKNOWN,
            time=now,
            valid_until=now + timedelta(seconds=self.valid_seconds),
            frame=frame.path and printable(frame.path),
            frame_time=frame.time,
            red_layer=measure(frame, self.settings) if is_measurable else None,
            clarity=clarity,
            discharge_period_seconds=period_seconds,
            health=health,
            origin="simulated" if frame.simulated else self.origin,
            **recognised,
        )

    def file(self, path: Path, unit: StatedUnit | None = None) -> list[Verdict]:
        """The verdicts that a replay of every frame of this one file gives."""
        selector = FrameSelector(self.settings, every_frame=True, replay_folder=True)
        verdicts = []
        for frame in read_frames(path, unit):
            if isinstance(frame, Unreadable):
                verdicts.append(self.unreadable(frame))
            else:
                selector.see(frame)
                verdicts.append(self.verdict(frame, selector.health))
        return verdicts

    def unreadable(self, file: Unreadable) -> Verdict:
        name = file.path and printable(file.path)
        return self.unknown("unusable", file.cause, frame=name, time=_time_of(file))

    def unknown(self, quality: Quality, reason: str | None, **fields: Any) -> Verdict:
        ours = {
            "instance": self.instance,
            "origin": self.origin,
            "camera": self.camera,
            "state_code": state_code(fields.get("state", UNKNOWN), self.normal),
            "model": self.recogniser.id if self.recogniser else None,
        }
        return Verdict(quality=quality, reason=reason, **ours | fields)

    def _recognise(
        self, frame: Frame, health: Health | None
    ) -> tuple[Quality, str | None, dict[str, Any]]:
        if self.recogniser is None:
            return "no_model", self.why_no_model, {}
        try:
            seen = self.recogniser.recognise(frame, self.settings.face)
        except InputError as error:
            return "unusable", str(error), {}
        recognised: dict[str, Any] = {
            "likeliest": seen.likeliest,
            "confidence": seen.confidence,
            "probabilities": seen.probabilities,
        }
        if (limits := self.recogniser.manifest.layer_limits) and self.settings.face.corners:
            view = face_with_margins(frame, self.settings.face)
            saturated = health is not None and health.condition == "saturated"
            place, front = limits.measure(view, saturated=saturated)
            recognised |= {"face_lost": place != "in_place", "burn_front": front}
            # The edges alone would also blame the camera for a face that has crept far.
            if place == "moved" and not seen.familiar:
                return "unfamiliar", MOVED, recognised
            # A dirty window looks like a cold burn to the network, but it does not move the front.
            if front and front.dim and front.nearest_class != seen.likeliest:
                return "unfamiliar", DIM, recognised
        if seen.familiar:
            return "good", None, recognised
        return "unfamiliar", self.recogniser.why_unfamiliar(self.settings.face), recognised
