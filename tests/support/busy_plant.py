"""What fills the page: alarms, heats, a week of pallets, and a plant with several of each."""

from dataclasses import replace
from datetime import timedelta

from sinterwatch.alarms.conditions import CONDITIONS
from sinterwatch.messages.alarms import Alarm
from sinterwatch.messages.bof import HeatResult
from sinterwatch.messages.envelope import utc_now
from sinterwatch.messages.sinter import NE107, Health
from sinterwatch.overview import BofOverview, ModelInfo
from tests.support.page import SENDER

PALLET = timedelta(seconds=100)


def alarm(name, state="unacknowledged", **fields):
    priority, message, response = CONDITIONS[name.partition("/")[2]]
    usual = {
        "active": state in ("unacknowledged", "acknowledged"),
        "acknowledged": state not in ("unacknowledged", "returned"),
        "present": state not in ("returned", "out_of_service"),
        "occurrence": 1,
        "priority": priority,
        "message": message,
        "response": response,
        "evidence": {},
        "since": utc_now(),
    }
    return Alarm(alarm=name, state=state, **usual | fields)


def heat(heat_id, converter="1", too_cold=0.1, within=(10, 15), **fields):
    chances = {f"within_{each}": 0.2 for each in within} | {"too_cold": too_cold, "too_hot": 0.1}
    usual = {
        "labels": {name: chance > 0.5 for name, chance in chances.items()},
        "probabilities": chances,
        "expected_error_celsius": -25 * too_cold,
        "no_skill": [],
        "quality": "good",
        "missing": [],
        "out_of_range": [],
        "model": "test-bof",
    }
    return HeatResult(heat_id=heat_id, converter=converter, **usual | SENDER | fields)


def fill_week(plant, bad_run):
    """Normal pallets up to now, but for `under` ones from one time to another."""
    usual, now = plant.tip("normal"), utc_now()
    for number in range(timedelta(days=7) // PALLET, 0, -1):
        time = now - number * PALLET
        state = "under" if bad_run[0] <= time < bad_run[1] else "normal"
        its_own = {"id": str(number), "state": state, "time": time, "frame_time": time}
        verdict = usual.model_copy(update=its_own)
        plant.journal.add_verdict(verdict, verdict.model_dump_json())
    plant.journal.commit()


def make_trouble(plant):
    """Four cameras and two converters. Only strand1 and converter 1 are well."""
    plant.tip("normal")
    well, no_frames = plant.camera, Health(status=NE107.FAILURE, condition="no_frames")
    withdrawn = {"id": "next", "state": "unknown", "quality": "camera_fault"}
    dead = replace(well, health=no_frames, verdict=well.verdict.model_copy(update=withdrawn))
    heats = {"1": heat("24101"), "2": heat("34077", "2", too_cold=0.8)}
    for each in heats.values():
        plant.add_heat(each, target=1650)
    plant.changes = {
        "cameras": {"strand1": well, "strand2": well, "strand3": well, "strand4": dead},
        "bof": BofOverview(ModelInfo("test-bof", (), simulated=True), heats, None),
        "broker_connected": False,
        "alarms": [
            alarm("strand2/uneven"),
            alarm("strand3/red_layer", "acknowledged"),
            alarm("strand4/camera_fault", message="No frame has come from the camera for 30 s."),
            alarm("bof-2/too_cold", evidence={"heat_id": "34077", "converter": "2"}),
        ],
    }
