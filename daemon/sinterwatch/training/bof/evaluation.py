"""How a model did on a set of heats, for the terminal and for scripts."""

from collections.abc import Sequence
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
    uncorrected: Predictions
    corrected: Predictions | None  # training has these even where it switches the correction off
    training: bool = False  # these are a training's held-out heats
    seen_in_training: int = 0
    rejected: int = 0
    simulated_heats: bool = False
    biased_from: Sequence[str] = ()  # the heats at which the bias alarm would have been raised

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
                f"The bundle was trained on {self.seen_in_training} of these heats, so the figures"
                " are too optimistic."
            )
        if self.biased_from:
            warnings.append(
                "The uncorrected model showed a lasting bias, from heat"
                f" {', '.join(self.biased_from[:5])}. Consider retraining."
            )
        if failed := [n for n, score in self.predictions.scores.items() if not score.has_skill]:
            warnings.append(f"No proven skill over the base rate: {', '.join(failed)}.")
        for label in (TOO_COLD, TOO_HOT):
            if label not in self.manifest.alarm_thresholds:
                why = (
                    "skill"
                    if label in self.manifest.no_skill
                    else "threshold with enough precision"
                )
                warnings.append(f"{label} raises no alarm: held-out heats showed no {why}.")
        return warnings

    @property
    def correction_line(self) -> str:
        if self.corrected is None:
            return "This bundle does not correct its results with earlier outcomes."
        before, after = self.uncorrected, self.corrected
        line = (
            "The correction with each converter's earlier outcomes changed the mean miss from"
            f" {before.mean_miss:.1f} to {after.mean_miss:.1f} °C"
        )
        if before.mean_auc and after.mean_auc:
            line += f", and the mean AUC from {before.mean_auc:.3f} to {after.mean_auc:.3f}"
        if self.manifest.correction:
            return f"{line}."
        return f"{line}. There is no clear gain, so the correction is off."

    def label_rows(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of the table of labels."""
        scores = self.predictions.scores.values()
        columns = {
            "label": list(self.predictions.scores),
            "share": [f"{each.positives / len(self.predictions.ids):.0%}" for each in scores],
            "AUC (95% interval)": [
                str(Interval(*each.auc)) if each.auc else "too few heats" for each in scores
            ],
        }
        if self.manifest.correction:  # the figure to set beside the SVC's, which is not corrected
            columns["uncorrected"] = [
                f"{each.auc[0]:.3f}" if each.auc else "-"
                for each in self.uncorrected.scores.values()
            ]
        if self.training:  # otherwise the SVC was scored on other heats
            columns["SVC's AUC"] = [
                f"{svc:.3f}" if svc else "-" for svc in self.manifest.held_out_svc_auc.values()
            ]
        columns["Brier"] = [f"{each.brier:.3f}" for each in scores]
        columns["base rate's Brier"] = [f"{each.base_brier:.3f}" for each in scores]
        return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]

    def summary(self) -> str:
        header, rows = self.label_rows()
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        table = (
            "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (header, *rows)
        )
        mean_auc = self.predictions.mean_auc
        return "\n".join(
            [
                *self.notices,
                f"Model {self.manifest.id}, on {self.scope}:",
                *(f"  {line}" for line in table),
                *([f"Mean AUC {mean_auc:.3f}."] if mean_auc else []),
                f"The mean miss of the expected error is {self.predictions.mean_miss:.1f} °C."
                " Without a model, the target alone misses by"
                f" {np.abs(self.predictions.errors).mean():.1f} °C.",
                f"The 80% interval contained {self.predictions.coverage:.0%} of the errors.",
                self.correction_line,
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
            "interval_coverage": self.predictions.coverage,
            "corrected": self.manifest.correction is not None,
            "uncorrected": {
                "mean_auc": self.uncorrected.mean_auc,
                "mean_absolute_error_celsius": self.uncorrected.mean_miss,
            },
            "biased_from": list(self.biased_from),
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
            line += f", {score.precision.value:.0%} correct"
            line += f", {score.recall.value:.0%} of such heats detected"
        return f"{line}."
