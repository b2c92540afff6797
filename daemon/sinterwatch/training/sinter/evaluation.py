"""A model's scores on labelled frames, whether held out in training or new."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sinterwatch.training.intervals import Interval, bootstrap, wilson
from sinterwatch.training.sinter.dataset import Dataset
from sinterwatch.training.sinter.scores import (
    calibration_error,
    class_f1,
    confusion,
    macro_f1,
    macro_f1_gain,
)

MANY_UNFAMILIAR = 0.05
RULE = "logistic regression on the red layer's figures"


@dataclass(frozen=True)
class ClassScore:
    frames: int
    episodes: int
    precision: Interval | None
    recall: Interval | None
    f1: Interval | None


@dataclass(frozen=True)
class Evaluation:
    """Scores go by the likeliest class. Frames found unfamiliar are counted beside them."""

    model: str
    simulated: bool
    dataset: Dataset
    classes: Sequence[str]
    probabilities: np.ndarray  # (frames, classes)
    familiar: np.ndarray
    notices: Sequence[str]  # about the frames
    baselines: Mapping[str, np.ndarray]  # the predictions of simpler models, by name

    @cached_property
    def truth(self) -> np.ndarray:
        return np.array([self.classes.index(label) for label in self.dataset.labels])

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def right(self) -> np.ndarray:
        return self.truth == self.predicted

    @cached_property
    def confusion(self) -> np.ndarray:
        return confusion(self.truth, self.predicted, len(self.classes))

    @cached_property
    def accuracy(self) -> Interval:
        return self._interval(lambda rows: self.right[rows].mean(), len(self.truth))

    @cached_property
    def macro_f1(self) -> Interval:
        return self._interval(
            lambda rows: macro_f1(self.truth[rows], self.predicted[rows]), len(self.truth)
        )

    @property
    def calibration_error(self) -> float:
        return calibration_error(self.right, self.probabilities.max(axis=1))

    @property
    def unfamiliar_share(self) -> float:
        return float(1 - self.familiar.mean())

    @cached_property
    def baseline_macro_f1(self) -> dict[str, float]:
        return {name: macro_f1(self.truth, each) for name, each in self.baselines.items()}

    @cached_property
    def warnings(self) -> list[str]:
        found = []
        commonest = np.full_like(self.truth, np.bincount(self.truth).argmax())
        if len(set(self.truth)) > 1 and self.macro_f1.low <= macro_f1(self.truth, commonest):
            found.append(
                f"Not measurably better than always answering {self.classes[commonest[0]]}. Check"
                " the labels and the face's corners, or label more frames"
            )
        if RULE in self.baselines:
            rule, groups = self.baselines[RULE], self.dataset.groups
            gain = macro_f1_gain(self.truth, self.predicted, rule, groups)
            if gain.low <= 0:
                found.append(
                    f"On these frames the network adds nothing measurable to a {RULE}: macro-F1"
                    f" {self.macro_f1.value:.2f} against {self.baseline_macro_f1[RULE]:.2f}"
                    f" (difference {gain.low:+.2f} to {gain.high:+.2f} at 95%)"
                )
        if self.unfamiliar_share > MANY_UNFAMILIAR:
            found.append(
                f"{self.unfamiliar_share:.0%} of the frames are unlike the training frames. The"
                " scores include them, but the daemon would report their state as `unknown`"
            )
        return [*found, *self.notices]

    @cached_property
    def by_class(self) -> dict[str, ClassScore]:
        return {name: self._class_score(code) for code, name in enumerate(self.classes)}

    def summary(self) -> str:
        width = max(map(len, [*self.classes, "class"]))
        frames = f"{len(self.truth)} {'simulated ' * self.dataset.simulated}frames"
        lines = [
            f"{self.model} on {frames}, with 95% intervals:",
            f"  macro-F1    {self.macro_f1}",
            f"  accuracy    {self.accuracy}",
            f"  unfamiliar  {self.unfamiliar_share:.1%}",
            f"  {'class':<{width}}  frames  episodes  {'recall':<20}  precision",
        ]
        for name, score in self.by_class.items():
            lines.append(
                f"  {name:<{width}}  {score.frames:>6}  {score.episodes:>8}"
                f"  {score.recall or '-'!s:<20}  {score.precision or '-'}"
            )
        if RULE in self.baselines:
            lines.append(f"  A {RULE} has a macro-F1 of {self.baseline_macro_f1[RULE]:.3f}")
        return "\n".join([*lines, *(f"WARNING: {warning}" for warning in self.warnings)])

    def as_json(self) -> dict[str, Any]:
        def figures(**intervals: Interval | None) -> dict[str, Any]:
            values = {name: each and each.value for name, each in intervals.items()}
            spans = {
                f"{name}_interval": each and list(each[1:]) for name, each in intervals.items()
            }
            return values | spans

        return {
            "kind": "sinter",
            "model": self.model,
            "simulated": self.simulated,
            "frames": len(self.truth),
            **figures(macro_f1=self.macro_f1, accuracy=self.accuracy),
            "calibration_error": self.calibration_error,
            "unfamiliar_share": self.unfamiliar_share,
            "classes": {
                name: {"frames": score.frames, "episodes": score.episodes}
                | figures(precision=score.precision, recall=score.recall, f1=score.f1)
                for name, score in self.by_class.items()
            },
            "baseline_macro_f1": self.baseline_macro_f1,
            "confusion": self.confusion.tolist(),
            "warnings": self.warnings,
        }

    def _class_score(self, code: int) -> ClassScore:
        def share_right(among: np.ndarray) -> Interval | None:
            def score(rows: np.ndarray) -> float:
                return self.right[rows][among[rows]].mean() if among[rows].any() else np.nan

            return self._interval(score, among.sum()) if among.any() else None

        def f1(rows: np.ndarray) -> float:
            return class_f1(self.truth[rows], self.predicted[rows], len(self.classes))[code]

        its = self.truth == code
        return ClassScore(
            frames=int(its.sum()),
            episodes=len(set(self.dataset.episodes[its])),
            precision=share_right(self.predicted == code),
            recall=share_right(its),
            f1=self._interval(f1, its.sum()) if its.any() else None,
        )

    def _interval(self, score: Callable[[np.ndarray], float], frames: int) -> Interval:
        """Resampled groups, but no narrower than so few frames allow: they may all be right."""
        drawn = bootstrap(score, self.dataset.groups)
        counted = drawn and wilson(drawn.value * frames, frames)
        assert drawn and counted
        return Interval(drawn.value, min(drawn.low, counted.low), max(drawn.high, counted.high))
