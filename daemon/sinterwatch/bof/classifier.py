"""Scoring heats with a BOF bundle."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from sinterwatch.bof.correction import Corrector, Estimate, PastHeat, log_odds
from sinterwatch.bof.features import Encoder, Inputs, category
from sinterwatch.bof.labels import label_names, label_probabilities
from sinterwatch.bof.manifest import GRAPH, LAST_HEATS, BofManifest
from sinterwatch.bof.records import CONVERTER, HeatRecord, field_number, identifier
from sinterwatch.bundle.runtime import check_answers, open_session
from sinterwatch.bundle.store import read_bundle
from sinterwatch.messages.bof import HeatResult, Rejection
from sinterwatch.messages.envelope import Origin
from sinterwatch.tables.cells import fold

# The graph compares each heat with each landmark, input by input: this many stay in the cache.
_AT_ONCE = 8
_MAX_INFLUENCES, _MIN_INFLUENCE_CELSIUS = 3, 0.5


@dataclass(frozen=True, slots=True)
class Score:
    """What the model makes of one heat alone."""

    features: np.ndarray
    answers: np.ndarray  # the chance of an error below each limit, then the expected error
    missing: list[str]
    out_of_range: list[str]
    mid_blow: list[str]
    plausible: bool  # fit to raise an alarm, and to learn from

    @property
    def doubtful(self) -> bool:
        return bool(self.missing or self.out_of_range or self.mid_blow)


class HeatClassifier:
    def __init__(self, manifest: BofManifest, files: Mapping[str, bytes]) -> None:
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
        self._session = open_session(files[GRAPH])
        cold, hot = log_odds(np.array(manifest.known.answers)[:, [0, 3]]).T
        self._logistic_scale = float(2 * self.tolerances[1] / np.median(hot - cold))  # in °C
        reach = math.log(9) * self._logistic_scale  # for a bundle that does not hold its misses
        self.corrector = Corrector(
            manifest.usual_misses or (-reach, reach),
            manifest.correction,
            np.load(io.BytesIO(files[LAST_HEATS])) if LAST_HEATS in files else None,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        manifest, files = read_bundle(path, BofManifest)
        classifier = cls(manifest, files)
        classifier.check_known_answers(f"bundle {path}")
        return classifier

    def check_known_answers(self, what: str) -> None:
        known = self.manifest.known
        inputs = Inputs(np.array(known.numbers, float), np.array(known.categories, object))
        check_answers(what, self._run(self._encoder.encode(inputs).features), known.answers, 1e-5)

    def is_incomplete(self, record: HeatRecord) -> bool:
        """Whether a record that has no score lacks inputs, rather than holding a bad one."""
        return not self._read(record)[1]

    def known_inputs(self, record: HeatRecord) -> dict[str, float | str | None]:
        """The inputs under their training names, so that two spellings of a record are equal."""
        values, _ = self._read(record)
        return {name: values[name] for name in self.inputs}

    def classify(
        self, record: HeatRecord, past: Sequence[PastHeat] = (), *, instance: str, origin: Origin
    ) -> HeatResult | Rejection:
        """`past` holds the converter's earlier heats, oldest first."""
        score = self.score_record(record)
        return self.answer(record, score, past, instance=instance, origin=origin)

    def score_record(self, record: HeatRecord) -> Score | str:
        values, faults = self._read(record)
        if faults:
            return "; ".join(faults[:5])
        numbers = [values[each.name] for each in self.manifest.numbers]
        categories = [category(values[each.name]) for each in self.manifest.categories]
        (score,) = self.score(Inputs(np.array([numbers], float), np.array([categories], object)))
        return score

    def score(self, inputs: Inputs) -> Iterator[Score | str]:
        """For each heat its score, or the reason why it can have none."""
        encoded = self._encoder.encode(inputs)
        flags = np.stack([encoded.missing, encoded.out_of_range, encoded.mid_blow], axis=1)
        for features, answers, (missing, out_of_range, mid_blow), absent, plausible in zip(
            encoded.features,
            self._run(encoded.features),
            flags.tolist(),
            encoded.absent.tolist(),
            encoded.plausible.tolist(),
            strict=True,
        ):
            yield (any(absent) and self.refusal(absent)) or Score(
                features,
                answers,
                list(compress(self.columns, missing)),
                list(compress(self.columns, out_of_range)),
                list(compress(self.columns, mid_blow)),
                plausible,
            )

    def refusal(self, absent: Sequence[bool]) -> str | None:
        """Why a heat that lacks these of the inputs cannot be scored, if it cannot."""
        lacking = list(compress(self.columns, self._encoder.always_present & absent))
        if len(lacking) > self._max_absent:
            return (
                f"{len(lacking)} of the {self._usual_inputs} required inputs are missing or 0 "
                f"(sent too early, or under other names?): {', '.join(lacking)}"
            )
        if absent[self._target]:
            return (
                f"{self.target_column} is missing. The prediction needs it, because every label "
                "is relative to the target"
            )
        return None

    def answer(
        self,
        record: HeatRecord,
        score: Score | str,
        past: Sequence[PastHeat] = (),
        *,
        instance: str,
        origin: Origin,
    ) -> HeatResult | Rejection:
        if isinstance(score, str):
            return Rejection(
                instance=instance,
                origin=origin,
                reason=score,
                heat_id=record.heat_id,
                converter=record.converter,
            )
        estimate = self.corrector.estimate(score.answers, score.features, past)
        (chances,) = stated_probabilities([estimate]).tolist()
        probabilities = dict(zip(self.labels, chances, strict=True))
        (low, high), correction = estimate.interval, estimate.correction
        return HeatResult(
            instance=instance,
            origin=origin,
            heat_id=record.heat_id,
            converter=record.converter,
            heat_time=record.time,
            labels={label: chance > 0.5 for label, chance in probabilities.items()},
            probabilities=probabilities,
            expected_error_celsius=_tenths(estimate.expected_error),
            error_interval_celsius=(_tenths(low), _tenths(high)),
            correction_celsius=None if correction is None else _tenths(correction),
            influences_celsius=self._influences(score),
            no_skill=self.manifest.no_skill,
            quality="doubtful" if score.doubtful else "good",
            missing=score.missing,
            out_of_range=score.out_of_range,
            mid_blow=score.mid_blow,
            model=self.id,
        )

    def _influences(self, score: Score) -> dict[str, float]:
        """How far each input moves the score from what its mean in training would give."""
        # A feature times its weight is about in proportion to its effect, so only a few are tried.
        tried = np.argsort(-abs(score.features) * self._encoder.weights, kind="stable")[:_AT_ONCE]
        features = np.tile(score.features, (len(tried), 1))
        features[np.arange(len(tried)), tried] = 0
        # The expected error levels off at the extremes, where the reasons matter most.
        shifts = log_odds(self._run(features)[:, 1]) - log_odds(score.answers[1:2])
        effects = shifts * self._logistic_scale
        return {
            self.columns[tried[at]]: _tenths(effects[at])
            for at in np.argsort(-abs(effects), kind="stable")[:_MAX_INFLUENCES]
            if abs(effects[at]) >= _MIN_INFLUENCE_CELSIUS
        }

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
                if key not in fields and any(each.startswith(f"{key}.") for each in fields):
                    raise ValueError(
                        f"{name}: the value is a JSON object. Name its field in bof.names"
                    )
                if position < len(self.manifest.numbers):
                    values[name] = field_number(name, value, record.decimal_mark)
                else:
                    values[name] = identifier(name, str(value) if type(value) is bool else value)
            except ValueError as error:
                values[name] = ascii(value)[:100]
                faults.append(str(error))
        return values, faults


def stated_probabilities(estimates: Sequence[Estimate]) -> np.ndarray:
    """(n_heats, 4). Rounding the distribution, not the labels, keeps them consistent."""
    return label_probabilities(np.array([each.below for each in estimates]).round(4)).round(4)


def _tenths(celsius: float) -> float:
    return round(float(celsius), 1) + 0.0  # never -0.0
