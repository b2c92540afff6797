"""What a plant could use instead: a tuned SVC for each label, on z-scored inputs."""

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from sinterwatch.bof.labels import true_labels
from sinterwatch.learn.metrics import auc
from sinterwatch.training.bof.heats import TrainingHeats

# An SVC's cost is more than quadratic in heats, so it learns from the latest ones only.
MAX_HEATS = 1500
_GAMMAS, _COSTS = (0.1, 1.0), (0.3, 1.0, 3.0)


def plain_features(heats: TrainingHeats, train: np.ndarray) -> np.ndarray:
    """All heats, z-scored and one-hot by the `train` rows."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    parts = [numbers.fit(heats.inputs.numbers[train]).transform(heats.inputs.numbers)]
    if heats.category_names:
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=40, sparse_output=False)
        parts.append(one_hot.fit(heats.inputs.categories[train]).transform(heats.inputs.categories))
    return np.hstack(parts)


def svc_aucs(
    heats: TrainingHeats, train: np.ndarray, held: np.ndarray, tolerances: tuple[float, float]
) -> dict[str, float | None]:
    train = train[-MAX_HEATS:]
    features = plain_features(heats, train)
    scale = 1 / max(features[train].var(axis=0).sum(), 1e-9)
    kernels = {gamma: rbf_kernel(features[train], gamma=gamma * scale) for gamma in _GAMMAS}
    folds = list(KFold(3).split(train))
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": _COSTS}, scoring=_fold_auc, cv=folds)
    aucs: dict[str, float | None] = {}
    for label, truth in true_labels(heats.errors, tolerances).items():
        known = truth[train]
        if not all(0 < known[rows].mean() < 1 for rows, _ in folds):
            aucs[label] = None
            continue
        searches = {gamma: clone(search).fit(kernel, known) for gamma, kernel in kernels.items()}
        gamma = max(searches, key=lambda each: searches[each].best_score_)
        svc = searches[gamma].best_estimator_
        basis = features[train[svc.support_]]
        scores = [
            rbf_kernel(features[rows], basis, gamma * scale) @ svc.dual_coef_[0]
            for rows in np.array_split(held, len(held) // 2000 + 1)
        ]
        score = auc(truth[held], np.concatenate(scores))
        aucs[label] = None if np.isnan(score) else score
    return aucs


def _fold_auc(svc: SVC, kernel: np.ndarray, truth: np.ndarray) -> float:
    return float(np.nan_to_num(auc(truth, svc.decision_function(kernel)), nan=0.5))
