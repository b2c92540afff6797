"""What follows the network: the mask, the vote, its calibration and its export."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score

from sinterwatch.bundle.runtime import open_session
from sinterwatch.errors import InputError
from sinterwatch.training.sinter import export, head
from sinterwatch.training.sinter.components import Components
from sinterwatch.training.sinter.recipe import load_recipe
from sinterwatch.training.sinter.scores import calibration_error, macro_f1
from sinterwatch.training.sinter.splits import Rows


def overlapping(count, shares, seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), count, p=shares)
    features = 9 + rng.standard_normal((count, 12, 4)) + 1.3 * np.eye(12)[truth][..., None]
    sketch = 1 + 0.1 * rng.standard_normal((count, 32))
    columns = (sketch, features.reshape(count, -1))
    return Rows(
        *(each.astype(np.float32) for each in columns),
        truth,
        np.arange(count) // 3,
        np.arange(count),
    )


def fit(rows, preset="default"):
    recipe = load_recipe(preset).model_copy(update={"trees": 6, "components": 12, "rounds": 1})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(head, "feature_blocks", lambda cut: [rows.features.shape[1]])
        return head.Head.fit(rows, None, recipe, seed=0)


@pytest.fixture(scope="module")
def imbalanced():
    return fit(overlapping(400, [0.8, 0.15, 0.05], seed=0))


def test_a_rare_class_is_found_and_confidence_can_be_taken_as_stated(imbalanced):
    new = overlapping(3000, [0.8, 0.15, 0.05], seed=1)
    probabilities = imbalanced.probabilities(new.features)
    right = probabilities.argmax(axis=1) == new.truth
    assert right[new.truth == 2].mean() > 0.7
    assert calibration_error(right, probabilities.max(axis=1)) < 0.03
    assert imbalanced.selector.support_.sum() <= 4


def test_thinning_a_large_set_leaves_each_class_its_share(monkeypatch):
    monkeypatch.setattr(head, "MAX_ROWS", 200)
    rows = overlapping(1000, [0.9, 0.1], seed=0)
    fitted = fit(rows, "paper")
    assert len(fitted.vote.ensemble.validation_rows_) == 200
    assert fitted.probabilities(rows.features)[:, 1].mean() == pytest.approx(0.1, abs=0.04)


def test_a_loud_stage_does_not_drown_a_quiet_one():
    rng = np.random.default_rng(0)
    signal = rng.random((200, 1))
    features = np.hstack([1000 * rng.random((200, 64)), signal + 0.1 * rng.random((200, 16))])
    first = Components.fit(features, [64, 16], load_recipe()).scores(features)[:, 0]
    assert abs(np.corrcoef(first, signal[:, 0])[0, 1]) > 0.9


def test_two_classes_export_as_they_were_fitted():
    fitted = fit(overlapping(90, [0.6, 0.4], seed=0), "paper")
    graph = export.export_head(fitted, overlapping(90, [0.6, 0.4], seed=0))
    new = overlapping(50, [0.5, 0.5], seed=1)
    given, _ = open_session(graph).run(None, {"sketch": new.sketch, "features": new.features})
    assert given == pytest.approx(fitted.probabilities(new.features), abs=1e-3)


def test_a_graph_that_disagrees_with_the_estimators_is_refused(imbalanced, monkeypatch):
    monkeypatch.setattr(export, "FLOOR", 0.2)
    with pytest.raises(InputError, match="the exported ensemble does not give"):
        export.export_head(imbalanced, overlapping(50, [0.4, 0.3, 0.3], seed=1))


def test_macro_f1_is_scikit_learns():
    truth, predicted = np.random.default_rng(0).integers(0, 5, (2, 100))
    assert macro_f1(truth, predicted) == pytest.approx(f1_score(truth, predicted, average="macro"))


@pytest.mark.parametrize("rank", [40, 5])
def test_components_are_those_of_pca_and_axes_beyond_the_rank_are_empty(rank):
    random = np.random.default_rng(0)
    features = (random.normal(size=(60, rank)) @ random.normal(size=(rank, 200))).astype("f4")
    recipe = load_recipe("paper").model_copy(update={"components": 10})
    scores = Components.fit(features, [200], recipe).scores(features)
    pca = PCA(10, svd_solver="full").fit(features)
    expected = pca.transform(features) / pca.explained_variance_.sum() ** 0.5
    assert scores == pytest.approx(expected, abs=2e-3)
