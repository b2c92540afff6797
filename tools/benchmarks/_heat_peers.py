"""What a plant could use instead of the BOF model, each with the same chance to adapt."""

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.svm import SVC, SVR

from sinterwatch.bof.labels import Tolerances, true_labels
from sinterwatch.learn.metrics import auc
from sinterwatch.training.bof.baseline import plain_features
from sinterwatch.training.bof.correction import ScoredHeats, fit_corrector, replay
from sinterwatch.training.bof.encoding import fit_encoder
from sinterwatch.training.bof.fit import split

REFIT_EVERY = 50
FORMS = ("fixed", "with our corrector", f"fitted again every {REFIT_EVERY} heats", "with both")


class Peers:
    """On the same rows and columns, z-scored, and tuned on the same four folds."""

    def __init__(self, heats, quick):
        self.errors, self.quick = heats.errors, quick
        self.earlier, self.later = split(heats)
        self.features = plain_features(heats, self.earlier)
        self.ours = fit_encoder(heats, self.earlier).encode(heats.inputs).features
        self.truths = list(true_labels(heats.errors, Tolerances()).values())

    def svr(self):
        """By form, the labels' AUCs and the mean miss."""
        costs, scoring = [10, 30, 100, 300], "neg_mean_absolute_error"
        svr = self._tuned(SVR(epsilon=3), costs, self.errors, scoring)
        forms = self._forms(svr, self.errors, "predict")
        return {form: self._judge(error) for form, error in zip(FORMS, forms, strict=True)}

    def svc(self):
        """By form, the labels' AUCs. The corrector follows the misses of the probabilities."""
        aucs = []
        for truth in self.truths:
            svc = self._tuned(SVC(), [0.3, 1, 3, 10], truth, "roc_auc")
            forms = self._forms(svc, truth, "decision_function")
            aucs.append([auc(truth[self.later], scores) for scores in forms])
        return dict(zip(FORMS, np.transpose(aucs), strict=True))

    def corrector_alone(self):
        """The simplest rival: no model, only the mean error and the earlier readings."""
        mean = np.full(len(self.errors), self.errors[self.earlier].mean())
        return self._judge(self._corrected(self.errors, mean, mean[self.earlier]))

    def _judge(self, error):
        rankings = (-abs(error), -abs(error), -error, error)
        aucs = [auc(t[self.later], each) for t, each in zip(self.truths, rankings, strict=True)]
        return aucs, np.abs(error - self.errors[self.later]).mean()

    def _tuned(self, estimator, costs, target, scoring):
        features = self.features[self.earlier]
        gammas = np.array([0.1] if self.quick else [0.03, 0.1, 0.3, 1]) / features.var(axis=0).sum()
        grid = {"C": costs[1:3] if self.quick else costs, "gamma": gammas}
        search = GridSearchCV(estimator, grid, scoring=scoring, cv=KFold(4))
        return search.fit(features, target[self.earlier]).best_estimator_

    def _forms(self, fitted, target, method):
        features, earlier, later = self.features, self.earlier, self.later
        unseen = cross_val_predict(
            fitted, features[earlier], target[earlier], cv=KFold(4), method=method
        )
        fixed = getattr(fitted, method)(features)
        refitted = fixed.copy()
        for start in later[REFIT_EVERY::REFIT_EVERY]:
            again = clone(fitted).fit(features[:start], target[:start])
            rows = slice(start, start + REFIT_EVERY)
            refitted[rows] = getattr(again, method)(features[rows])
        ranked = fixed[later], refitted[later]
        if method == "decision_function":  # in per cent, since the corrector's limits suit degrees
            platt = LogisticRegression().fit(unseen[:, None], target[earlier])
            unseen, fixed, refitted = (
                100 * platt.predict_proba(each[:, None])[:, 1] for each in (unseen, fixed, refitted)
            )
            target = 100.0 * target
        corrected = [self._corrected(target, each, unseen) for each in (fixed, refitted)]
        return ranked[0], corrected[0], ranked[1], corrected[1]

    def _corrected(self, target, predicted, unseen):
        answers = np.column_stack([np.full((len(predicted), 4), 0.5), predicted])
        earlier, later = (
            ScoredHeats(self.ours[rows], answers[rows], target[rows], [None] * len(rows))
            for rows in (self.earlier, self.later)
        )
        estimates = replay(fit_corrector(earlier, unseen), later)
        return np.array([each.expected_error for each in estimates])
