"""GDM-EL on the sinter paper's seven UCI sets: z-scored, and tested on a stratified 40%.

The main peer is one RBF SVC. It has the ensemble's folds, calibration and criterion, and 15
candidates against the 12 of all five learners together. The ensemble's four SVCs are among them.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sinterwatch.learn import GDMEnsemble, learners, vote
from sinterwatch.learn.platt import Sigmoids
from sinterwatch.learn.sampling import Fold, make_folds
from tools.benchmarks._common import show
from tools.benchmarks._learning import have_data, read_uci

# Accuracy in per cent: the best of the three columns of the paper's Table 6.
PAPER = {
    "page_blocks": 95.753,
    "waveform": 86.150,
    "pendigits": 97.100,
    "dry_bean": 90.689,
    "musk2": 97.120,
    "letter": 88.338,
    "isolet": 93.844,
}
# gamma times the total variance, and C.
GAMMAS, CS = (0.1, 0.25, 1, 3, 6), (1, 10, 100)


def svc_scores(
    train: np.ndarray, y: np.ndarray, test: np.ndarray, gamma: float, cs: tuple[float, ...]
) -> list[np.ndarray]:
    """For each C, from one kernel matrix."""
    within, across = rbf_kernel(train, gamma=gamma), rbf_kernel(test, train, gamma=gamma)
    machines = (SVC(C=c, kernel="precomputed").fit(within, y) for c in cs)
    return [learners.raw_scores(machine, across) for machine in machines]


def tuned_svc(train: np.ndarray, y: np.ndarray, test: np.ndarray, folds: list[Fold]) -> np.ndarray:
    """The class probabilities of the test rows."""
    held_out = defaultdict(list)
    for gamma in np.divide(GAMMAS, train.var(axis=0).sum()):
        for rest, held in folds:
            by_c = svc_scores(train[rest], y[rest], train[held], gamma, CS)
            for c, scores in zip(CS, by_c, strict=True):
                held_out[gamma, c].append(scores)

    truth = np.concatenate([y[held] for _, held in folds])
    trials = []
    for setting, by_fold in held_out.items():
        calibration = Sigmoids.fit(scores := np.vstack(by_fold), truth, None)
        brier = vote.brier_scores(calibration.probabilities(scores), truth).mean()
        trials.append((brier, setting, calibration))
    _, (gamma, c), calibration = min(trials, key=lambda trial: trial[0])
    return calibration.probabilities(svc_scores(train, y, test, gamma, (c,))[0])


def accuracies(name: str) -> dict[str, float]:
    X, classes = read_uci(name)
    y = np.unique(classes, return_inverse=True)[1]
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)

    folds = make_folds(GDMEnsemble().cv, train, y_train, None, np.random.RandomState(0))
    ensemble = GDMEnsemble(cv=folds, random_state=0).fit(train, y_train)
    # On a large set the ensemble uses only the first folds.
    used = [fold for fold in folds if fold[1][0] in ensemble.validation_rows_]
    memberships = ensemble.memberships(test)
    merits = ensemble.validation_scores_.prod(axis=1)

    def accuracy(probabilities: np.ndarray) -> float:
        return 100 * float(np.mean(probabilities.argmax(axis=1) == y_test))

    def of_vote(weights: np.ndarray) -> float:
        return accuracy(np.tensordot(weights, memberships, axes=1))

    alone = list(map(accuracy, memberships))
    logistic = LogisticRegression(solver="newton-cg").fit(train, y_train)
    return {
        "GDMEnsemble": of_vote(ensemble.weights_),
        "with the paper's weights (power 1)": of_vote(vote.weights(merits, power=1)),
        "with equal weights (power 0)": of_vote(vote.weights(merits, power=0)),
        "its best learner, picked on the folds": alone[merits.argmax()],
        "its best learner, picked on the test rows": max(alone),
        "a tuned SVC": accuracy(tuned_svc(train, y_train, test, used)),
        "logistic regression, not tuned": accuracy(logistic.predict_proba(test)),
        "the paper": PAPER[name],
    }


def run(quick: bool) -> None:
    if not have_data():
        return
    results = {}
    for name in list(PAPER)[: 2 if quick else None]:
        results[name] = accuracies(name)
        ours = results[name]["GDMEnsemble"]
        show(name, f"{ours:.2f}%", f"above {PAPER[name]}%", ours > PAPER[name])

    table = pd.DataFrame(results)
    table["mean"] = means = table.mean(axis=1)
    print(table.to_string(float_format="%.2f"))
    mean = means["GDMEnsemble"]
    for peer in ("a tuned SVC", "its best learner, picked on the test rows"):
        target = f"at least {means[peer]:.2f}%"
        show(f"mean, against {peer}", f"{mean:.2f}%", target, mean >= means[peer])
