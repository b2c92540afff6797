"""SVM-RL on ordered labels ("hotter than this threshold"), calibrated as one distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold

from sinterwatch.bof.features import Encoder, Inputs
from sinterwatch.bof.labels import Tolerances, limits
from sinterwatch.errors import InputError
from sinterwatch.learn import SVMRL
from sinterwatch.learn.kernels import mean_distance
from sinterwatch.learn.metrics import auc
from sinterwatch.progress import track
from sinterwatch.training.bof.calibration import OrdinalCalibrator, fit_calibrator
from sinterwatch.training.bof.encoding import fit_encoder
from sinterwatch.training.bof.heats import TrainingHeats


class Setting(NamedTuple):
    kernel: str
    width: float  # in mean distances between heats
    lambda1: float


# Each kernel's settings run from the most to the least regularised.
CANDIDATES = (
    *(Setting("rbf", *each) for each in ((16, 0.2), (16, 0.03), (4, 0.1), (1, 0.3))),
    *(Setting("laplacian", *each) for each in ((8, 0.3), (8, 0.05), (2, 0.1))),
)
# The best few are averaged. The RBF follows trends that the Laplacian flattens, and the Laplacian
# follows bends in single inputs. Two RBFs often tie, and picking one would be up to the seed.
_KEPT = {"rbf": 2, "laplacian": 1}
_LAMBDA2 = 0.1
_FOLDS = 4
# The kernels are wide, so more landmarks gain nothing.
_LANDMARKS = 250
_THRESHOLD_QUANTILES = (0.05, 0.2, 0.5, 0.8, 0.95)


@dataclass(frozen=True)
class HeatModel:
    encoder: Encoder
    machines: list[SVMRL]
    calibrator: OrdinalCalibrator
    settings: list[Setting]
    unseen_expected: np.ndarray  # each training heat's expected error, from its fold

    def answers(self, inputs: Inputs) -> np.ndarray:
        features = self.encoder.encode(inputs).features
        scores = [_mean_score(machine, features) for machine in self.machines]
        return self.calibrator.answers(np.sum(scores, axis=0))


def fit_model(
    heats: TrainingHeats,
    rows: np.ndarray,
    tolerances: Tolerances,
    seed: int,
    candidates: Sequence[Setting] = CANDIDATES,
) -> HeatModel:
    """Tune, calibrate and fit on these rows alone."""
    errors = heats.errors[rows]
    if np.ptp(errors) < 1:
        raise InputError(
            f"{heats.columns.actual} minus {heats.columns.target} is the same for {len(rows)}"
            " heats, so there is nothing to learn: check --actual and --target"
        )
    thresholds = np.unique([*limits(tolerances), *np.quantile(errors, _THRESHOLD_QUANTILES) + 1e-3])
    hotter = errors[:, None] > thresholds
    labels = hotter.astype(int)

    unseen = {setting: np.empty(len(rows)) for setting in candidates}
    folds = []  # each fold's held-out rows, and its scores for all rows by setting
    # Unshuffled, since neighbouring heats share a lining, a crew and a scrap pile.
    for train, held in track(KFold(_FOLDS).split(rows), "Cross-validating", _FOLDS):
        # The encoder learns from the errors too, so each fold needs its own.
        features = fit_encoder(heats, rows[train]).encode(heats.inputs[rows]).features
        by_setting = {}
        for setting in candidates:
            machine = _fit(setting, features[train], labels[train], seed)
            by_setting[setting] = _mean_score(machine, features)
            unseen[setting][held] = by_setting[setting][held]
        folds.append((held, by_setting))
    ranked = sorted(
        candidates,
        key=lambda each: -np.nansum([auc(threshold, unseen[each]) for threshold in hotter.T]),
    )
    best: list[Setting] = []
    for kernel, count in _KEPT.items():
        best += [setting for setting in ranked if setting.kernel == kernel][:count]

    encoder = fit_encoder(heats, rows)
    features = encoder.encode(heats.inputs[rows]).features
    machines = [_fit(setting, features, labels, seed) for setting in best]
    final = np.sum([_mean_score(machine, features) for machine in machines], axis=0)
    scores = np.empty(len(rows))
    for held, by_setting in folds:
        scores[held] = _on_scale_of(final, np.sum([by_setting[s] for s in best], axis=0))[held]
    calibrator = fit_calibrator(
        scores, errors, thresholds, np.searchsorted(thresholds, limits(tolerances))
    )
    return HeatModel(encoder, machines, calibrator, best, calibrator.answers(scores)[:, 4])


def _on_scale_of(final: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """A fold's scores, with the mean and spread that the final machines give the same heats.

    A machine fitted on fewer heats gives smaller scores. A calibrator fitted on those would make
    the final machines too confident.
    """
    return np.asarray(final.mean() + (fold - fold.mean()) * final.std() / (fold.std() or 1))


def _fit(setting: Setting, features: np.ndarray, labels: np.ndarray, seed: int) -> SVMRL:
    kernel, width, lambda1 = setting
    gamma = 1 / (width * mean_distance(kernel, features))
    return SVMRL(
        kernel, gamma, lambda1, _LAMBDA2, n_landmarks=_LANDMARKS, tol=3e-3, random_state=seed
    ).fit(features, labels)


def _mean_score(machine: SVMRL, features: np.ndarray) -> np.ndarray:
    """The mean score over the thresholds, which is steadier than any one of them."""
    return machine.decision_function(features).mean(axis=1)
