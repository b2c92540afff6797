"""How a retrained bundle fared against the running one, on frames that neither trained on."""

from typing import Literal

from sinterwatch.messages.envelope import Part


class Comparison(Part):
    conclusion: Literal["better", "worse", "unclear", "too_few", "first"]
    frames: int = 0
    groups: int = 0  # stretches of time: frames within one are not independent
    running_id: str | None = None
    new_macro_f1: float | None = None
    running_macro_f1: float | None = None
    gain_interval: tuple[float, float] | None = None  # 95%, of new less running
    untested: tuple[str, ...] = ()  # classes with no frame in the comparison
    reason: str = ""  # why there is no comparison

    def summary(self) -> str:
        if self.conclusion == "first":
            return "Not compared: no model was running. Its report has its own held-out scores."
        if self.gain_interval is None:
            return f"Not compared: {self.reason}."
        verdict = {"better": "Better than", "worse": "Worse than"}.get(
            self.conclusion, "No measurable difference from"
        )
        low, high = self.gain_interval
        untested = f" Not tested on: {', '.join(self.untested)}." if self.untested else ""
        return (
            f"{verdict} {self.running_id}: macro-F1 {self.new_macro_f1:.2f} against "
            f"{self.running_macro_f1:.2f} (difference {low:+.2f} to {high:+.2f} at 95%), on "
            f"{self.frames} frames in {self.groups} groups that neither trained on.{untested}"
        )
