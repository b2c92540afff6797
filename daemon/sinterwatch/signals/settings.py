"""The `[cameras.NAME.signals.NAME]` sections."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from sinterwatch.settings import ConfigPath, Settings
from sinterwatch.tables.json_paths import check_path

RUNNING, SPEED, BED_HEIGHT = "running", "speed", "bed_height"
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
STALE_SECONDS = 60
WEEK = 7 * 86_400

Source = Literal["topic", "opcua", "register", "table"]
RegisterType = Literal["int16", "uint16", "int32", "uint32", "float32"]

_KEYS_OF: dict[Source, set[str]] = {
    "topic": {"path", "quality_path", "time_path", "time_zone", "time_format"},
    "opcua": {"node"},
    "register": {"register_type"},
    "table": {"column", "time_column", "time_zone", "time_format"},
}


def _topic(topic: str) -> str:
    *parents, last = topic.split("/")
    wrong = [part for part in (*parents, last) if len(part) > 1 and {"+", "#"} & set(part)]
    if not topic or wrong or "#" in parents or not topic.isprintable():
        raise ValueError('write a whole MQTT topic, such as "gateway/sinter"')
    return topic


def _opcua_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "opc.tcp" or not (parts.hostname and parts.port) or "@" in parts.netloc:
        raise ValueError('write it as "opc.tcp://HOST:PORT", with any login in [opcua_servers]')
    return url


JmesPath = Annotated[str, AfterValidator(check_path)]
OpcUaUrl = Annotated[str, AfterValidator(_opcua_url)]


class SignalSettings(Settings):
    topic: Annotated[str, AfterValidator(_topic)] | None = Field(
        default=None, max_length=500, description="A whole MQTT topic. The prefix is not added."
    )
    path: JmesPath | None = Field(
        default=None, description="JMESPath to the value. Without it, the payload is the value."
    )
    quality_path: JmesPath | None = Field(
        default=None,
        description="JMESPath to the value's quality. Default: a `q` or `quality` field next to "
        "the value.",
    )
    time_path: JmesPath | None = Field(
        default=None, description="JMESPath to the value's own time. Default: when it arrives."
    )
    opcua: OpcUaUrl | None = Field(default=None, description="An OPC UA server's URL.")
    node: str | None = Field(
        default=None,
        pattern=r"^(ns=\d+;|nsu=[^;]+;)?(i=\d+|[sgb]=.+)$",
        description="The node on that server, such as `ns=3;s=Strand.Speed` or `nsu=urn:plc;i=7`.",
    )
    # Under its own name it would hide a method of the class.
    address: int | None = Field(
        default=None,
        alias="register",
        ge=0,
        le=65_534,
        description="A holding register of the daemon, counted from 0, which the PLC writes.",
    )
    register_type: RegisterType = Field(
        default="int16", description="A 32-bit type also takes the next register."
    )
    table: ConfigPath | None = Field(
        default=None, description="A CSV file or workbook of laboratory results."
    )
    column: str | None = Field(
        default=None, description="The table's column of values. Default: the signal's name."
    )
    time_column: str = Field(default="time", description="The table's column of sample times.")
    time_zone: ZoneInfo | None = Field(
        default=None,
        description="The time zone of times without an offset. Default: this machine's.",
    )
    time_format: str | None = Field(
        default=None, description="The format of ambiguous times, such as `%d/%m/%Y %H:%M`."
    )
    bit: int | None = Field(
        default=None, ge=0, le=31, description="Take this bit of a status word; 0 is the lowest."
    )
    scale: float = Field(default=1, description="The value is multiplied by this.")
    offset: float = Field(default=0, description="This is added after `scale`.")
    unit: str | None = Field(
        default=None,
        max_length=20,
        description="The unit after `scale` and `offset`. For `bed_height`, the default is mm.",
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="Only needed if text such as 1,650 has a thousands separator."
    )
    stale_seconds: float | None = Field(
        default=None,
        ge=0,
        le=WEEK,
        description="The signal is unknown after this time without a new value. 0 means never. "
        f"Default: {STALE_SECONDS}, and 0 for a laboratory result.",
    )
    lag_seconds: float | None = Field(
        default=None,
        ge=0,
        le=WEEK,
        description="The time from discharge to sampling. It makes the signal a laboratory result.",
    )
    span_seconds: float = Field(
        default=1800,
        gt=0,
        le=WEEK,
        description="A sample describes the pallets of a period this long, centred on its time "
        "minus `lag_seconds`.",
    )

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if len(self._sources()) != 1:
            raise ValueError("give exactly one of topic, opcua, register and table")
        others = set().union(*_KEYS_OF.values()) - _KEYS_OF[self.source]
        if misplaced := others & self.model_fields_set:
            raise ValueError(f"{min(misplaced)} cannot be used with {self.source}")
        if self.opcua and not self.node:
            raise ValueError("opcua needs a node")
        if self.table and not self.is_laboratory:
            raise ValueError("a table needs lag_seconds, the time from discharge to sampling")
        if self.is_laboratory and not (self.table or self.time_path):
            raise ValueError("lag_seconds needs sample times: give a table, or topic and time_path")
        return self

    @property
    def source(self) -> Source:
        return self._sources()[0]

    @property
    def is_laboratory(self) -> bool:
        return self.lag_seconds is not None

    @property
    def valid_seconds(self) -> float:
        usual = 0 if self.is_laboratory else STALE_SECONDS
        return (usual if self.stale_seconds is None else self.stale_seconds) or float("inf")

    def _sources(self) -> list[Source]:
        given = (self.topic, self.opcua, self.address, self.table)
        return [source for source, value in zip(_KEYS_OF, given, strict=True) if value is not None]


class Signal(NamedTuple):
    camera: str
    name: str
    settings: SignalSettings

    @property
    def unit(self) -> str | None:
        return self.settings.unit or ("mm" if self.name == BED_HEIGHT else None)


def check_signals(signals: Mapping[str, SignalSettings]) -> Mapping[str, SignalSettings]:
    for name, signal in signals.items():
        if not (name.replace("-", "_").replace("_", "a").isalnum() and len(name) <= 64):
            raise ValueError("name a signal with up to 64 letters, digits, - and _")
        meant = name.lower().replace("-", "_")
        if meant in (RUNNING, SPEED, BED_HEIGHT) and name != meant:
            raise ValueError(f"write {name} as {meant}. With another spelling it has no effect")
        if name in (RUNNING, SPEED, BED_HEIGHT) and signal.is_laboratory:
            raise ValueError(f"{name} cannot be a laboratory result: remove its lag_seconds")
        if name == BED_HEIGHT and (signal.unit or "mm") not in MILLIMETRES:
            raise ValueError(f"the unit of {name} must be one of {', '.join(MILLIMETRES)}")
    return signals
