"""Config lines that fit the recordings."""

import json
import math

import numpy as np

from sinterwatch.alarms.settings import CameraAlarmSettings
from sinterwatch.reports.survey.result import CAMERA, Survey
from sinterwatch.sinter.settings import RedLayerSettings

MIN_PALLETS_FOR_LIMITS = 10
USUAL_SHARES = 0.05, 0.95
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
    return "\n".join([f"[cameras.{CAMERA}]", *lines, *limit_lines(survey)])


def limit_lines(survey: Survey) -> list[str]:
    """The range that nine pallets in ten keep to. With a model, only normal pallets count."""
    normal = [v.red_layer for v in survey.verdicts if v.red_layer and v.state == "normal"]
    layers = normal if survey.model else survey.layers
    if len(layers) < MIN_PALLETS_FOR_LIMITS or not survey.settings.face.corners:
        return []
    figures = [(100 * layer.thickness, layer.peak_celsius / 10, layer.evenness) for layer in layers]
    low, high = np.quantile(figures, USUAL_SHARES, axis=0).tolist()
    thickness = math.floor(low[0]) / 100, min(math.floor(high[0]) + 1, 100) / 100
    peak = 10 * math.floor(low[1]), 10 * math.floor(high[1]) + 10
    lines = [f"alarms.thickness_limits = {list(thickness)}"]
    if not layers[0].approximate:
        lines.append(f"alarms.peak_limits_celsius = {list(peak)}")
    evenness = min(math.floor(20 * low[2]) / 20, CameraAlarmSettings().min_evenness)
    return [*lines, f"alarms.min_evenness = {evenness}"]


def labelling_config(survey: Survey) -> str:
    lines = [
        "# For labelling the key frames in this folder, and training on them.",
        'state_dir = "."',
        'mqtt.prefix = "sinterwatch-survey"   # apart from the topics of a running plant',
        "archive.max_frames = 0               # keep these frames, and add none",
        "",
        f"[cameras.{CAMERA}]",
        f'source = "archive/{CAMERA}"',
        *_face_lines(survey),
    ]
    return "\n".join([*lines, ""])


def _face_lines(survey: Survey) -> list[str]:
    settings, lines = survey.settings, []
    if settings.face.corners:
        lines.append(f"face.corners = {json.dumps(settings.face.corners)}")
    if (threshold := settings.red_layer.threshold_celsius) != RedLayerSettings().threshold_celsius:
        lines.append(f"red_layer.threshold_celsius = {threshold:g}")
    return lines
