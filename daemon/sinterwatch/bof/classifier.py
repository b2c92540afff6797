"""Scoring heats with a BOF bundle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from sinterwatch.bof.features import Encoder, Inputs, category
from sinterwatch.bof.labels import label_names, label_probabilities
from sinterwatch.bof.manifest import GRAPH, BofManifest
from sinterwatch.bof.records import CONVERTER, HeatRecord, field_number, identifier
from sinterwatch.bundle.runtime import check_answers, open_session
from sinterwatch.bundle.store import read_bundle
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.envelope import Origin
from sinterwatch.tables.cells import fold

# The graph compares each heat with each landmark, input by input: this many stay in the cache.
_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Score:
    probabilities: list[float]  # in the order of the labels
    expected_error_celsius: float
    missing: list[str]
    out_of_range: list[str]


class HeatClassifier:
    def __init__(self, manifest: BofManifest, graph: bytes) -> None:
        self.manifest = manifest
        self.id, self.simulated = manifest.id, manifest.simulated
        self.id_column = manifest.id_column
        self.actual_column, self.target_column = manifest.actual_column, manifest.target_column
        self.tolerances, self.labels = manifest.tolerances, label_names(manifest.tolerances)
        self.alarm_thresholds = manifest.alarm_thresholds
        self._encoder = Encoder(manifest.numbers, manifest.categories)
        self.columns = names = self._encoder.names
        # The converter may be an input too, but it has a place of its own in every record.
        self.inputs = [name for name in names if fold(name) != CONVERTER]
        self._keys = {name: fold(name) for name in names}
        self._target = names.index(self.target_column)
        self._usual_inputs = int(self._encoder.always_present.sum())
        self._max_absent = min(max(2, self._usual_inputs // 4), self._usual_inputs // 2)
        self._session = open_session(graph)

    @classmethod
    def load(cls, path: Path) -> Self:
        manifest, files = read_bundle(path, BofManifest)
        classifier = cls(manifest, files[GRAPH])
        classifier.check_known_answers(f"bundle {path}")
        return classifier

    def check_known_answers(self, what: str) -> None:
        known = self.manifest.known
        inputs = Inputs(np.array(known.numbers, float), np.array(known.categories, object))
        check_answers(what, self._run(self._encoder.encode(inputs).features), known.answers, 1e-5)

    def known_inputs(self, record: HeatRecord) -> dict[str, float | str | None]:
        """The inputs under their training names, so that two spellings of a record are equal."""
        values, _ = self._read(record)
        return {name: values[name] for name in self.inputs}

    def classify(
        self, record: HeatRecord, *, instance: str, origin: Origin
    ) -> HeatResult | Rejection:
        values, faults = self._read(record)
        if faults:
            return self.answer(record, "; ".join(faults[:5]), instance=instance, origin=origin)
        numbers = [values[each.name] for each in self.manifest.numbers]
        categories = [category(values[each.name]) for each in self.manifest.categories]
        (score,) = self.score(Inputs(np.array([numbers], float), np.array([categories], object)))
        return self.answer(record, score, instance=instance, origin=origin)

    def score(self, inputs: Inputs) -> Iterator[Score | str]:
        """For each heat its score, or the reason why it can have none."""
        encoded = self._encoder.encode(inputs)
        answers = self._run(encoded.features)
        # Rounding the distribution, not the labels, keeps their probabilities consistent.
        probabilities = label_probabilities(answers[:, :4].round(4)).round(4).tolist()
        names = self.columns
        for chances, error, missing, out_of_range, absent in zip(
            probabilities,
            answers[:, 4].round(1).tolist(),
            encoded.missing.tolist(),
            encoded.out_of_range.tolist(),
            encoded.absent.tolist(),
            strict=True,
        ):
            yield (any(absent) and self.refusal(absent)) or Score(
                chances,
                error + 0.0,
                list(compress(names, missing)),
                list(compress(names, out_of_range)),
            )

    def refusal(self, absent: Sequence[bool]) -> str | None:
        """Why a heat that lacks these of the inputs cannot be scored, if it cannot."""
        lacking = list(compress(self.columns, self._encoder.always_present & absent))
        if len(lacking) > self._max_absent:
            return (
                f"{len(lacking)} of the {self._usual_inputs} inputs that training always had are "
                f"missing or 0 (sent too early, or under other names?): {', '.join(lacking)}"
            )
        if absent[self._target]:
            return f"{self.target_column} is missing, and every label is relative to it"
        return None

    def answer(
        self, record: HeatRecord, score: Score | str, *, instance: str, origin: Origin
    ) -> HeatResult | Rejection:
        if isinstance(score, str):
            return Rejection(
                instance=instance,
                origin=origin,
                reason=score,
                heat_id=record.heat_id,
                converter=record.converter,
            )
        probabilities = dict(zip(self.labels, score.probabilities, strict=True))
        return HeatResult(
            instance=instance,
            origin=origin,
            heat_id=record.heat_id,
            converter=record.converter,
            heat_time=record.time,
            labels={label: chance > 0.5 for label, chance in probabilities.items()},
            probabilities=probabilities,
            expected_error_celsius=score.expected_error_celsius,
            no_skill=self.manifest.no_skill,
            quality="doubtful" if score.missing or score.out_of_range else "good",
            missing=score.missing,
            out_of_range=score.out_of_range,
            model=self.id,
        )

    def _run(self, features: np.ndarray) -> np.ndarray:
        parts = (features[at : at + _AT_ONCE] for at in range(0, len(features), _AT_ONCE))
        return np.concatenate([self._session.run(None, {"features": part})[0] for part in parts])

    def _read(self, record: HeatRecord) -> tuple[dict[str, Any], list[str]]:
        """Each input's value, with None for a blank, and the cause for each unreadable one."""
        fields = {fold(name): value for name, value in record.inputs.items()}
        fields[CONVERTER] = record.converter
        values: dict[str, Any] = {}
        faults = []
        for position, (name, key) in enumerate(self._keys.items()):
            value = fields.get(key)
            try:
                if position < len(self.manifest.numbers):
                    values[name] = field_number(name, value, record.decimal_mark)
                else:
                    values[name] = identifier(name, str(value) if type(value) is bool else value)
            except ValueError as error:
                values[name] = ascii(value)[:100]
                faults.append(str(error))
        return values, faults
