"""Whether a camera's pictures can be trusted, as a NAMUR NE 107 status with a reason."""

import math
import zlib
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from sinterwatch.errors import printable
from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import NE107, Condition, Health
from sinterwatch.sinter.fouling import FaceSummary, FoulingMonitor
from sinterwatch.sinter.gain import GainMonitor
from sinterwatch.sinter.settings import HealthSettings
from sinterwatch.sinter.thumbnail import Thumbnail

STATUS: dict[Condition, NE107] = {
    "ok": NE107.NORMAL,
    "starting": NE107.FUNCTION_CHECK,
    "no_frames": NE107.FAILURE,
    "frozen": NE107.FAILURE,
    "obscured": NE107.FAILURE,
    "no_discharge": NE107.FAILURE,
    "saturated": NE107.OUT_OF_SPECIFICATION,
    "fouling": NE107.MAINTENANCE_REQUIRED,
}

MIN_CONTRAST = 1e-3  # a picture of one value was lost on its way
BLIND_SHARE = 0.06  # of the contrast just before; thick dust leaves more
CONTRAST_SECONDS = 15
SHUTTER_SECONDS = 2
MAX_STEP_SECONDS = 2  # that one frame may add to a fault's age
SATURATED_SECONDS = 5  # tumbling cake may pass the range for a moment
WHITE_SHARE = 0.5  # video is scaled for the eye, so some of it is white by design
CODEC_FRAMES = 512  # at most, from one whole picture of a video stream to the next
CODEC_CHANGE = 0.1  # of the contrast: what coding the same picture anew may change
STILLS_TO_RAISE = 3  # in a row, alike or blank: one file saved twice is no fault


def health_of(condition: Condition, reason: str = "") -> Health:
    return Health(status=STATUS[condition], condition=condition, reason=printable(reason))


HEALTHY = health_of("ok")
STARTING = health_of("starting", "waiting for the first frame")
FROZEN = health_of("frozen", "the camera repeats the same picture: restart the camera")
OBSCURED = health_of(
    "obscured",
    "the face has lost its contrast: check for a covered window, steam or a moved camera",
)
SATURATED = health_of(
    "saturated", "the face is hotter than the camera's range: choose a higher range"
)
AUTOMATIC_GAIN = health_of(
    "saturated",
    "the camera seems to use automatic gain, so its colours cannot be converted to degrees: set a"
    " fixed temperature span that covers the face",
)
FOULING = health_of(
    "fouling", "the faces are much dimmer than before: clean the window and check its air purge"
)
NO_DISCHARGE = health_of(
    "no_discharge",
    "no pallet discharge is seen, and no signal says that the strand is stopped: check the strand"
    " and the camera's view",
)


@dataclass(frozen=True, slots=True)
class HealthState:
    """What must outlast a restart, which would otherwise clear a fault that still stands."""

    condition: Condition = "ok"
    fouled: bool = False
    cooled: bool = False  # the face was seen to fade during a stop
    contrast: float = 0.0  # while obscured: what it was before
    checksum: int | None = None  # while frozen: of the still


class HealthMonitor:
    """The checks on a stream of frames. Each fault clears by itself once its cause is gone."""

    def __init__(self, settings: HealthSettings) -> None:
        self._settings = settings
        self._new_faces: list[FaceSummary] = []
        self._fouling = FoulingMonitor(settings.fouling_share)
        self._gain = GainMonitor()
        self._last: Thumbnail | None = None
        self._contrasts: deque[float] = deque(maxlen=CONTRAST_SECONDS)  # one a second
        self._still: deque[int] = deque(maxlen=CODEC_FRAMES)  # checksums, since the last movement
        # Only a fresh face may be hot enough to saturate, so the finding stands until the next.
        self._saturated = False
        self._at_rest = False  # from an announced stop until the next discharge
        self._cooled = False
        self._highest_contrast = 0.0  # since the last discharge
        self._was_frozen = False  # as stills show, or before a restart with no movement since
        self._checksum: int | None = None  # of the last still
        self._same_stills = self._blank_stills = 0
        # Seconds for which each thing has held. Adding them up keeps gaps and clock steps out.
        self._unchanged = self._blind = self._clipped = self._undischarged = 0.0

    def restore(self, state: HealthState, faces: Collection[FaceSummary]) -> None:
        """A fault goes on until a picture shows that it has ended."""
        self._fouling.restore(faces, state.fouled)
        self._cooled = self._at_rest = state.cooled
        self._checksum = state.checksum
        match state.condition:
            case "frozen":
                self._was_frozen, self._same_stills = True, STILLS_TO_RAISE
            case "obscured":
                self._blind, self._blank_stills = math.inf, STILLS_TO_RAISE
                self._contrasts.extend([state.contrast] * CONTRAST_SECONDS)
            case "no_discharge":
                self._undischarged = math.inf
            case "saturated":
                self._saturated = True

    @property
    def state(self) -> HealthState:
        condition = self.health.condition
        contrast = self._usual_contrast() if condition == "obscured" else 0.0
        checksum = self._checksum if condition == "frozen" else None
        return HealthState(condition, self._fouling.fouled, self._cooled, contrast, checksum)

    def take_new_faces(self) -> tuple[FaceSummary, ...]:
        faces, self._new_faces = tuple(self._new_faces), []
        return faces

    def see(self, frame: Frame, thumbnail: Thumbnail, strand_stopped: bool) -> bool:
        """Take in a frame, and say whether it shows the tail as it is now."""
        last, self._last = self._last, thumbnail
        elapsed = (
            0.0 if last is None else min(max(thumbnail.clock - last.clock, 0), MAX_STEP_SECONDS)
        )
        self._at_rest |= strand_stopped
        if frame.is_approximate:
            self._gain.see(frame)
        # Compression removes the noise, so video of a quiet face may really not change.
        video = thumbnail.samples.dtype == np.uint8
        repeated = self._is_repeated(thumbnail, last, video) and not (video and self._at_rest)
        if self._was_frozen and last is not None:
            # Video repeats itself only after a whole cycle of the codec, which must be waited for.
            cycling = video and not self._at_rest and len(self._still) < CODEC_FRAMES
            self._was_frozen = repeated or cycling
        blind = self._is_blind(thumbnail)
        if not blind and (last is None or int(thumbnail.clock) != int(last.clock)):
            self._contrasts.append(thumbnail.contrast)
        clipped = is_saturated(frame, thumbnail, self._settings)

        self._unchanged = self._unchanged + elapsed if repeated and not clipped else 0
        self._blind = self._blind + elapsed if blind and not (clipped or self._cooled) else 0
        self._clipped = self._clipped + elapsed if clipped else 0
        self._saturated |= self._clipped > SATURATED_SECONDS
        unseen = self.health in (FROZEN, OBSCURED) or self._clipped > SATURATED_SECONDS
        self._undischarged = 0 if strand_stopped or unseen else self._undischarged + elapsed
        quiet = video and SHUTTER_SECONDS < self._unchanged <= self._settings.frozen_seconds
        return thumbnail.contrast > MIN_CONTRAST and (quiet or not repeated)

    def see_key(self, frame: Frame, thumbnail: Thumbnail, is_clear: bool) -> bool:
        """Take in a key frame, and say whether it is one. The gate may take noise for a fall."""
        if self._cooled and _is_blank(thumbnail):
            return False
        waited = self._last.clock - frame.clock if self._last else 0
        self._undischarged = min(max(waited, 0), self._undischarged)
        self._at_rest = self._cooled = self._was_frozen = False
        self._highest_contrast = 0.0
        self._saturated = is_saturated(frame, thumbnail, self._settings)
        if is_clear and not self._saturated and (face := self._fouling.see(thumbnail)):
            self._new_faces.append(face)
        return True

    def see_still(self, frame: Frame, thumbnail: Thumbnail, strand_stopped: bool) -> bool:
        """Take in a pallet's only picture, and say whether it shows a new face."""
        checksum = zlib.crc32(np.ascontiguousarray(frame.pixels).data)
        repeated, blank = checksum == self._checksum, _is_blank(thumbnail)
        self._last, self._checksum = thumbnail, checksum
        self._undischarged = 0.0  # only the gate counts it, but it may have been restored
        # A strand at rest may cool until nothing is left to see, or to change.
        self._cooled = strand_stopped and self._has_cooled(thumbnail, blank)
        self._saturated = is_still_saturated(frame, thumbnail, self._settings)
        excused = self._cooled or self._saturated
        self._same_stills = self._same_stills + 1 if repeated and not excused else 1
        self._blank_stills = self._blank_stills + 1 if blank and not excused else 0
        self._was_frozen = self._same_stills >= STILLS_TO_RAISE
        self._blind = math.inf if self._blank_stills >= STILLS_TO_RAISE else 0
        if repeated or blank:
            return False
        self._contrasts.clear()
        self._contrasts.append(thumbnail.contrast)
        if not (strand_stopped or excused) and (face := self._fouling.see(thumbnail)):
            self._new_faces.append(face)
        return True

    @property
    def health(self) -> Health:
        limits = self._settings
        if self._last is None:
            return STARTING
        if self._was_frozen or self._unchanged > limits.frozen_seconds:
            return FROZEN
        if self._blind > limits.obscured_seconds:
            return OBSCURED
        if self._undischarged > limits.no_discharge_seconds:
            return NO_DISCHARGE
        if self._gain.is_automatic:
            return AUTOMATIC_GAIN
        if self._saturated:
            return SATURATED
        return FOULING if self._fouling.fouled else HEALTHY

    def _is_repeated(self, now: Thumbnail, last: Thumbnail | None, video: bool) -> bool:
        """A codec turns one frozen picture into a cycle of several that differ a little."""
        if last is None or not video:
            return last is not None and np.array_equal(now.samples, last.samples)
        if (now.cells - last.cells).std() > CODEC_CHANGE * now.contrast:
            self._still.clear()
            self._was_frozen = False
        checksum = zlib.crc32(now.samples.data)
        repeated = checksum in self._still
        self._still.append(checksum)
        return repeated

    def _is_blind(self, thumbnail: Thumbnail) -> bool:
        blank = _is_blank(thumbnail)
        self._cooled = self._at_rest and self._has_cooled(thumbnail, blank)
        return blank or thumbnail.contrast < BLIND_SHARE * self._usual_contrast()

    def _has_cooled(self, thumbnail: Thumbnail, blank: bool) -> bool:
        """A face at rest fades slowly, where a cover takes its contrast at once."""
        usual = self._usual_contrast()
        self._highest_contrast = max(self._highest_contrast, usual)
        faded_into_noise = blank and 0 < usual < 2 * thumbnail.contrast
        return self._cooled or faded_into_noise or usual < BLIND_SHARE * self._highest_contrast

    def _usual_contrast(self) -> float:
        """The upper quartile: one flash or garbled frame must not make all later ones look dim."""
        contrasts = sorted(self._contrasts or [0])
        return contrasts[3 * (len(contrasts) - 1) // 4]


def is_saturated(frame: Frame, thumbnail: Thumbnail, settings: HealthSettings) -> bool:
    allowed = WHITE_SHARE if thumbnail.samples.dtype == np.uint8 else settings.saturated_share
    return saturated_share(frame, thumbnail, allowed) > allowed


def is_still_saturated(frame: Frame, thumbnail: Thumbnail, settings: HealthSettings) -> bool:
    # A stored picture may be drawn on white.
    return frame.pixels.dtype != np.uint8 and is_saturated(frame, thumbnail, settings)


def saturated_share(frame: Frame, thumbnail: Thumbnail, negligible: float = 0.001) -> float:
    """The share of the face at the top of the camera's range. A `negligible` plateau is none."""
    samples = thumbnail.samples
    if samples.dtype == np.uint8:
        return float(np.mean((samples if frame.is_approximate else thumbnail.cells) > 254))
    highest = samples.max(keepdims=True)
    if frame.unit == "celsius" and frame.camera.range_celsius is not None:
        top = frame.camera.range_celsius[1]
        if frame.in_unit(highest).item() >= top:
            return float(np.mean(frame.in_unit(samples) >= top))
    at_highest = samples == highest
    share = np.count_nonzero(at_highest) / samples.size
    if samples.dtype == np.uint16 and highest.item() == np.iinfo(np.uint16).max:
        return float(share)
    # Where the range is not known, it shows as a plateau far above a picture of many levels.
    return float(share) if share > negligible and len(np.unique(samples[~at_highest])) > 100 else 0


def _is_blank(thumbnail: Thumbnail) -> bool:
    """Nothing but noise, which averaging removes, where it leaves a scene."""
    coarse = cv2.resize(thumbnail.cells, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return thumbnail.contrast < MIN_CONTRAST or float(coarse.std()) < 0.45 * thumbnail.contrast
