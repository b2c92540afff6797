"""Learning each input's range and its scale among the features."""

from collections import Counter

import numpy as np
from sklearn.linear_model import Ridge

from sinterwatch.bof.features import Encoder
from sinterwatch.bof.manifest import CategoryInput, NumberInput
from sinterwatch.training.bof.heats import TrainingHeats

_ALWAYS = 0.98
_MAX_CATEGORIES, _MIN_IN_CATEGORY = 40, 5
_RIDGE_PER_HEAT = 0.1
# Even an input with no trend of its own may matter in combination with others.
_MIN_SLOPE = 0.05


def fit_encoder(heats: TrainingHeats, rows: np.ndarray) -> Encoder:
    """Z-scores, each stretched by the root of how far its input moves the error.

    A kernel counts every feature alike, so without the stretch the many inputs that say little
    would drown the few that say much. A category first becomes its effect on the error.
    """
    inputs, errors = heats.inputs[rows], heats.errors[rows]
    numbers = [
        _standardised(name, values, heats.missing_codes[name])
        for name, values in zip(heats.number_names, inputs.numbers.T, strict=True)
    ]
    z_scores = Encoder(numbers, []).encode(inputs).features
    counts = [Counter(filter(None, texts)) for texts in inputs.categories.T]
    common = [
        [text for text, n in count.most_common(_MAX_CATEGORIES) if n >= _MIN_IN_CATEGORY]
        for count in counts
    ]
    indicators = [
        texts == text
        for texts, kept in zip(inputs.categories.T, common, strict=True)
        for text in kept
    ]
    clipped = np.clip(errors, *np.quantile(errors, [0.02, 0.98]))
    ridge = Ridge(_RIDGE_PER_HEAT * len(rows)).fit(
        np.column_stack([z_scores, *indicators]), clipped
    )
    slopes, effect_of = np.abs(ridge.coef_[: len(numbers)]), iter(ridge.coef_[len(numbers) :])
    # In °C: below a degree, even the strongest slope is noise.
    steepest = max(slopes.max(), 1.0)

    categories = []
    for name, count, kept in zip(heats.category_names, counts, common, strict=True):
        effects = dict.fromkeys(count, 0.0) | {text: next(effect_of) for text in kept}
        spread = np.sqrt(sum(count[text] * effects[text] ** 2 for text in kept) / len(rows))
        weight = np.sqrt(spread / steepest)
        levels = {text: effect * weight / (spread or 1) for text, effect in effects.items()}
        always = count.total() >= _ALWAYS * len(rows)
        categories.append(
            CategoryInput(name=name, always_present=always, levels=levels, weight=weight)
        )
    weights = np.sqrt(slopes / steepest + _MIN_SLOPE).tolist()
    stretched = [
        each.model_copy(update={"scale": each.scale * weight, "weight": weight})
        for each, weight in zip(numbers, weights, strict=True)
    ]
    return Encoder(stretched, categories)


def _standardised(name: str, column: np.ndarray, missing_codes: list[float]) -> NumberInput:
    values = column[~np.isnan(column)]
    always_present = len(values) >= _ALWAYS * len(column)
    if not len(values):  # the input began after these heats
        values = np.zeros(1)
    low, high = _usual_range(values)
    # Typing errors are pulled in. A 0 stays where it is: a step skipped is far from any step taken.
    clipped = np.where(values == 0, 0, values.clip(low, high))
    return NumberInput(
        name=name,
        always_present=always_present,
        missing_codes=missing_codes,
        low=low,
        high=high,
        zero_is_usual=bool(np.mean(values == 0) >= 0.002),
        least=clipped.min(),
        most=clipped.max(),
        centre=clipped.mean(),
        scale=1 / clipped.std() if np.ptp(clipped) else 0,
        weight=1,
        too_early=_too_early(values),
    )


def _too_early(values: np.ndarray) -> float | None:
    """The 1% quantile, for an input that is steady enough to show an unfinished blow."""
    positive = values[values > 0]
    if len(positive) < 0.9 * len(values):
        return None
    low, median = np.quantile(positive, [0.01, 0.5])
    # A weight or a temperature hardly varies, and a small step in it is no sign.
    return float(min(low, 0.8 * median)) if low > median / 2 else None


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    """Wide enough for drift, and never stretched by a few typing errors in the table."""
    nonzero = values[values != 0] if values.any() else values
    tail = np.clip(2 / len(nonzero), 0.005, 0.25)
    low, high = np.quantile(nonzero, [tail, 1 - tail])
    reach = high - low or 0.1 * abs(high)
    # Where the margin would reach below 0, it stops where tonnes for kilograms still show.
    floor = np.clip(high / 500, low / 10, 0.9 * low) if low > 0 else -np.inf
    return float(max(low - reach, floor)), float(high + reach)
