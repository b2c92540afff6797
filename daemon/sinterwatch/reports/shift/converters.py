"""Each converter's heats in a span, against their targets and their predictions."""

from dataclasses import dataclass, field
from statistics import fmean

from pydantic_core import from_json

from sinterwatch.bof.labels import TOO_COLD, TOO_HOT, true_labels
from sinterwatch.journal.spans import Span
from sinterwatch.messages.bof import HeatResult


@dataclass
class Converter:
    heats: int = 0
    readings: int = 0
    simulated: bool = False
    tolerances: set[float] = field(default_factory=set)  # of the models that scored them
    # Of each reading that has a target and a prediction:
    on_target: list[bool] = field(default_factory=list)
    predicted_right: list[bool] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # the reading less the target
    misses: list[float] = field(default_factory=list)  # the reading less the prediction

    def add_reading(self, result: HeatResult, error: float) -> None:
        within = [name for name in result.probabilities if name not in (TOO_COLD, TOO_HOT)]
        tolerances = {float(name.removeprefix("within_")): name for name in within}
        outer = max(tolerances)
        truth = true_labels(error, (outer, outer))
        likeliest = max(
            (tolerances[outer], TOO_COLD, TOO_HOT), key=result.probabilities.__getitem__
        )
        self.tolerances.add(outer)
        self.on_target.append(truth[tolerances[outer]])
        self.predicted_right.append(truth[likeliest])
        self.errors.append(error)
        self.misses.append(error - result.expected_error_celsius)

    def means(self) -> tuple[float, ...]:
        """Empty if no reading can be compared."""
        lists = (self.on_target, self.errors, self.predicted_right, self.misses)
        return tuple(fmean(each) for each in lists if each)


def read_converters(span: Span) -> dict[str, Converter]:
    converters: dict[str, Converter] = {}
    for heat in span.heats("time"):
        if heat.end_temp is None and heat.revision > 1:
            continue
        converter, fields = (
            converters.setdefault(heat.converter, Converter()),
            from_json(heat.message),
        )
        converter.heats += heat.revision == 1
        converter.readings += heat.end_temp is not None
        converter.simulated |= fields["origin"] == "simulated"
        if heat.end_temp is not None and heat.target is not None and "model" in fields:
            converter.add_reading(HeatResult.model_validate(fields), heat.end_temp - heat.target)
    return dict(sorted(converters.items()))
