"""Judging stated probabilities against what came true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sinterwatch.bof.classifier import stated_probabilities
from sinterwatch.bof.correction import Estimate
from sinterwatch.bof.labels import TOO_COLD, TOO_HOT, true_labels
from sinterwatch.bof.manifest import LabelScore
from sinterwatch.learn.metrics import auc
from sinterwatch.training.intervals import Interval, bootstrap, wilson

# Neighbouring heats are alike, so intervals draw runs of them.
_RUN_OF_HEATS = 10
_MIN_POSITIVES = 5
_MIN_ALARMS = 10


@dataclass(frozen=True)
class AlarmScore:
    threshold: float
    raised: int
    precision: Interval | None
    recall: Interval | None


@dataclass(frozen=True)
class Predictions:
    """What a model said about heats, beside their readings."""

    ids: list[str]
    errors: np.ndarray
    probabilities: np.ndarray  # (n_heats, 4), in the labels' order
    expected_errors: np.ndarray
    tolerances: tuple[float, float]
    base_rates: Mapping[str, float]
    intervals: np.ndarray  # (n_heats, 2)

    @classmethod
    def of(
        cls,
        ids: list[str],
        errors: np.ndarray,
        estimates: Sequence[Estimate],
        tolerances: tuple[float, float],
        base_rates: Mapping[str, float],
    ) -> Self:
        expected = np.array([each.expected_error for each in estimates]).round(1)
        intervals = np.array([each.interval for each in estimates]).round(1)
        probabilities = stated_probabilities(estimates)
        return cls(ids, errors, probabilities, expected, tolerances, base_rates, intervals)

    @property
    def coverage(self) -> float:
        """The share of errors that their intervals held."""
        low, high = self.intervals.T
        return float(np.mean((low <= self.errors) & (self.errors <= high)))

    @cached_property
    def by_label(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """What came true, and its stated probability."""
        truths = true_labels(self.errors, self.tolerances)
        return {
            label: (truth, stated)
            for (label, truth), stated in zip(truths.items(), self.probabilities.T, strict=True)
        }

    @cached_property
    def scores(self) -> dict[str, LabelScore]:
        return {label: self._score(label) for label in self.by_label}

    @property
    def mean_auc(self) -> float | None:
        aucs = [score.auc[0] for score in self.scores.values() if score.auc]
        return float(np.mean(aucs)) if aucs else None

    @property
    def mean_miss(self) -> float:
        """How far the expected error was from the real one, in °C."""
        return float(np.abs(self.expected_errors - self.errors).mean())

    def alarm_score(self, label: str, threshold: float) -> AlarmScore:
        truth, stated = self.by_label[label]
        raised = stated >= threshold
        hits, count = int((raised & truth).sum()), int(raised.sum())
        return AlarmScore(threshold, count, wilson(hits, count), wilson(hits, int(truth.sum())))

    def alarm_thresholds(self, precision: float) -> dict[str, float]:
        """For each direction with skill, the lowest threshold that was right this often.

        None is at or below a half, so a heat that raises an alarm also carries the label.
        """
        thresholds = {}
        for label in (TOO_COLD, TOO_HOT):
            for percent in range(51, 100) if self.scores[label].has_skill else ():
                score = self.alarm_score(label, percent / 100)
                right = score.precision.value if score.precision else 0
                if score.raised >= _MIN_ALARMS and right >= precision:
                    thresholds[label] = percent / 100
                    break
        return thresholds

    def _score(self, label: str) -> LabelScore:
        truth, stated = self.by_label[label]
        interval = None
        if min(truth.sum(), (~truth).sum()) >= _MIN_POSITIVES:
            runs = np.arange(len(truth)) // int(np.clip(len(truth) // 30, 1, _RUN_OF_HEATS))
            interval = bootstrap(lambda rows: auc(truth[rows], stated[rows]), runs, rounds=200)
        return LabelScore(
            positives=int(truth.sum()),
            auc=interval and (interval.value, interval.low, interval.high),
            brier=float(np.mean((stated - truth) ** 2)),
            base_brier=float(np.mean((self.base_rates[label] - truth) ** 2)),
        )
