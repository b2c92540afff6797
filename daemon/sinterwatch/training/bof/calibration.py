"""Calibration: from one score for each heat to a whole distribution of its error."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


@dataclass(frozen=True)
class OrdinalCalibrator:
    """P(error ≤ threshold) = sigmoid(cut - slope × score). The cuts rise with the thresholds."""

    cuts: np.ndarray
    slope: float
    step_means: np.ndarray  # the mean error between thresholds, and beyond the two ends
    at_limits: np.ndarray  # which thresholds are the labels' limits

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """(n_heats, 5): the chance of an error below each limit, then the expected error."""
        matrix, offset = self.readout()
        return expit(self.cuts - self.slope * scores[:, None]) @ matrix + offset

    def readout(self) -> tuple[np.ndarray, np.ndarray]:
        """The affine map from the thresholds' probabilities to the answers."""
        picked = np.eye(len(self.cuts))[:, self.at_limits]
        matrix = np.column_stack([picked, -np.diff(self.step_means)])
        return matrix, np.array([0, 0, 0, 0, self.step_means[-1]])


def fit_calibrator(
    scores: np.ndarray, errors: np.ndarray, thresholds: np.ndarray, at_limits: np.ndarray
) -> OrdinalCalibrator:
    """Ordinal logistic regression. An imagined heat on each step keeps empty ones finite."""
    n_steps = len(thresholds) + 1
    centre, spread = scores.mean(), scores.std() or 1.0
    steps = np.concatenate([np.searchsorted(thresholds, errors), np.arange(n_steps)])
    z = np.concatenate([(scores - centre) / spread, np.zeros(n_steps)])
    weights = np.concatenate([np.ones(len(errors)), np.full(n_steps, 0.25)])

    def cuts_of(parameters: np.ndarray) -> np.ndarray:
        return np.cumsum([parameters[1], *np.exp(parameters[2:])])

    def negative_log_likelihood(parameters: np.ndarray) -> float:
        edges = np.array([-np.inf, *cuts_of(parameters), np.inf])
        shift = parameters[0] * z
        chance = expit(edges[steps + 1] - shift) - expit(edges[steps] - shift)
        return -float(np.average(np.log(chance + 1e-300), weights=weights))

    counts = np.bincount(steps, weights)
    below = np.cumsum(counts)[:-1] / counts.sum()
    base_cuts = np.log(below / (1 - below))
    start = [0.0, base_cuts[0], *np.log(np.diff(base_cuts))]
    bounds = [(0, 20), (-50, 50), *[(-20, 4)] * (len(thresholds) - 1)]
    fitted = minimize(negative_log_likelihood, start, bounds=bounds).x
    middles = np.concatenate(
        [thresholds[:1], (thresholds[:-1] + thresholds[1:]) / 2, thresholds[-1:]]
    )
    step_means = np.bincount(steps, weights * np.concatenate([errors, middles])) / counts
    slope = float(fitted[0] / spread)
    return OrdinalCalibrator(cuts_of(fitted) + slope * centre, slope, step_means, at_limits)
