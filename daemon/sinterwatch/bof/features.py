"""From heats' inputs to the model's features: the one way, for training and the daemon."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sinterwatch.bof.manifest import CategoryInput, NumberInput
from sinterwatch.tables.cells import as_text, fold, is_blank

_MIN_LOW_TOTALS = 2  # one low value is common among thirty inputs


@dataclass(frozen=True)
class Inputs:
    numbers: np.ndarray  # (n_heats, n_numbers), NaN where missing
    categories: np.ndarray  # (n_heats, n_categories) of `category`, None where missing

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> Inputs:
        return Inputs(self.numbers[rows], self.categories[rows])


@dataclass(frozen=True)
class Encoded:
    """Each is (n_heats, n_inputs), in the order of `Encoder.names`."""

    features: np.ndarray
    missing: np.ndarray
    out_of_range: np.ndarray
    absent: np.ndarray  # missing, or a 0 where training had none, as in a total not yet made up
    mid_blow: np.ndarray  # unusually low, together with others
    plausible: np.ndarray  # (n_heats,): no number is out of range, and the blow looks finished


def category(value: object) -> str | None:
    return None if is_blank(value) else fold(as_text(value)) or None


class Encoder:
    def __init__(self, numbers: Sequence[NumberInput], categories: Sequence[CategoryInput]) -> None:
        self.numbers, self.categories = list(numbers), list(categories)
        every: list[NumberInput | CategoryInput] = [*numbers, *categories]
        self.weights = np.array([each.weight for each in every])
        self.names = [each.name for each in every]
        self.always_present = np.array([each.always_present for each in every])
        self._low, self._high, self._least, self._most, self._centre, self._scale = np.array(
            [(n.low, n.high, n.least, n.most, n.centre, n.scale) for n in numbers]
        ).T
        self._too_early = np.array([each.too_early or 0 for each in numbers])
        self._zero_is_usual = np.array([each.zero_is_usual for each in numbers])
        self._codes = np.full((max(len(n.missing_codes) for n in numbers), 1, len(numbers)), np.nan)
        for column, each in enumerate(numbers):
            self._codes[: len(each.missing_codes), 0, column] = each.missing_codes

    def encode(self, inputs: Inputs) -> Encoded:
        values, count = inputs.numbers, len(self.numbers)
        features = np.empty((len(inputs), len(self.names)))
        missing, out_of_range, mid_blow = np.zeros((3, *features.shape), bool)
        missing[:, :count] = np.isnan(values) | (values == self._codes).any(axis=0)
        usual_zero = (values == 0) & self._zero_is_usual
        out_of_range[:, :count] = ((values < self._low) | (values > self._high)) & ~usual_zero
        features[:, :count] = (values.clip(self._least, self._most) - self._centre) * self._scale
        for column, each in enumerate(self.categories, start=count):
            texts = inputs.categories[:, column - count]
            features[:, column] = [each.levels.get(text, 0.0) for text in texts]
            missing[:, column] = [text is None for text in texts]
            out_of_range[:, column] = [text not in each.levels for text in texts]
        features[missing] = 0
        absent = missing.copy()
        absent[:, :count] |= out_of_range[:, :count] & (values == 0)
        out_of_range &= ~missing
        mid_blow[:, :count] = (values > 0) & (values < self._too_early) & ~missing[:, :count]
        mid_blow[mid_blow.sum(axis=1) < _MIN_LOW_TOTALS] = False
        plausible = (out_of_range | mid_blow)[:, :count].sum(axis=1) == 0
        return Encoded(features, missing, out_of_range, absent, mid_blow, plausible)
