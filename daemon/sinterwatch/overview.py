"""The snapshot: the daemon at one moment. It is all that a read-only edge needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sinterwatch.frames.frame import Frame
from sinterwatch.messages.alarms import Alarm
from sinterwatch.messages.bof import Drift, HeatResult
from sinterwatch.messages.envelope import Origin
from sinterwatch.messages.sinter import Health, StrandSignal, Verdict
from sinterwatch.signals.state import SignalState
from sinterwatch.sinter.settings import FaceSettings, RedLayerSettings


@dataclass(frozen=True)
class ModelInfo:
    id: str
    classes: Sequence[str]
    simulated: bool


@dataclass(frozen=True)
class CameraOverview:
    origin: Origin
    face: FaceSettings
    normal: str
    model: ModelInfo | None
    health: Health
    strand: StrandSignal | None
    verdict: Verdict  # the current one: `unknown` with a reason whenever there is no valid one
    key_frame: Frame | None
    key_verdict: Verdict | None  # the verdict on key_frame, however old
    preview: Frame | None  # a small live picture, about one a second
    frames_taken: int
    frames_dropped: int
    frames_unreadable: int
    reconnections: int
    key_face: FaceSettings = field(default_factory=FaceSettings)  # that key_verdict was measured by
    red_layer: RedLayerSettings = field(default_factory=RedLayerSettings)
    archive_problem: str | None = None  # why key frames are not being kept
    replay_ended: bool = False
    many_frames_a_pallet: bool = False  # every frame of a stream gets a verdict
    keeps_own_times: bool = False  # history has its verdicts under their frames' times
    signals: Mapping[str, SignalState] = field(default_factory=dict)
    pallets: int = 0  # that have had a verdict; it goes on through restarts


@dataclass(frozen=True)
class Accuracy:
    """Predictions against the outcomes that followed, over the latest heats."""

    heats: int
    hit_rate: float  # how often the likeliest of too cold, within and too hot was right
    brier: Mapping[str, float]
    base_brier: Mapping[str, float]  # of always answering those heats' own rate


@dataclass(frozen=True)
class BofOverview:
    model: ModelInfo | None
    latest: Mapping[str, HeatResult]  # by converter
    accuracy: Accuracy | None
    drift: Mapping[str, Drift] = field(default_factory=dict)  # by converter
    collecting: bool = False  # no model is configured or promoted


@dataclass(frozen=True, kw_only=True)
class Overview:
    time: datetime  # when the daemon last renewed this
    instance: str
    cameras: Mapping[str, CameraOverview] = field(default_factory=dict)
    bof: BofOverview | None = None
    alarms: Sequence[Alarm] = ()  # every known alarm, normal ones too
    max_shelving_seconds: float = 0
    broker_connected: bool
    delivery_problem: str | None = None  # the broker is there, but refuses or drops messages
    outbox_depth: int
    journal_writable: bool
    disk_free_bytes: int
    workers: Mapping[str, bool]  # whether each is alive
