import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from fsframework import FeatureSelector, InputError, Scorer, Stage, solve
from fsframework.graphs import neighbors
from tests import problems

X, y = problems.classes(90, 19)
FRAME = pd.DataFrame(X).add_prefix("g")
RECIPES = ["drfs", {"name": "elimination"}, {"name": "sparse_model", "loss": "logistic"}]


def test_elimination_one_at_a_time_is_scikit_learns_rfe():
    reference = RFE(Ridge(90), n_features_to_select=1).fit(X, problems.one_hot(y))
    selector = FeatureSelector(5, {"name": "elimination"}).fit(X, y)
    assert list(selector.ranking_) == list(reference.ranking_)
    refit = Ridge(90).fit(X[:, selector.selected_], problems.one_hot(y))
    np.testing.assert_allclose(selector.weights_[selector.selected_], refit.coef_.T, atol=1e-10)
    assert np.count_nonzero(selector.weights_.any(axis=1)) == 5


@pytest.mark.parametrize(
    "model", [{}, {"loss": "logistic"}, {"loss": "squared_hinge", "sparsity": "l21", "nonnegative": True}]
)
def test_elimination_takes_any_objective_and_builds_its_graphs_once(model, monkeypatch):
    calls, build = [], neighbors._graphs
    monkeypatch.setattr(neighbors, "_graphs", lambda *given, **named: calls.append(1) or build(*given, **named))
    stage = {
        "name": "elimination",
        "regularizers": [{"name": "ridge", "strength": 20}, *problems.graph_terms(1)],
        **model,
    }
    selector = FeatureSelector(3, stage).fit(*problems.classes(90, 250, signal=1.5))
    assert set(selector.selected_) < set(range(6))
    assert sorted(selector.ranking_) == list(range(1, 251))
    assert len(calls) == 1


@pytest.mark.parametrize("stage", ["sparse_model", "elimination"])
@pytest.mark.filterwarnings("ignore:The model is empty")
def test_kept_features_come_first_count_in_k_and_are_not_penalised(stage):
    shrinking = ["l1", "uncorrelated", "global_redundancy"]
    recipe = {"name": stage, "regularizers": [{"name": "ridge", "strength": 1e9}, *shrinking], "tol": 1e-9}
    selector = FeatureSelector(4, recipe, keep=["g18", 10]).fit(FRAME, y)
    assert (list(selector.selected_[:2]), len(selector.selected_)) == ([18, 10], 4)
    assert list(selector.chosen_by_) == ["keep", "keep", stage, stage]
    unpenalised = np.linalg.lstsq(X[:, [18, 10]], problems.one_hot(y))[0]
    np.testing.assert_allclose(selector.weights_[[18, 10]], unpenalised, atol=1e-5)


def test_keep_is_checked():
    with pytest.raises(InputError, match="'g77', which is not a feature"):
        FeatureSelector(4, keep=["g77"]).fit(FRAME, y)
    with pytest.raises(InputError, match="keep names 2 features"):
        FeatureSelector(1, keep=[0, 1]).fit(X, y)
    assert list(FeatureSelector(2, keep=[7, 8]).fit(X, y).selected_) == [7, 8]


class LastIsBest(Scorer):
    def score(self, data):
        return np.arange(data.n_features) // 2


def test_penalty_weights_come_by_name_or_from_a_scorer():
    assert {0, 1}.isdisjoint(FeatureSelector(3, "drfs", penalty_weights={"g0": 100, "g1": 100}).fit(FRAME, y).selected_)
    by_rank = 0.5 + np.r_[np.repeat(np.arange(18, 0, -2), 2), 0.5] / 19
    np.testing.assert_allclose(
        solve(X, y, penalty_weights=LastIsBest()).weights, solve(X, y, penalty_weights=by_rank).weights
    )
    staged = FeatureSelector(3, {"name": "sparse_model", "penalty_weights": LastIsBest()}).fit(X, y)
    np.testing.assert_allclose(
        staged.weights_, FeatureSelector(3, {"name": "sparse_model"}, penalty_weights=by_rank).fit(X, y).weights_
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_integer_weights_equal_repeated_rows_and_balanced_is_scikit_learns(recipe):
    repeats = np.random.default_rng(0).integers(0, 4, len(y)) * (1 + (y == 0))
    rows, labels = X.repeat(repeats, axis=0), y.repeat(repeats)
    weighted, repeated = FeatureSelector(6, recipe).fit(X, y, repeats), FeatureSelector(6, recipe).fit(rows, labels)
    np.testing.assert_allclose(weighted.weights_, repeated.weights_, atol=1e-4)
    balanced = FeatureSelector(6, recipe, class_weight="balanced").fit(rows, labels)
    explicit = FeatureSelector(6, recipe).fit(rows, labels, compute_sample_weight("balanced", labels))
    np.testing.assert_allclose(balanced.weights_, explicit.weights_, atol=1e-6)
    assert not np.allclose(balanced.weights_, repeated.weights_, atol=1e-3)


def test_a_stage_that_ignores_weights_refuses_them_by_name():
    with pytest.raises(InputError, match="stage 'Mine' cannot honour sample_weight"):
        FeatureSelector(3, type("Mine", (Stage,), {})()).fit(X, y, sample_weight=np.arange(90))


def test_features_by_class_says_which_feature_serves_which_class():
    stage = {"name": "sparse_model", "sparsity": "l1", "nonnegative": True, "alpha_ratio": 0.5}
    served = FeatureSelector(6, stage).fit(FRAME, np.array(["a", "b", "c"])[y]).features_by_class()
    assert list(served) == ["a", "b", "c"]
    assert all(weights and set(weights) <= {f"g{c}", f"g{c + 3}"} for c, weights in enumerate(served.values()))
