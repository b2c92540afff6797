"""What the alarms remember across a restart."""

import json
import logging
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from sinterwatch.alarms.rules.camera import CameraMemory
from sinterwatch.alarms.rules.heats import HeatMemory
from sinterwatch.alarms.state_machine import AlarmPoint
from sinterwatch.disk.versions import check_json_version

log = logging.getLogger(__name__)

FORMAT_VERSION = 2


@dataclass
class Memory:
    format_version: int = FORMAT_VERSION
    points: dict[str, AlarmPoint] = field(default_factory=dict)
    absent: dict[str, int] = field(default_factory=dict)  # the last occurrence of removed alarms
    cameras: dict[str, CameraMemory] = field(default_factory=dict)
    bof: HeatMemory = field(default_factory=HeatMemory)


_JSON = TypeAdapter(Memory)


def dump(memory: Memory) -> str:
    return _JSON.dump_json(memory).decode()


def load(saved: str) -> Memory | None:
    check_json_version("the alarm state", saved, FORMAT_VERSION)
    try:
        fields = json.loads(saved)
        if fields["format_version"] == 1:
            _upgrade_from_1(fields)
        return _JSON.validate_python(fields)
    except (ValueError, LookupError, TypeError) as error:
        # Announcing an alarm twice is a lesser harm than having no alarms.
        log.error("alarm state unreadable", extra={"cause": repr(error)[:200]})
        return None


def _upgrade_from_1(fields: dict[str, Any]) -> None:
    fields["format_version"] = 2
    for point in fields["points"].values():
        point["unacknowledged"], point["unannounced"] = point.pop("unseen"), point.pop("untold")
    for camera in fields["cameras"].values():
        camera["tallies"] = {}
        for condition, stored in camera.pop("votes").items():
            votes = [vote for vote in stored if vote is not None]  # None was an abstention
            bad = [bool(vote) for vote in votes]
            cusum = max(bad.count(True) - bad.count(False), 0)
            camera["tallies"][condition] = {"votes": votes, "unexplained": bad, "cusum": cusum}
