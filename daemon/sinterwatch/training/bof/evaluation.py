"""How a model did on a set of heats, for the terminal and for scripts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sinterwatch.bof.labels import TOO_COLD, TOO_HOT
from sinterwatch.bof.manifest import BofManifest
from sinterwatch.training.bof.scores import AlarmScore, Predictions
from sinterwatch.training.intervals import Interval


@dataclass(frozen=True)
class HeatEvaluation:
    manifest: BofManifest
    table: Path
    predictions: Predictions
    notices: list[str]
    training: bool = False  # these are a training's held-out heats
    seen_in_training: int = 0
    rejected: int = 0
    simulated_heats: bool = False

    @property
    def scope(self) -> str:
        count = len(self.predictions.ids)
        if self.training:
            return f"the later {count} of {self.manifest.heats} heats in {self.table.name}"
        return f"{count} heats in {self.table.name}"

    @property
    def alarms(self) -> dict[str, AlarmScore]:
        thresholds = self.manifest.alarm_thresholds
        return {label: self.predictions.alarm_score(label, at) for label, at in thresholds.items()}

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.manifest.simulated or self.simulated_heats:
            which = "Trained" if self.manifest.simulated else "Scored"
            warnings.append(f"{which} on simulated heats: the figures say nothing about a plant.")
        if self.seen_in_training:
            warnings.append(
                f"The bundle was trained on {self.seen_in_training} of these heats, "
                "so the figures flatter it."
            )
        if failed := [n for n, score in self.predictions.scores.items() if not score.has_skill]:
            warnings.append(f"No proven skill over the base rate: {', '.join(failed)}.")
        for label in (TOO_COLD, TOO_HOT):
            if label not in self.manifest.alarm_thresholds:
                why = "skill" if label in self.manifest.no_skill else "threshold precise enough"
                warnings.append(f"{label} raises no alarm: held-out heats showed no {why}.")
        return warnings

    def label_rows(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of the table of labels."""
        header = ["label", "share", "AUC (95% interval)", "SVC's AUC", "Brier", "base rate's Brier"]
        rows = [
            [
                label,
                f"{score.positives / len(self.predictions.ids):.0%}",
                str(Interval(*score.auc)) if score.auc else "too few heats",
                f"{svc:.3f}" if (svc := self.manifest.held_out_svc_auc[label]) else "-",
                f"{score.brier:.3f}",
                f"{score.base_brier:.3f}",
            ]
            for label, score in self.predictions.scores.items()
        ]
        if not self.training:  # the SVC was scored on other heats
            for row in (header, *rows):
                del row[3]
        return header, rows

    def summary(self) -> str:
        header, rows = self.label_rows()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))
        mean_auc = self.predictions.mean_auc
        return "\n".join(
            [
                *self.notices,
                f"Model {self.manifest.id}, on {self.scope}:",
                *(f"  {line}" for line in table),
                *([f"Mean AUC {mean_auc:.3f}."] if mean_auc else []),
                f"The expected error is off by {self.predictions.mean_miss:.1f} °C on average; "
                f"the target alone, by {np.abs(self.predictions.errors).mean():.1f} °C.",
                *(self._alarm_line(label, score) for label, score in self.alarms.items()),
                *(f"Warning: {warning}" for warning in self.warnings),
            ]
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": "bof",
            "model": self.manifest.id,
            "simulated": self.manifest.simulated or self.simulated_heats,
            "heats": len(self.predictions.ids),
            "rejected": self.rejected,
            "seen_in_training": self.seen_in_training,
            "mean_auc": self.predictions.mean_auc,
            "mean_absolute_error_celsius": self.predictions.mean_miss,
            "labels": {
                label: {
                    "positives": score.positives,
                    "auc": score.auc and score.auc[0],
                    "auc_interval": score.auc and list(score.auc[1:]),
                    "brier": score.brier,
                    "base_brier": score.base_brier,
                    "skill": score.has_skill,
                }
                for label, score in self.predictions.scores.items()
            },
            "alarms": {
                label: {
                    "threshold": score.threshold,
                    "raised": score.raised,
                    "precision": score.precision and score.precision.value,
                    "recall": score.recall and score.recall.value,
                }
                for label, score in self.alarms.items()
            },
            "notices": self.notices,
            "warnings": self.warnings,
        }

    def _alarm_line(self, label: str, score: AlarmScore) -> str:
        line = f"{label} alarms at {score.threshold:.2f}: {score.raised} raised"
        if score.precision and score.recall:
            line += f", {score.precision.value:.0%} right"
            line += f", {score.recall.value:.0%} of such heats caught"
        return f"{line}."
