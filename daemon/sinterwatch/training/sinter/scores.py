"""How good a set of predictions is. Classes are numbers from 0."""

import numpy as np

from sinterwatch.training.intervals import Interval, bootstrap


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts by (true, predicted) class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_f1(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """NaN for a class that has no frame."""
    counts = confusion(truth, predicted, classes)
    frames = counts.sum(axis=1)
    return 2 * counts.diagonal() / np.where(frames, frames + counts.sum(axis=0), np.nan)


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that have frames. Quick enough to resample, unlike sklearn's."""
    return float(np.nanmean(class_f1(truth, predicted, max(truth.max(), predicted.max()) + 1)))


def macro_f1_gain(
    truth: np.ndarray, predicted: np.ndarray, baseline: np.ndarray, groups: np.ndarray
) -> Interval:
    """How far `predicted` is ahead, with both scored on the same redrawn groups."""

    def gain(rows: np.ndarray) -> float:
        return macro_f1(truth[rows], predicted[rows]) - macro_f1(truth[rows], baseline[rows])

    interval = bootstrap(gain, groups, rounds=1000)
    assert interval is not None
    return interval


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in bins of about 50 frames."""
    bins = np.array_split(np.argsort(confidence), int(np.clip(len(right) // 50, 1, 8)))
    return float(sum(abs((right[rows] - confidence[rows]).sum()) for rows in bins) / len(right))
