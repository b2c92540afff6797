"""Config lines that fit the recordings."""

import json
import math

from sinterwatch.reports.survey.result import CAMERA, Survey
from sinterwatch.sinter.settings import RedLayerSettings

MISSED_PALLETS = 3  # in a row, before a running strand must seem to have none


def camera_lines(survey: Survey) -> str:
    """For a camera's section in the plant's config, below its `source`."""
    settings, lines = survey.settings, _face_lines(survey)
    if all(t.recording.is_continuous and t.recording.kind != "video" for t in survey.tallies):
        lines.append('select = "key-frame"')
    for name in ("unit", "palette", "span_celsius"):
        if value := getattr(settings, name):
            lines.append(f"{name} = {json.dumps(value, ensure_ascii=False)}")
    if stated := settings.calibration:
        lines.append(f"calibration = {{ scale = {stated.scale}, offset = {stated.offset} }}")
    longest = MISSED_PALLETS * (survey.period or 0)
    if longest > settings.health.no_discharge_seconds:
        lines.append(f"health.no_discharge_seconds = {math.ceil(longest)}")
        lines.append(f"valid_seconds = {math.ceil(longest)}")
    lines += [f"alarms.{line}" for line in survey.limits.config_lines()]
    return "\n".join([f"[cameras.{CAMERA}]", *lines])


def labelling_config(survey: Survey) -> str:
    lines = [
        "# Use this config file to label the key frames in this folder, and to train on them.",
        'state_dir = "."',
        'mqtt.prefix = "sinterwatch-survey"   # separate from the topics of the plant',
        "archive.max_frames = 0               # keep these frames, and add no new ones",
        "",
        f"[cameras.{CAMERA}]",
        f'source = "archive/{CAMERA}"',
        *_face_lines(survey),
    ]
    if survey.is_simulated:
        lines.append("allow_simulated = true               # these frames are simulated")
    return "\n".join([*lines, ""])


def _face_lines(survey: Survey) -> list[str]:
    settings, lines = survey.settings, []
    if settings.face.corners:
        lines.append(f"face.corners = {json.dumps(settings.face.corners)}")
    if (threshold := settings.red_layer.threshold_celsius) != RedLayerSettings().threshold_celsius:
        lines.append(f"red_layer.threshold_celsius = {threshold:g}")
    return lines
