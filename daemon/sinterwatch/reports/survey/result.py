"""What a survey found."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sinterwatch.archive.paths import place_of
from sinterwatch.archive.store import FrameArchive
from sinterwatch.capture.settings import CaptureSettings
from sinterwatch.messages.sinter import RedLayer, Verdict
from sinterwatch.reports.limits import SuggestedLimits, suggest_limits
from sinterwatch.reports.survey.first_look import FirstLook
from sinterwatch.reports.survey.pallets import RecordingTally
from sinterwatch.sinter.recogniser import Recogniser

CAMERA = "strand1"
PALLETS, CONFIG = "pallets.csv", "sinterwatch.toml"

_VERDICT_FIELDS = (
    "state",
    "confidence",
    "quality",
    "reason",
    "discharge_period_seconds",
    "clarity",
)
_LAYER_FIELDS = ("thickness", "height", "peak_celsius", "mean_celsius", "evenness", "approximate")


@dataclass(frozen=True)
class Survey:
    out: Path
    settings: CaptureSettings  # as used
    look: FirstLook
    tallies: list[RecordingTally]
    verdicts: list[Verdict]  # in order of time
    model: Recogniser | None

    @cached_property
    def layers(self) -> list[RedLayer]:
        """Of the pallets whose picture can be trusted."""
        return [v.red_layer for v in self.verdicts if v.red_layer and v.shows_the_burn]

    @property
    def is_simulated(self) -> bool:
        return any(verdict.origin == "simulated" for verdict in self.verdicts)

    @cached_property
    def limits(self) -> SuggestedLimits:
        """None are suggested without corners, since thickness is then no share of the bed."""
        return suggest_limits(self.verdicts if self.settings.face.corners else (), "normal")

    @cached_property
    def periods(self) -> list[float]:
        """Seconds from pallet to pallet: as the gate saw them, or else by the stills' own times."""
        if all(t.recording.is_timed and not t.recording.is_continuous for t in self.tallies):
            steps = np.diff([verdict.time.timestamp() for verdict in self.verdicts])
            # Stills that lie further apart are a choice among the pallets, and not each in turn.
            in_turn = len(steps) and np.median(steps) <= self.settings.health.no_discharge_seconds
            return steps.tolist() if in_turn else []
        return [seconds for v in self.verdicts if (seconds := v.discharge_period_seconds)]

    @property
    def period(self) -> float | None:
        return float(np.median(self.periods)) if self.periods else None

    def table(self, archive: FrameArchive) -> tuple[list[str], list[list[object]]]:
        """A row per pallet. `labels import` reads it once the `label` column is filled in."""
        zones = range(self.settings.red_layer.zones)
        header = [
            *("pallet", "frame_time", "label", *_VERDICT_FIELDS),
            *(f"red_layer_{name}" for name in _LAYER_FIELDS),
            *(f"zone_{zone + 1}_thickness" for zone in zones),
            *("frame", "key_frame"),
        ]
        folder = archive.folder.relative_to(self.out)
        rows = []
        for number, verdict in enumerate(self.verdicts, start=1):
            layer = verdict.red_layer
            rows.append(
                [
                    *(number, verdict.frame_time, None),
                    *(getattr(verdict, name) for name in _VERDICT_FIELDS),
                    *(layer and getattr(layer, name) for name in _LAYER_FIELDS),
                    *(layer and layer.zones[zone].thickness for zone in zones),
                    *(verdict.frame, folder / place_of(CAMERA, verdict.time, verdict.id)),
                ]
            )
        return header, rows
