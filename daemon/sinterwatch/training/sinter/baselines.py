"""What simpler models score on the same held-out frames. Each is fitted on training rows alone."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from sinterwatch.sinter.manifest import RedLayerRule
from sinterwatch.sinter.settings import RedLayerSettings
from sinterwatch.training.sinter.dataset import Dataset
from sinterwatch.training.sinter.head import PRIOR_EXPONENT, CalibratedVote, Head, Selection
from sinterwatch.training.sinter.recipe import Recipe
from sinterwatch.training.sinter.splits import Rows, codes

LEADING = "the same number of leading components, without the mask"


def fit_red_layer_rule(training: Dataset, settings: RedLayerSettings) -> RedLayerRule | None:
    """Classes are balanced as they are for the ensemble. None unless the frames are in °C."""
    figures, truth = training.red_layer_figures, codes(training.labels)
    if figures is None:
        return None
    scaler = StandardScaler().fit(figures)
    fitted = LogisticRegression(class_weight="balanced").fit(scaler.transform(figures), truth)
    slopes = fitted.coef_ / scaler.scale_
    intercepts = fitted.intercept_ - slopes @ scaler.mean_
    if len(slopes) == 1:  # of two classes, scikit-learn scores only the second
        slopes, intercepts = np.vstack([0 * slopes, slopes]), np.r_[0, intercepts]
    intercepts += PRIOR_EXPONENT * np.log(np.bincount(truth))
    return RedLayerRule(settings=settings, slopes=slopes.tolist(), intercepts=intercepts.tolist())


def without_mask(
    count: int, selection: Selection, training: Rows, held_out: Rows, recipe: Recipe, seed: int
) -> np.ndarray:
    """The ensemble's predictions from `count` leading components."""
    vote = CalibratedVote.fit(selection.scores[:, :count], training, recipe, seed)
    scores = selection.components.scores(held_out.features)
    return vote.probabilities(scores[:, :count]).argmax(axis=1)


def simpler_votes(head: Head, training: Rows, held_out: Rows) -> dict[str, np.ndarray]:
    vote, ensemble = head.vote, head.vote.ensemble
    memberships = ensemble.memberships(head.masked_scores(held_out.features))
    best = int(ensemble.weights_.argmax())
    learner = list(ensemble.estimators_)[best]
    return {
        "soft vote, equal weights": vote.calibrated(memberships.mean(axis=0)).argmax(axis=1),
        f"best single learner ({learner})": vote.calibrated(memberships[best]).argmax(axis=1),
        "majority class": np.full_like(held_out.truth, training.class_shares.argmax()),
    }
