"""What the alarms remember across a restart."""

import logging
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from sinterwatch.alarms.rules.camera import CameraMemory
from sinterwatch.alarms.rules.heats import HeatMemory
from sinterwatch.alarms.state_machine import AlarmPoint
from sinterwatch.disk.versions import check_json_version

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass
class Memory:
    format_version: int = FORMAT_VERSION
    points: dict[str, AlarmPoint] = field(default_factory=dict)
    cameras: dict[str, CameraMemory] = field(default_factory=dict)
    bof: HeatMemory = field(default_factory=HeatMemory)


_JSON = TypeAdapter(Memory)


def dump(memory: Memory) -> str:
    return _JSON.dump_json(memory).decode()


def load(saved: str) -> Memory:
    check_json_version("the alarm state", saved, FORMAT_VERSION)
    try:
        return _JSON.validate_json(saved)
    except ValidationError as error:
        # Announcing an alarm twice is a lesser harm than having no alarms.
        log.error("alarm state unreadable", extra={"cause": error.errors()[0]["msg"]})
        return Memory()
