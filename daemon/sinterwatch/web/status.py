"""What is current, what is stale, and what is most urgent."""

from datetime import datetime, timedelta

from sinterwatch.messages.alarms import Alarm
from sinterwatch.messages.sinter import UNKNOWN, StateCode, Verdict
from sinterwatch.overview import CameraOverview, Overview

STALE_AFTER = timedelta(seconds=10)

_STATES = ("unacknowledged", "acknowledged", "returned", "shelved", "suppressed", "out_of_service")
_PRIORITIES = ("high", "medium", "low")


def is_stale(overview: Overview, now: datetime) -> bool:
    return abs(now - overview.time) > STALE_AFTER


def current_verdict(overview: Overview, camera: CameraOverview, now: datetime) -> Verdict:
    """The daemon withdraws an old verdict itself, but not while it is stuck."""
    if not is_stale(overview, now):
        return camera.verdict
    withdrawn: dict[str, object] = {"state": UNKNOWN, "state_code": StateCode.UNKNOWN}
    withdrawn |= {"quality": "stale", "reason": "the daemon is not responding"}
    withdrawn |= dict.fromkeys(("likeliest", "confidence", "probabilities", "red_layer"))
    return camera.verdict.model_copy(update=withdrawn)


def key_frame_is_current(overview: Overview, camera: CameraOverview, now: datetime) -> bool:
    judged = camera.key_verdict
    return judged is not None and judged.id == camera.verdict.id and not is_stale(overview, now)


def preview_is_current(camera: CameraOverview) -> bool:
    replay_ended = camera.origin == "replay" and camera.verdict.quality == "stale"
    return not replay_ended and camera.health.condition not in ("no_frames", "frozen")


def alarms_by_urgency(overview: Overview) -> list[Alarm]:
    return sorted(
        (alarm for alarm in overview.alarms if alarm.state != "normal"),
        key=lambda alarm: (
            _STATES.index(alarm.state),
            _PRIORITIES.index(alarm.priority),
            alarm.since,
        ),
    )


def present_alarms(overview: Overview) -> list[Alarm]:
    """The active ones by priority, then those that are shelved while their condition holds."""
    present = [
        alarm
        for alarm in alarms_by_urgency(overview)
        if alarm.active or (alarm.present and alarm.state == "shelved")
    ]
    return sorted(present, key=lambda alarm: (not alarm.active, _PRIORITIES.index(alarm.priority)))


def daemon_problems(overview: Overview, now: datetime) -> list[str]:
    """What is wrong with the daemon itself. A lost camera or broker does not count."""
    problems = [f"{name} is stuck" for name, alive in overview.workers.items() if not alive]
    if is_stale(overview, now):
        problems.append("the daemon is not responding")
    if not overview.journal_writable:
        problems.append("the journal cannot be written")
    if overview.delivery_problem:
        problems.append("messages are not delivered over MQTT")
    return problems
