"""Keeping a replay or a simulation out of the state folder of a real plant."""

import sqlite3

from sinterwatch.alarms.conditions import BOF
from sinterwatch.config.sections import Config
from sinterwatch.errors import InputError
from sinterwatch.journal.history import History


def refuse_trial_on_plant(config: Config) -> None:
    """A trial beside the plant's streams is allowed. One in their place would end their alarms."""
    cameras = config.cameras.items()
    trials = {name for name, camera in cameras if camera.is_recording or camera.kind == "sim"}
    if not trials:
        return
    try:
        live = {camera or BOF for camera in History(config.state_dir).live_cameras()}
    except InputError, sqlite3.Error:  # the start deals with a journal that is absent or corrupt
        return
    if displaced := live - (config.streams.keys() - trials):
        raise InputError(
            f"the state folder {config.state_dir} contains the live alarms and history of "
            f"{', '.join(sorted(displaced))}, but cameras.{min(trials)} is not live: give this "
            "trial its own state_dir and mqtt.prefix"
        )
