"""The alarms' texts about the strand and its camera."""

import re
from typing import Any

from sinterwatch.alarms.rules.tally import Tally
from sinterwatch.alarms.settings import CameraAlarmSettings
from sinterwatch.alarms.state_machine import AlarmText
from sinterwatch.alarms.table import alarm_text, format_duration
from sinterwatch.messages.sinter import Health, Verdict

_SLOW_DOWN = "Look at the key frame. If it confirms this, reduce the strand speed."
_SPEED_UP = "Look at the key frame. If it confirms this, increase the strand speed."
_USUAL_CLASS = re.compile(r"(under|over)[-_ ]?(sinter|burn|fir)?(ed|t|ing)?", re.IGNORECASE)

_CAMERA_FAULTS = {
    "no_frames": ("The camera sends no frames", "Check the camera's power and network link."),
    "frozen": ("The picture is frozen", "Restart the camera."),
    "saturated": ("The picture is saturated", "Choose a higher temperature range."),
    "obscured": ("The view is obscured", "Check the window, the purge air and the aim."),
    "no_discharge": (
        "The camera sees no pallet discharge",
        "If the strand is running, check the camera's aim and window.",
    ),
}


def abnormal(
    state: str | None, tally: Tally, verdict: Verdict, settings: CameraAlarmSettings, measured: bool
) -> AlarmText:
    """`state` is None where the pallets are split between classes. `measured`: not by the model."""
    counts = tally.faults
    evidence = _evidence(tally, verdict) | {"state": state}
    if state is None:
        split = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        message = f"{_share(counts.total(), tally)} were not normal: {split}."
        return alarm_text("abnormal", message, **evidence)
    usual = _USUAL_CLASS.fullmatch(state)
    advice = {"under": _SLOW_DOWN, "over": _SPEED_UP}[usual[1].lower()] if usual else None
    shown = f"{usual[1].lower()}-sintered" if usual else f'"{state}"'
    message = f"{_share(counts[state], tally)} were {shown}."
    if measured:
        message += " This is measured from the red layer. The model does not recognise it."
    return alarm_text("abnormal", message, settings.responses.get(state, advice), **evidence)


def red_layer(state: str | None, tally: Tally, verdict: Verdict, normal: str) -> AlarmText:
    counts = tally.faults
    how, count = (f"too {state}", counts[state]) if state else ("out of limits", counts.total())
    advice = {"thick": _SLOW_DOWN, "thin": _SPEED_UP}.get(state or "")
    deviations = verdict.burn_front.deviations if verdict.burn_front else {}
    if state == "thin" and min(deviations, key=lambda c: abs(deviations[c]), default="") == normal:
        advice = "The red layer is dim, but at its normal height. Check the camera's window first."
    return alarm_text(
        "red_layer",
        f"The red layer was {how} on {_share(count, tally)}.",
        advice,
        **_evidence(tally, verdict),
        state=state,
    )


def uneven(tally: Tally, verdict: Verdict) -> AlarmText:
    zones = [zone.thickness for zone in verdict.red_layer.zones] if verdict.red_layer else []
    message = f"The burn was uneven across the width on {_share(tally.faults.total(), tally)}."
    if zones:
        message += (
            f" From the left, the red layer is thickest in zone {zones.index(max(zones)) + 1}"
            f" and thinnest in zone {zones.index(min(zones)) + 1} of {len(zones)}."
        )
    return alarm_text("uneven", message, **_evidence(tally, verdict), zone_thickness=zones)


def unfamiliar(tally: Tally, verdict: Verdict) -> AlarmText:
    share = _share(tally.faults.total(), tally)
    message = f"{share} differed from the model's training frames, so the state is unknown."
    if verdict.reason:
        message += f" Last reason: {verdict.reason}"
    return alarm_text("unfamiliar", message, **_evidence(tally, verdict))


def no_verdict(seconds: float, latest: Verdict | None) -> AlarmText:
    message = f"No usable frame for {format_duration(seconds)}, so the state is unknown."
    if latest and latest.reason:
        message += f" Last reason: {latest.reason}"
    replay = latest is not None and latest.origin == "replay"
    return alarm_text(
        "no_verdict",
        message,
        "If the replay has ended, no action is needed." if replay else None,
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
    message = "The camera's window is dirty, so the state is unknown."
    return alarm_text("fouling", message, **health.model_dump(mode="json"))


def _share(count: int, tally: Tally) -> str:
    return f"{count} of the last {len(tally.votes)} pallets"


def _evidence(tally: Tally, verdict: Verdict) -> dict[str, Any]:
    evidence = {"verdict": verdict.id, "pallets": len(tally.votes), "votes": dict(tally.faults)}
    if verdict.model:
        evidence |= {"model": verdict.model, "confidence": verdict.confidence}
    if verdict.burn_front:
        evidence["burn_front"] = verdict.burn_front.height
    if verdict.red_layer:
        evidence |= verdict.red_layer.model_dump(include={"thickness", "peak_celsius", "evenness"})
    return evidence
