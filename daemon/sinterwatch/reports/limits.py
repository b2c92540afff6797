"""Suggested alarm limits for the red layer. docs/alarms.md states the method."""

import json
import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sinterwatch.alarms.system import MonitoredCamera
from sinterwatch.messages.sinter import Verdict
from sinterwatch.reports.brief_verdict import BriefVerdict

MIN_PALLETS = 30
FENCE = 1.5  # interquartile ranges beyond each quartile
WIDE_LIMITS = 0.5  # of the bed: they then accept a thin layer and a thick one alike
TOO_WIDE = (
    "The red layer varied so much that the suggested limits would miss most bad burns."
    " Do not use them. Use data from a steady, good burn."
)


@dataclass(frozen=True)
class SuggestedLimits:
    settings: dict[str, Any]  # keys of [cameras.NAME.alarms]; none if there are too few pallets
    pallets: int = 0
    hours: float = 0  # between the first and the last of them
    all_normal: bool = False  # a model has called each of them normal
    simulated: bool = False

    @property
    def too_wide(self) -> bool:
        low, high = self.settings.get("thickness_limits", (0, 0))
        return bool(high - low > WIDE_LIMITS)

    def config_lines(self) -> list[str]:
        return [f"{key} = {json.dumps(value)}" for key, value in self.settings.items()]

    def applied_to(self, camera: MonitoredCamera) -> MonitoredCamera:
        return replace(camera, settings=camera.settings.model_copy(update=self.settings))


def suggest_limits(verdicts: Iterable[Verdict | BriefVerdict], normal: str) -> SuggestedLimits:
    groups: dict[tuple[bool, bool], array[float]] = {}
    for verdict in verdicts:
        if (layer := verdict.red_layer) and (
            verdict.state == normal or verdict.quality == "no_model"
        ):
            kind = verdict.origin != "simulated", verdict.state == normal
            peak = math.nan if layer.approximate else layer.peak_celsius
            figures = verdict.time.timestamp(), layer.thickness, peak, layer.evenness
            groups.setdefault(kind, array("d")).extend(figures)
    if not groups:
        return SuggestedLimits({})
    # Real pallets come before simulated ones, and then those that a model has passed.
    is_real, all_normal = max(
        groups, key=lambda kind: (kind[0], len(groups[kind]) >= 4 * MIN_PALLETS, kind[1])
    )
    times, thickness, peaks, evenness = np.reshape(groups[is_real, all_normal], (-1, 4)).T
    settings: dict[str, Any] = {}
    if len(times) >= MIN_PALLETS:
        low, high = _fences(thickness, step=0.01)
        settings["thickness_limits"] = max(low, 0.0), min(high, 1.0)
        if not np.isnan(peaks).any():
            settings["peak_limits_celsius"] = _fences(peaks, step=10)
        settings["min_evenness"] = max(_fences(evenness, step=0.05)[0], 0.0)
    return SuggestedLimits(settings, len(times), np.ptp(times) / 3600, all_normal, not is_real)


def _fences(values: np.ndarray, step: float) -> tuple[float, float]:
    """Tukey's, rounded outwards. Unlike percentiles, they are not drawn out to the bad burns."""
    lower, upper = np.quantile(values, (0.25, 0.75))
    reach = max(FENCE * (upper - lower), step)
    low, high = math.floor((lower - reach) / step), math.ceil((upper + reach) / step)
    return round(low * step, 2), round(high * step, 2)
