"""Whether a camera's pictures can be trusted, as a NAMUR NE 107 status with a reason."""

import zlib
from collections import deque

import cv2
import numpy as np

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.sinter import NE107, Condition, Health
from sinterwatch.sinter.fouling import FoulingMonitor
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


def health_of(condition: Condition, reason: str = "") -> Health:
    return Health(status=STATUS[condition], condition=condition, reason=reason)


HEALTHY = health_of("ok")
STARTING = health_of("starting", "waiting for the first frame")
FROZEN = health_of("frozen", "the camera sends the same picture again and again: restart it")
OBSCURED = health_of(
    "obscured", "the face has lost its contrast: look for a covered window, steam or a moved camera"
)
SATURATED = health_of(
    "saturated", "the face is hotter than the camera's range: choose a higher range"
)
FOULING = health_of(
    "fouling", "faces are much dimmer than such faces were: clean the window, check its air purge"
)
NO_DISCHARGE = health_of(
    "no_discharge",
    "no pallet is seen to tip, and the plant has not said that the strand is stopped: "
    "check the strand and the camera's view",
)


class HealthMonitor:
    """The checks on a stream of frames. Each fault clears by itself once its cause is gone."""

    def __init__(self, settings: HealthSettings) -> None:
        self._settings = settings
        self._fouling = FoulingMonitor(settings.fouling_share)
        self._last: Thumbnail | None = None
        self._contrasts: deque[float] = deque(maxlen=CONTRAST_SECONDS)  # one a second
        self._still: deque[int] = deque(maxlen=CODEC_FRAMES)  # checksums, since the last movement
        # Only a fresh face may be hot enough to saturate, so the finding stands until the next.
        self._saturated = False
        self._at_rest = False  # from an announced stop until the next discharge
        # Seconds for which each thing has held. Adding them up keeps gaps and clock steps out.
        self._unchanged = self._blind = self._clipped = self._undischarged = 0.0

    def see(self, frame: Frame, thumbnail: Thumbnail, strand_stopped: bool) -> bool:
        """Take in a frame, and say whether it shows the tail as it is now."""
        last, self._last = self._last, thumbnail
        elapsed = (
            0.0 if last is None else min(max(thumbnail.clock - last.clock, 0), MAX_STEP_SECONDS)
        )
        self._at_rest |= strand_stopped
        # Compression removes the noise, so video of a quiet face may really not change.
        video = thumbnail.samples.dtype == np.uint8
        repeated = self._is_repeated(thumbnail, last, video) and not (video and self._at_rest)
        blind = _is_blank(thumbnail) or thumbnail.contrast < BLIND_SHARE * self._usual_contrast()
        if not blind and (last is None or int(thumbnail.clock) != int(last.clock)):
            self._contrasts.append(thumbnail.contrast)
        clipped = is_saturated(frame, thumbnail, self._settings)

        self._unchanged = self._unchanged + elapsed if repeated and not clipped else 0
        self._blind = self._blind + elapsed if blind and not (clipped or self._at_rest) else 0
        self._clipped = self._clipped + elapsed if clipped else 0
        self._saturated |= self._clipped > SATURATED_SECONDS
        unseen = self.health in (FROZEN, OBSCURED) or self._clipped > SATURATED_SECONDS
        self._undischarged = 0 if strand_stopped or unseen else self._undischarged + elapsed
        quiet = video and SHUTTER_SECONDS < self._unchanged <= self._settings.frozen_seconds
        return thumbnail.contrast > MIN_CONTRAST and (quiet or not repeated)

    def see_key(self, frame: Frame, thumbnail: Thumbnail, is_clear: bool) -> None:
        waited = self._last.clock - frame.clock if self._last else 0
        self._undischarged = min(max(waited, 0), self._undischarged)
        self._at_rest = False
        self._saturated = is_saturated(frame, thumbnail, self._settings)
        if is_clear and not self._saturated:
            self._fouling.see(thumbnail)

    @property
    def health(self) -> Health:
        limits = self._settings
        if self._last is None:
            return STARTING
        if self._unchanged > limits.frozen_seconds:
            return FROZEN
        if self._blind > limits.obscured_seconds:
            return OBSCURED
        if self._undischarged > limits.no_discharge_seconds:
            return NO_DISCHARGE
        if self._saturated:
            return SATURATED
        return FOULING if self._fouling.fouled else HEALTHY

    def _is_repeated(self, now: Thumbnail, last: Thumbnail | None, video: bool) -> bool:
        """A codec turns one frozen picture into a cycle of several that differ a little."""
        if last is None or not video:
            return last is not None and np.array_equal(now.samples, last.samples)
        if (now.cells - last.cells).std() > CODEC_CHANGE * now.contrast:
            self._still.clear()
        checksum = zlib.crc32(now.samples.data)
        repeated = checksum in self._still
        self._still.append(checksum)
        return repeated

    def _usual_contrast(self) -> float:
        """The upper quartile: one flash or garbled frame must not make all later ones look dim."""
        contrasts = sorted(self._contrasts or [0])
        return contrasts[3 * (len(contrasts) - 1) // 4]


def is_saturated(frame: Frame, thumbnail: Thumbnail, settings: HealthSettings) -> bool:
    allowed = WHITE_SHARE if thumbnail.samples.dtype == np.uint8 else settings.saturated_share
    return saturated_share(frame, thumbnail, allowed) > allowed


def saturated_share(frame: Frame, thumbnail: Thumbnail, negligible: float = 0.001) -> float:
    """The share of the face at the top of the camera's range. A `negligible` plateau is none."""
    samples = thumbnail.samples
    if samples.dtype == np.uint8:
        return float(np.mean(thumbnail.cells > 254))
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
