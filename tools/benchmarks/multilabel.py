"""SVMRLCV on emotions, scene and yeast over ten 60/40 splits, beside an SVC and the paper.

The SVCs, one per label, choose among the same scalers, kernels and widths, on the same folds and by
the same criterion. One rule turns the scores of every model into label sets.
"""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sinterwatch.learn import SVMRLCV, metrics, targets
from tools.benchmarks._common import show
from tools.benchmarks._learning import have_data, read_multilabel
from tools.benchmarks._svc import CS, TunedSVC

# Each metric, whether it reads scores or label sets, and +1 if higher is better.
METRICS = [
    (metrics.hamming_loss, "sets", -1),
    (metrics.ranking_loss, "scores", -1),
    (metrics.coverage, "scores", -1),
    (metrics.subset_accuracy, "sets", 1),
    (metrics.example_f1, "sets", 1),
    (metrics.average_precision, "scores", 1),
]
PAPER = {
    "emotions": (0.167, 0.133, 0.284, 0.361, 0.682, 0.835),
    "scene": (0.088, 0.047, 0.055, 0.541, 0.595, 0.905),
    "yeast": (0.184, 0.134, 0.412, 0.077, 0.635, 0.814),
}
FOLDS = KFold(3, shuffle=True, random_state=0)


def one_split(X: np.ndarray, Y: np.ndarray, seed: int) -> tuple[list[list[float]], list[int]]:
    """The metrics of ours, the SVC and the baseline. Then how many candidates the two tried."""
    train, test, Y_train, Y_test = train_test_split(X, Y, test_size=0.4, random_state=seed)
    ours = SVMRLCV(cv=FOLDS, random_state=0)
    svc = TunedSVC(ours, CS)
    logistic = OneVsRestClassifier(LogisticRegression(solver="newton-cg"))
    coding = targets.encode(Y_train)[1]

    figures = []
    for model in (ours, svc, make_pipeline(StandardScaler(), logistic)):
        scores = model.fit(train, Y_train).decision_function(test)
        outputs = {"scores": scores, "sets": coding.decide(scores)}
        figures.append([metric(Y_test, outputs[reads]) for metric, reads, _ in METRICS])
    return figures, [len(ours.cv_results_), svc.n_candidates]


def run(quick: bool) -> None:
    if not have_data():
        return
    signs = np.array([sign for *_, sign in METRICS])
    level_with_svc, paired = [], Counter()
    for name in ["emotions"] if quick else PAPER:
        X, Y = read_multilabel(name)
        splits = [one_split(X, Y, seed) for seed in range(3 if quick else 10)]
        figures, candidates = map(np.array, zip(*splits, strict=True))
        (ours, svc, logistic), error = figures.mean(axis=0), sem(figures[:, 0])
        gains = signs * (figures[:, 0] - figures[:, 1])
        table = {
            "SVMRLCV": ours,
            "its standard error": error,
            "tuned SVC": svc,
            "our gain over it": gains.mean(axis=0),
            "the gain's standard error": sem(gains),
            "logistic regression, not tuned": logistic,
            "the paper": PAPER[name],
        }
        index = pd.Index([metric.__name__ for metric, *_ in METRICS], name=name)
        print(pd.DataFrame(table, index).T.to_string(float_format="%.4f"))
        tried = ", ".join(f"{column.min()} to {column.max()}" for column in candidates.T)
        show(f"{name}: candidates tried: SVMRLCV, SVC", tried)

        level_with_svc.extend(signs * (ours - svc) >= -error)
        for gain, chance in zip(gains.mean(axis=0), 2 * sem(gains), strict=True):
            paired["level" if abs(gain) <= chance else "ahead" if gain > 0 else "behind"] += 1
        level = np.count_nonzero(signs * (ours - PAPER[name]) >= -error)
        target = ("all 6", level == 6) if name == "scene" else ()
        show(f"{name}: ahead of the paper, or within a standard error", f"{level} of 6", *target)
    figure = f"{sum(level_with_svc)} of {len(level_with_svc)}"
    target = () if quick else ("16 of 18", sum(level_with_svc) >= 16)
    show("ahead of the tuned SVC, or within a standard error", figure, *target)
    counts = ", ".join(f"{paired[side]} {side}" for side in ("ahead", "level", "behind"))
    show("against the SVC, by twice the gain's standard error", counts)
