"""How the running BOF model's predictions compare with the readings that followed."""

from collections.abc import Sequence
from statistics import fmean

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.labels import true_labels
from sinterwatch.messages.bof import HeatResult
from sinterwatch.overview import Accuracy

HEATS_COUNTED = 200


def live_accuracy(
    joined: Sequence[tuple[HeatResult, float]], classifier: HeatClassifier
) -> Accuracy | None:
    pairs = [
        (result.probabilities, true_labels(error, classifier.tolerances))
        for result, error in joined
        if result.model == classifier.id
    ]
    if not pairs:
        return None
    _, *exclusive = labels = classifier.labels  # the inner tolerance lies within the outer
    rates = {label: fmean(truth[label] for _, truth in pairs) for label in labels}
    return Accuracy(
        heats=len(pairs),
        hit_rate=fmean(
            truth[max(exclusive, key=predicted.__getitem__)] for predicted, truth in pairs
        ),
        brier={
            label: fmean((predicted[label] - truth[label]) ** 2 for predicted, truth in pairs)
            for label in labels
        },
        base_brier={label: rate * (1 - rate) for label, rate in rates.items()},
    )
