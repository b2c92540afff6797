"""How a retrained bundle fared against the running one, on data that neither trained on."""

from typing import Literal

from sinterwatch.messages.envelope import Part


class Comparison(Part):
    conclusion: Literal["better", "worse", "unclear", "too_few", "first"]
    frames: int = 0  # or heats
    groups: int = 0  # stretches of time: frames within one are not independent
    running_id: str | None = None
    new_macro_f1: float | None = None
    running_macro_f1: float | None = None
    new_miss_celsius: float | None = None  # BOF models have these two instead
    running_miss_celsius: float | None = None
    gain_interval: tuple[float, float] | None = None  # 95%; above 0, the new one is better
    untested: tuple[str, ...] = ()  # classes with no frame in the comparison
    reason: str = ""  # why there is no comparison

    def summary(self) -> str:
        if self.conclusion == "first":
            return "Not compared: no model was running. The version's report shows its test scores."
        if self.gain_interval is None:
            return f"Not compared: {self.reason}."
        verdict = {"better": "Better than", "worse": "Worse than"}.get(
            self.conclusion, "No measurable difference from"
        )
        low, high = self.gain_interval
        if self.new_miss_celsius is not None:
            return (
                f"{verdict} {self.running_id}: mean miss {self.new_miss_celsius:.1f} °C against "
                f"{self.running_miss_celsius:.1f} °C (gain {low:+.1f} to {high:+.1f} at 95%), on "
                f"{self.frames} later heats that neither model was trained on."
            )
        untested = f" Not tested on: {', '.join(self.untested)}." if self.untested else ""
        return (
            f"{verdict} {self.running_id}: macro-F1 {self.new_macro_f1:.2f} against "
            f"{self.running_macro_f1:.2f} (difference {low:+.2f} to {high:+.2f} at 95%), on "
            f"{self.frames} frames in {self.groups} groups that neither model was trained on."
            f"{untested}"
        )
