"""A converter's earlier heats from the journal, as the running model scores them.

Nothing is learnt in memory. So a restart, a corrected reading or a new model needs no repair.
"""

import json
from collections import Counter
from datetime import datetime
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from sinterwatch.bof.classifier import HeatClassifier
from sinterwatch.bof.correction import WINDOW, PastHeat
from sinterwatch.bof.drift import CATEGORY_HEATS, measure_bias
from sinterwatch.bof.records import HeatRecord
from sinterwatch.journal.heats import HeatStore, RecentHeat
from sinterwatch.messages.bof import Drift
from sinterwatch.service.streams.latest_heats import MAX_CONVERTERS

_UNREAD = PastHeat(np.empty(0), nan)  # it only makes the heats before it older


class _Scored(NamedTuple):
    features: np.ndarray
    expected_celsius: float  # the reading; NaN where the record is not fit to learn from
    new_categories: list[str]


class PastHeats:
    def __init__(self, heats: HeatStore, classifier: HeatClassifier) -> None:
        self._heats, self._classifier = heats, classifier
        self._categories = {each.name for each in classifier.manifest.categories}
        # The number and time are in the key since a discarded commit gives its `seq` back.
        # The converter is, since a heat may get it later.
        self._scored = lru_cache(MAX_CONVERTERS * WINDOW)(self._score)
        self._past_heat = lru_cache(MAX_CONVERTERS * WINDOW)(self._with_miss)

    def before(self, record: HeatRecord, now: datetime) -> list[PastHeat]:
        """Never with the heat's own reading, which may have come first."""
        if not self._heats.has_readings():
            return []
        recent = self._heats.recent(record.converter, record.time or now, WINDOW + 1)
        others = (each for each in recent if each[1] != record.heat_id)
        return [self._past_heat(record.converter, each) for each in others]

    def drift(self, converter: str | None, until: datetime) -> Drift:
        recent = self._heats.recent(converter, until, WINDOW)
        past = [self._past_heat(converter, each) for each in recent]
        bias = measure_bias(past, self._classifier.corrector.deviation)
        latest = [self._scored(converter, *each[:3]) for each in recent[-CATEGORY_HEATS:]]
        new = [each.new_categories for each in latest if each and each.new_categories]
        names = Counter(name for names in new for name in names)
        return Drift(
            bias and bias.celsius,
            bias.evidence if bias else 0,
            len(new) / CATEGORY_HEATS,
            [name for name, _ in names.most_common(3)],
        )

    def _with_miss(self, converter: str | None, heat: RecentHeat) -> PastHeat:
        seq, heat_id, time, end_temp = heat
        if end_temp and (scored := self._scored(converter, seq, heat_id, time)):
            return PastHeat(scored.features, end_temp - scored.expected_celsius)
        return _UNREAD

    def _score(self, converter: str | None, seq: int, heat_id: str, _time: float) -> _Scored | None:
        record = HeatRecord(heat_id, converter, None, json.loads(self._heats.fields(seq)))
        if isinstance(score := self._classifier.score_record(record), str):
            return None
        values = self._classifier.known_inputs(record)
        expected = float(values[self._classifier.target_column] or nan) + float(score.answers[4])
        unseen = [name for name in score.out_of_range if name in self._categories]
        return _Scored(
            score.features,
            expected if score.plausible else nan,
            [f"{name} {values.get(name, converter)}" for name in unseen],
        )
