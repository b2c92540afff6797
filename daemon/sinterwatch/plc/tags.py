"""The one table of tags, which Modbus, OPC UA and `sinterwatch tags` all show.

PLC programs depend on every offset, bit and code here: add to them, and never change one.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from sinterwatch.alarms.conditions import BOF, DAEMON
from sinterwatch.messages.names import escape_name
from sinterwatch.plc.layout import Layout

# `count` goes round on Modbus. `text` has no register, and `bit` is one bit of its register.
Kind = Literal["code", "whole", "count", "bits", "bit", "number", "signed", "long", "text"]


class Tag(NamedTuple):
    name: str  # also the OPC UA node's id
    register: int | None
    kind: Kind
    meaning: str
    unit: str = ""
    counts: int = 1  # in its register, per unit
    bit: int | None = None


NAMESPACE = "urn:sinterwatch"
HEARTBEAT = "heartbeat"
QUALITIES = (
    *("stale", "good", "unfamiliar", "no_model", "unusable"),
    *("camera_fault", "strand_stopped", "starting", "stopped"),
)
OTHER_ALARM_BIT = 15
CAMERA_ALARMS = (
    *("abnormal", "red_layer", "uneven", "unfamiliar", "no_verdict"),
    *("camera_fault", "fouling", "camera_changed", "model", "signal_lost"),
)
CONVERTER_ALARMS = ("too_cold", "too_hot")
BOF_ALARMS = (
    *CONVERTER_ALARMS,
    "silent_feed",
    "rejections",
    "accuracy",
    "model",
    "bias",
    "new_grade",
)
DAEMON_ALARMS = (
    *("config", "restart", "listen", "journal", "low_disk"),
    *("state_lost", "internal_error", "delivery", "heats_missing"),
)

_OPCUA_TYPES = {
    **dict.fromkeys(("code", "whole", "bits"), "UInt16"),
    **dict.fromkeys(("count", "long"), "UInt32"),
    "bit": "Boolean",
    "text": "String",
}
_QUALITY_CODES = ", ".join(f"{code} {name}" for code, name in enumerate(QUALITIES))
_CAMERA = (
    Tag("state_code", 0, "code", "0 unknown, 1 normal, 2 under, 3 over, 4 another class"),
    Tag("thickness", 1, "number", "The red layer's thickness", "share of the bed", 1000),
    Tag("confidence", 2, "number", "The model's probability for the state", "", 1000),
    Tag("quality_code", 3, "code", _QUALITY_CODES),
    Tag("health", 4, "whole", "The camera's NAMUR NE 107 status; 0 is normal"),
    Tag("pallets", 5, "count", "Increases by 1 with each pallet's verdict"),
    Tag(
        "height",
        8,
        "number",
        "The height of the red layer's centre above the grate",
        "share of the bed",
        1000,
    ),
    Tag("peak_celsius", 9, "number", "The face's peak temperature", "°C"),
    Tag("mean_celsius", 10, "number", "The red layer's mean temperature", "°C"),
    Tag("evenness", 11, "number", "1 when every zone is equally thick", "", 1000),
    Tag("thickness_mm", 12, "number", "The red layer's thickness", "mm"),
    Tag("height_mm", 13, "number", "The height of the red layer's centre above the grate", "mm"),
    Tag("approximate", 14, "whole", "1 if the temperatures are estimated from a picture's colours"),
    Tag("live", 15, "whole", "1 for a live camera, 0 for a replay or a simulation"),
    Tag("state", None, "text", "The class's name"),
    Tag("quality", None, "text", "The verdict's quality"),
)
_ZONE = (
    Tag("thickness", 20, "number", "The thickness in zone", "share of the bed", 1000),
    Tag(
        "height",
        45,
        "number",
        "The height of the centre above the grate in zone",
        "share of the bed",
        1000,
    ),
    Tag("peak_celsius", 70, "number", "The peak temperature in zone", "°C"),
)
_CONVERTER = (
    Tag("result_code", 0, "code", "The likeliest: 0 unknown, 1 within, 2 too cold, 3 too hot"),
    Tag("expected_error", 1, "signed", "The expected end temperature minus the target", "°C", 10),
    Tag("too_cold", 2, "number", "The probability of too cold", "", 1000),
    Tag("too_hot", 3, "number", "The probability of too hot", "", 1000),
    Tag("doubtful", 4, "whole", "1 if an input is missing, out of range or unknown to the model"),
    Tag("revision", 5, "count", "The revision of the heat record"),
    Tag("heat_number", 8, "long", "The last digits of the heat's id, at most nine"),
    Tag("error_low", 10, "signed", "The error is above this with a probability of 90%", "°C", 10),
    Tag("error_high", 11, "signed", "The error is below this with a probability of 90%", "°C", 10),
    Tag("no_skill.within", 12, "whole", "1 if the model cannot predict within: ignore result 1"),
    Tag("no_skill.too_cold", 13, "whole", "1 if the model cannot predict too cold: ignore it"),
    Tag("no_skill.too_hot", 14, "whole", "1 if the model cannot predict too hot: ignore it"),
    Tag("heat_id", None, "text", "The latest heat's id"),
)
_DAEMON = (
    Tag("active_alarms", 1, "whole", "The number of active alarms, from all sources"),
    Tag("unacknowledged_alarms", 2, "whole", "The number of unacknowledged alarms"),
    Tag("broker_connected", 3, "whole", "1 while the MQTT broker is connected"),
)


class TagGroup(NamedTuple):
    """The tags of the daemon, the BOF, a camera or a converter. Its name is that in alarms."""

    name: str
    alarms: Sequence[str]  # by bit
    tags: list[Tag]


def opcua_type(tag: Tag) -> str:
    return _OPCUA_TYPES.get(tag.kind, "Double")


def converter_source(converter: str) -> str:
    return f"{BOF}-{escape_name(converter)}"


def tag_table(layout: Layout, zones: Mapping[str, int], *, bof: bool) -> list[TagGroup]:
    daemon = _source(DAEMON, 0, _DAEMON, DAEMON_ALARMS)
    daemon.tags.insert(
        0, Tag(HEARTBEAT, 0, "count", "Changes twice per second while the tags are current")
    )
    sources = [daemon, *([_source(BOF, 10, (), BOF_ALARMS)] if bof else [])]
    for name, base in layout.cameras.items():
        of_zones = [
            tag._replace(
                name=f"zone{number}.{tag.name}",
                register=(tag.register or 0) + number - 1,
                meaning=f"{tag.meaning} {number}",
            )
            for tag in _ZONE
            for number in range(1, zones[name] + 1)
        ]
        sources.append(_source(name, base, (*_CAMERA, *of_zones), CAMERA_ALARMS))
    for name, base in layout.converters.items() if bof else ():
        sources.append(_source(converter_source(name), base, _CONVERTER, CONVERTER_ALARMS))
    return sources


def _source(name: str, base: int, fields: Sequence[Tag], alarms: Sequence[str]) -> TagGroup:
    tags = [
        tag._replace(
            name=f"{name}.{tag.name}",
            register=None if tag.register is None else base + tag.register,
        )
        for tag in (*fields, *_alarm_tags(alarms))
    ]
    return TagGroup(
        name, alarms, sorted(tags, key=lambda tag: (tag.register is None, tag.register))
    )


def _alarm_tags(conditions: Sequence[str]) -> Iterator[Tag]:
    yield Tag("alarms", 6, "bits", f"A bit for each active alarm; bit {OTHER_ALARM_BIT} for others")
    for bit, condition in enumerate(conditions):
        yield Tag(f"alarm.{condition}", 6, "bit", f"The alarm {condition} is active", bit=bit)
    yield Tag("unacknowledged", 7, "bits", "The same bits, for unacknowledged alarms")
