"""The parts of a stored verdict that reports add up. They are read in half the time of all."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from pydantic import TypeAdapter

from sinterwatch.messages.sinter import Condition, Quality, SignalValue


class BriefZone(TypedDict):
    thickness: float


@dataclass(slots=True)
class BriefLayer:
    thickness: float
    peak_celsius: float
    evenness: float
    zones: list[BriefZone]
    approximate: bool = False


@dataclass(slots=True)
class BriefHealth:
    condition: Condition


@dataclass(slots=True)
class BriefVerdict:
    id: str
    time: datetime
    origin: str
    state: str
    quality: Quality
    frame_time: datetime | None = None
    valid_until: datetime | None = None
    confidence: float | None = None
    health: BriefHealth | None = None
    red_layer: BriefLayer | None = None
    signals: dict[str, SignalValue | None] | None = None


read_brief_verdict = TypeAdapter(BriefVerdict).validate_json
