"""What the alarms remember across a restart."""

import logging
from dataclasses import dataclass, field

from pydantic import BaseModel, TypeAdapter, ValidationError

from sinterwatch.alarms.rules.camera import CameraMemory
from sinterwatch.alarms.rules.heats import HeatMemory
from sinterwatch.alarms.state_machine import AlarmPoint
from sinterwatch.errors import InputError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass
class Memory:
    format_version: int = FORMAT_VERSION
    points: dict[str, AlarmPoint] = field(default_factory=dict)
    cameras: dict[str, CameraMemory] = field(default_factory=dict)
    bof: HeatMemory = field(default_factory=HeatMemory)


class _Header(BaseModel):
    format_version: int


_JSON = TypeAdapter(Memory)


def dump(memory: Memory) -> str:
    return _JSON.dump_json(memory).decode()


def load(saved: str) -> Memory:
    try:
        if (version := _Header.model_validate_json(saved).format_version) > FORMAT_VERSION:
            raise InputError(
                f"the alarm state has format {version}, and this version reads up to "
                f"{FORMAT_VERSION}: upgrade sinterwatch, or restore the state folder's backup"
            )
        return _JSON.validate_json(saved)
    except ValidationError as error:
        # Announcing an alarm twice is a lesser harm than having no alarms.
        log.error("alarm state unreadable", extra={"cause": error.errors()[0]["msg"]})
        return Memory()
