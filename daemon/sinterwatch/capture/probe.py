"""Watch a source for a moment, and say what it delivers."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sinterwatch.errors import InputError
from sinterwatch.frames.files import describe
from sinterwatch.frames.frame import Frame
from sinterwatch.frames.sources.base import Gap, Source, Unreadable
from sinterwatch.sinter.health import saturated_share
from sinterwatch.sinter.settings import FaceSettings
from sinterwatch.sinter.thumbnail import Thumbnail


@dataclass
class ProbeResult:
    last: Frame
    clocks: list[float] = field(default_factory=list)
    lowest: float = np.inf
    highest: float = -np.inf
    saturated_share: float = 0.0  # of the worst frame
    dropped: int = 0
    unreadable: list[Unreadable] = field(default_factory=list)

    def add(self, frame: Frame) -> None:
        values = frame.in_unit(frame.pixels)
        self.last = frame
        self.clocks.append(frame.clock)
        self.lowest = min(self.lowest, float(values.min()))
        self.highest = max(self.highest, float(values.max()))
        share = saturated_share(frame, Thumbnail.of(frame, FaceSettings()))
        self.saturated_share = max(self.saturated_share, share)

    @property
    def fps(self) -> float | None:
        # A stream opens with a burst of buffered frames, so only its second half counts.
        clocks = self.clocks[(len(self.clocks) - 1) // 2 :]
        seconds = clocks[-1] - clocks[0]
        return round((len(clocks) - 1) / seconds, 1) if seconds > 0 else None

    def as_json(self) -> dict[str, Any]:
        return describe(self.last) | {
            "min": round(self.lowest, 3),
            "max": round(self.highest, 3),
            "frames": len(self.clocks),
            "fps": self.fps,
            "dropped": self.dropped,
            "saturated_share": round(self.saturated_share, 5),
            "unreadable": {item.path: item.cause for item in self.unreadable},
        }


def probe_source(source: Source, seconds: float) -> ProbeResult:
    """The seconds count from the first frame."""
    found: ProbeResult | None = None
    unreadable: list[Unreadable] = []
    deadline = np.inf
    for item in source.frames():
        if isinstance(item, Unreadable):
            unreadable.append(item)
        elif isinstance(item, Gap):
            if found is not None:
                found.dropped += item.dropped
        else:
            if found is None:
                found, deadline = (
                    ProbeResult(item, unreadable=unreadable),
                    time.monotonic() + seconds,
                )
            found.add(item)
        if time.monotonic() > deadline:
            break
    if found is None:
        causes = (f"{item.path}: {item.cause}" for item in unreadable)
        raise InputError(next(causes, "the source gave no frame"))
    return found
