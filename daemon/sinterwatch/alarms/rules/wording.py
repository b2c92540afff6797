"""What the operator is told about the strand and its camera."""

import re
from typing import Any

from sinterwatch.alarms.rules.votes import Vote, faults
from sinterwatch.alarms.settings import CameraAlarmSettings
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import alarm_text, format_duration
from sinterwatch.messages.sinter import Health, Verdict

_SLOW_DOWN = "Look at the key frame. If it agrees, slow the strand."
_SPEED_UP = "Look at the key frame. If it agrees, speed the strand up."
_USUAL_CLASS = re.compile(r"(under|over)[-_ ]?(sinter|burn|fir)?(ed|t|ing)?", re.IGNORECASE)

_CAMERA_FAULTS = {
    "no_frames": ("The camera sends no frames", "Check its power and its network link."),
    "frozen": ("The picture is frozen", "Restart the camera."),
    "saturated": ("The picture is saturated", "Choose a higher temperature range."),
    "obscured": ("The view is obscured", "Check the window, the purge air and the aim."),
    "no_discharge": (
        "No pallet has been seen to tip",
        "If the strand is running, check the camera's aim and window.",
    ),
}


def abnormal(
    state: str | None, votes: list[Vote], verdict: Verdict, settings: CameraAlarmSettings
) -> AlarmText:
    """`state` is None where the pallets are split between classes."""
    counts = faults(votes)
    evidence = _evidence(votes, verdict) | {"state": state}
    if state is None:
        split = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        message = f"{_share(counts.total(), votes)} were not normal: {split}."
        return alarm_text("abnormal", message, **evidence)
    usual = _USUAL_CLASS.fullmatch(state)
    advice = {"under": _SLOW_DOWN, "over": _SPEED_UP}[usual[1].lower()] if usual else None
    shown = f"{usual[1].lower()}-sintered" if usual else f'"{state}"'
    message = f"{_share(counts[state], votes)} were {shown}."
    return alarm_text("abnormal", message, settings.responses.get(state, advice), **evidence)


def red_layer(state: str | None, votes: list[Vote], verdict: Verdict) -> AlarmText:
    counts = faults(votes)
    how, count = (f"too {state}", counts[state]) if state else ("out of limits", counts.total())
    return alarm_text(
        "red_layer",
        f"The red layer was {how} on {_share(count, votes)}.",
        {"thick": _SLOW_DOWN, "thin": _SPEED_UP}.get(state or ""),
        **_evidence(votes, verdict),
        state=state,
    )


def uneven(votes: list[Vote], verdict: Verdict) -> AlarmText:
    zones = [zone.thickness for zone in verdict.red_layer.zones] if verdict.red_layer else []
    message = f"The burn was uneven across the width on {_share(faults(votes).total(), votes)}."
    if zones:
        message += (
            f" From the left, the red layer is thickest in zone {zones.index(max(zones)) + 1}"
            f" and thinnest in zone {zones.index(min(zones)) + 1} of {len(zones)}."
        )
    return alarm_text("uneven", message, **_evidence(votes, verdict), zone_thickness=zones)


def unfamiliar(votes: list[Vote], verdict: Verdict) -> AlarmText:
    share = _share(faults(votes).total(), votes)
    message = f"{share} were unlike anything the model was trained on, so the state is unknown."
    return alarm_text("unfamiliar", message, **_evidence(votes, verdict))


def no_verdict(seconds: float, latest: Verdict | None) -> AlarmText:
    message = f"No usable frame for {format_duration(seconds)}, so the state is unknown."
    if latest and latest.reason:
        message += f" Last reason: {latest.reason}"
    replay = latest is not None and latest.origin == "replay"
    return alarm_text(
        "no_verdict",
        message,
        "If the replay has ended, there is nothing to do." if replay else None,
        limit_seconds=seconds,
        last_quality=latest and latest.quality,
    )


def camera_fault(health: Health) -> AlarmText:
    what, check = _CAMERA_FAULTS[health.condition]
    return alarm_text(
        "camera_fault",
        f"{what}, so the state is unknown.",
        f"Judge the strand by eye. {check}",
        **health.model_dump(mode="json"),
    )


def fouling(health: Health) -> AlarmText:
    message = "The camera's window is fouling, so the state is unknown."
    return alarm_text("fouling", message, **health.model_dump(mode="json"))


def _share(count: int, votes: list[Vote]) -> str:
    return f"{count} of the last {len(votes)} pallets"


def _evidence(votes: list[Vote], verdict: Verdict) -> dict[str, Any]:
    evidence = {"verdict": verdict.id, "pallets": len(votes), "votes": dict(faults(votes))}
    if verdict.model:
        evidence |= {"model": verdict.model, "confidence": verdict.confidence}
    if verdict.red_layer:
        evidence |= verdict.red_layer.model_dump(include={"thickness", "peak_celsius", "evenness"})
    return evidence
