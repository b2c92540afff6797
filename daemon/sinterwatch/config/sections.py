"""The config's sections that tie a stream to its model, and the config as a whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sinterwatch.alarms.conditions import BOF, DAEMON
from sinterwatch.alarms.settings import AlarmSettings, CameraAlarmSettings
from sinterwatch.alarms.system import MonitoredCamera
from sinterwatch.archive.store import ArchiveSettings
from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.settings import RecordSettings
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.config.logs import LogSettings
from sinterwatch.errors import InputError
from sinterwatch.journal.settings import JournalSettings
from sinterwatch.messages.envelope import Origin
from sinterwatch.mqtt.settings import MqttSettings
from sinterwatch.plc.layout import Layout
from sinterwatch.plc.settings import (
    BLOCK,
    ModbusSettings,
    OpcUaServerSettings,
    OpcUaSettings,
    RegisterBase,
)
from sinterwatch.registry.store import ModelRegistry
from sinterwatch.settings import Address, ConfigPath, Listen, Settings
from sinterwatch.signals.settings import Signal, SignalSettings, check_signals
from sinterwatch.sinter.recogniser import Recogniser
from sinterwatch.sinter.verdicts import EVERY_FRAME_VALID_SECONDS, KEY_FRAME_VALID_SECONDS
from sinterwatch.web.settings import WebSettings


class MismatchError(InputError):
    """A sound bundle that the config must not use. Unlike a damaged one, it stops the start."""


class ModelSettings(Settings):
    allow_simulated: bool = Field(
        default=False, description="Accept a bundle that was trained on simulated data."
    )

    def _refuse_simulated(self, bundle: Path) -> None:
        if not self.allow_simulated:
            raise MismatchError(
                f"{bundle} was trained on simulated data, so it is not valid for a real plant: "
                "train on the plant's own data, or set allow_simulated = true"
            )


class CameraSettings(CaptureSettings, ModelSettings):
    model: ConfigPath | None = Field(
        default=None,
        description="A sinter bundle. Without one, the daemon only measures and saves key frames.",
    )
    normal: str = Field(default="normal", description="The class that raises no alarm.")
    valid_seconds: float | None = Field(
        default=None,
        gt=0,
        le=86_400,
        description=f"How long a verdict is valid. Default: {KEY_FRAME_VALID_SECONDS} for key "
        f"frames and a followed folder. Otherwise {EVERY_FRAME_VALID_SECONDS}, or the time of "
        "three frames if that is longer.",
    )
    register_base: RegisterBase | None = Field(
        default=None,
        description="The camera's first Modbus register. Default: 100, 200 and so on, "
        "in the order of the cameras.",
    )
    alarms: CameraAlarmSettings = Field(default_factory=CameraAlarmSettings)
    signals: Annotated[dict[str, SignalSettings], AfterValidator(check_signals)] = Field(default={})

    @property
    def many_frames_a_pallet(self) -> bool:
        """In a folder replayed with `every-frame`, each frame counts as one pallet."""
        return self.every_frame and self.kind != "folder"

    @property
    def verdict_seconds(self) -> float:
        if self.valid_seconds:
            return self.valid_seconds
        if not self.every_frame or self.at_end == "follow":
            return KEY_FRAME_VALID_SECONDS
        return max(EVERY_FRAME_VALID_SECONDS, 3 / self.fps if self.fps else 0)

    def monitored(self, model: Recogniser | None) -> MonitoredCamera:
        """What the alarms need to know of it. Without corners, it takes its model's."""
        corners = self.face.corners or (model and model.face.corners)
        classes = model.classes if model else ()
        return MonitoredCamera(
            self.normal, classes, self.alarms, self.many_frames_a_pallet, aimed=corners is not None
        )

    def load_model(self, bundle: Path, load: Callable = Recogniser.load) -> Recogniser:
        recogniser: Recogniser = load(bundle)
        if recogniser.simulated and self.kind != "sim":
            self._refuse_simulated(bundle)
        if self.normal not in recogniser.classes:
            raise MismatchError(
                f"{bundle} has no class {self.normal!r}: set the camera's `normal` to one of "
                + ", ".join(map(repr, recogniser.classes))
            )
        return recogniser


class BofSettings(RecordSettings, ModelSettings):
    model: ConfigPath | None = Field(
        default=None,
        description="A BOF bundle. Without one, the daemon only saves heat records and outcomes.",
    )

    def load_model(self, bundle: Path) -> HeatClassifier:
        classifier = HeatClassifier.load(bundle)
        if classifier.simulated:
            self._refuse_simulated(bundle)
        return classifier


class MetricsSettings(Settings):
    listen: Listen = Field(
        default=Address("127.0.0.1", 9814), description="The address of `/metrics`."
    )


def _camera_name(name: str) -> str:
    if not (name.replace("-", "_").replace("_", "a").isalnum() and len(name) <= 64):
        raise ValueError("a camera's name can have up to 64 letters, digits, - and _")
    if name in (BOF, DAEMON) or name.startswith(f"{BOF}-"):
        raise ValueError("this name is reserved for other alarms: give the camera another name")
    return name


class Config(Settings):
    state_dir: ConfigPath = Field(
        default=Path("state"),
        validate_default=True,
        description="The state folder. It contains the journal, the archive, labels and versions.",
    )
    allow_simulated: bool = Field(
        default=False, description="The default of `allow_simulated` for every camera and the BOF."
    )
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    modbus: ModbusSettings | None = None
    opcua: OpcUaSettings | None = None
    cameras: dict[Annotated[str, AfterValidator(_camera_name)], CameraSettings] = Field(default={})
    bof: BofSettings | None = None
    opcua_servers: dict[str, OpcUaServerSettings] = Field(default={})
    alarms: AlarmSettings = Field(default_factory=AlarmSettings)
    journal: JournalSettings = Field(default_factory=JournalSettings)
    archive: ArchiveSettings = Field(default_factory=ArchiveSettings)
    log: LogSettings = Field(default_factory=LogSettings)

    @model_validator(mode="after")
    def _check_plant_links(self) -> Self:
        for camera, name, signal in self.signals:
            if signal.source == "register" and not self.modbus:
                raise ValueError(
                    f"cameras.{camera}.signals.{name}: a register needs a [modbus] section"
                )
        urls = {signal.settings.opcua for signal in self.signals}
        for name, server in self.opcua_servers.items():
            if server.url not in urls:
                raise ValueError(f"opcua_servers.{name}: no signal has opcua = {server.url!r}")
        if self.modbus:
            self.layout.check(self.signals)
        return self

    @property
    def layout(self) -> Layout:
        cameras = {
            name: camera.register_base or BLOCK * number
            for number, (name, camera) in enumerate(self.cameras.items(), start=1)
        }
        return Layout(cameras, self.modbus.converters if self.modbus else {})

    @property
    def streams(self) -> dict[str, CameraSettings | BofSettings]:
        """Those that have a model, by their name in the registry and in alarms."""
        return {**self.cameras, **({BOF: self.bof} if self.bof else {})}

    @property
    def signals(self) -> list[Signal]:
        return [
            Signal(camera, name, signal)
            for camera, settings in self.cameras.items()
            for name, signal in settings.signals.items()
        ]

    def current_bundle(self, stream: str) -> Path | None:
        return ModelRegistry(self.state_dir, stream).current(self.streams[stream].model)

    @property
    def origin(self) -> Origin:
        """Of the messages that no one camera causes: live unless every camera says otherwise."""
        origins = {camera.origin for camera in self.cameras.values()}
        return "live" if not origins or "live" in origins else max(origins)
