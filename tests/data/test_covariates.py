"""Adjusting for covariates and for kept features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fsframework import FeatureSelector, FeatureSelectorCV, InputError, Matrix, Scorer, evaluate, load, stability
from fsframework.matrix import low_rank

STAGES = ("sparse_model", "elimination", "fisher", "hsic", "mrmr", "kernel_relevance")
LOSSES = ("logistic", "hinge", "huber")
RECIPES = ["auto", "drfs", "sif", "sif-greedy", *({"name": name} for name in STAGES)]
RECIPES += [{"name": "sparse_model", "loss": loss} for loss in LOSSES]


def batches(n=400, seed=0):
    """Features 0 to 2 follow the class. Features 3 to 12 follow the batch, which goes with the class."""
    random = np.random.default_rng(seed)
    X, y = random.standard_normal((n, 30)), np.arange(n) % 2
    batch = np.where(random.random(n) < 0.15, 1 - y, y) + 2 * (random.random(n) < 0.5)
    X[:, :3] += 1.6 * y[:, None]
    X[:, 3:13] += 8 * (batch % 2)[:, None]
    return X, y, batch


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_every_stage_adjusts_for_covariates_and_for_kept_features(recipe):
    X, y, batch = batches()
    assert set(FeatureSelector(2, recipe).fit(X, y, covariates=batch).selected_) < {0, 1, 2}
    frame = pd.DataFrame(X).add_prefix("x").assign(batch=pd.Categorical(batch))
    assert set(FeatureSelector(3, recipe, keep=["batch"]).fit(frame, y).selected_[1:]) < {0, 1, 2}


def test_without_adjusting_the_proxies_win():
    X, y, _ = batches()
    assert FeatureSelector(3, {"name": "fisher"}).fit(X, y).selected_.min() >= 3


def test_a_linear_model_equals_one_that_keeps_the_covariates():
    X, _, batch = batches()
    covariates = pd.DataFrame({"age": X[:, 20] + X[:, 0], "lab": np.array([*"abcd"])[batch]})
    y, weights = X[:, 0] + X[:, 1] + batch % 2 + np.sin(np.arange(400)), 1 + np.arange(400) % 3
    recipe = {"name": "sparse_model", "alpha": 30.0, "tol": 1e-9}
    adjusted = FeatureSelector(5, recipe).fit(X, y, weights, covariates=covariates)
    kept = FeatureSelector(7, recipe, keep=["age", "lab"]).fit(
        pd.DataFrame(X).add_prefix("x").join(covariates), y, weights
    )
    assert adjusted.weights_ == pytest.approx(kept.weights_[:30], abs=1e-6)


@pytest.mark.parametrize("recipe", ["auto", "sif", {"name": "sparse_model"}, {"name": "fisher"}], ids=str)
def test_a_large_sparse_matrix_gives_the_dense_result(recipe, monkeypatch):
    X, y, batch = batches(100)
    X[np.abs(X) < 1] = 0
    dense = FeatureSelector(8, recipe).fit(X, y, covariates=batch)
    monkeypatch.setattr(low_rank, "_SMALL", 0)
    sparse = FeatureSelector(8, recipe).fit(scipy.sparse.csr_array(X), y, covariates=batch)
    assert sparse.selected_.tolist() == dense.selected_.tolist()


def test_the_unformed_difference_acts_as_the_formed_one(monkeypatch):
    monkeypatch.setattr(low_rank, "_SMALL", 0)
    random = np.random.default_rng(0)
    values, left, right = (
        scipy.sparse.random_array((9, 7), density=0.4, rng=0),
        random.random((9, 2)),
        random.random((2, 7)),
    )
    ours, weights = low_rank.minus_product(Matrix(values), left, right).minus(right[0]), random.random(9)
    plain = values.toarray() - left @ right - right[0]
    assert ours.T @ ours.weighted(weights) == pytest.approx(plain.T @ (plain * np.sqrt(weights)[:, None]))
    assert ours.rows([4, 1]) @ right[1] == pytest.approx(plain[[4, 1]] @ right[1])
    assert ours.squared_norms(weights) == pytest.approx(weights @ plain**2)


def test_survival_is_adjusted_too():
    X, _, batch = batches()
    time = np.random.default_rng(1).exponential(np.exp(-0.5 * X[:, 20] - 2 * (batch % 2)))
    y = np.c_[np.minimum(time, 1), time < 1]
    assert FeatureSelector(1, task="survival").fit(X, y).selected_[0] in range(3, 13)
    assert FeatureSelector(1, task="survival").fit(X, y, covariates=batch).selected_.tolist() == [20]


@pytest.mark.parametrize("label", ["p{}".format, lambda number: 1001 + number], ids=["text", "numbers"])
def test_pairs_of_rows_can_be_adjusted_for(label):
    random, patient = np.random.default_rng(0), np.arange(200) // 2
    X = random.standard_normal((200, 20)) + 5 * random.standard_normal((100, 20))[patient] * (np.arange(20) == 7)
    X[:, 7] += np.arange(200) % 2
    selector = FeatureSelector(1, {"name": "fisher"}).fit(
        X, np.arange(200) % 2, covariates=pd.Series(patient).map(label)
    )
    assert selector.selected_.tolist() == [7]


def test_covariates_may_name_features_which_are_then_not_selected():
    X, y, batch = batches()
    frame = pd.DataFrame(X).add_prefix("x").assign(batch=batch % 2)
    selector = FeatureSelector(30).fit(frame, y, covariates=["batch"])
    assert (set(selector.selected_[:3]), 30 in selector.selected_) == ({0, 1, 2}, False)


def test_folds_and_resamples_carry_the_covariates():
    X, y, batch = batches()
    assert set(FeatureSelectorCV([1, 3], cv=3).fit(X, y, covariates=batch).selected_) == {0, 1, 2}
    frequency = stability(FeatureSelector(3), X, y, covariates=batch, n_resamples=4, n_permutations=1).frequency
    assert set(frequency.index[:3]) == {"x0", "x1", "x2"}
    scores = (
        evaluate(X, y, k=3, cv=3, covariates=batch % 2).query("metric == 'linear SVM AUC'").set_index("selector").score
    )
    assert scores["auto"] > scores["random features"] > 0.85  # the batch alone gives 0.85


def test_the_command_line_takes_covariates_from_the_table_or_the_labels(cli, tmp_path):
    X, y, batch = batches()
    genes = pd.DataFrame(X, [f"s{row}" for row in range(400)]).add_prefix("g")
    labels = pd.DataFrame({"batch": batch, "kind": y}, genes.index)
    genes.join(labels).to_csv(tmp_path / "all.csv")
    genes.T.to_csv(tmp_path / "genes.csv")
    labels[::-1].to_csv(tmp_path / "labels.csv")
    options = "--target", "kind", "--adjust", "batch", "--groups", "batch", "-k", 3, "--format", "csv"
    first = cli("select", tmp_path / "all.csv", *options)[1]
    assert sorted(line.split(",")[1] for line in first.splitlines()[1:]) == ["g0", "g1", "g2"]
    second = cli("select", tmp_path / "genes.csv", "--labels", tmp_path / "labels.csv", *options)[1]
    assert [line.split(",")[1] for line in second.splitlines()] == [line.split(",")[1] for line in first.splitlines()]
    assert load(tmp_path / "all.csv", "kind", adjust="batch").covariates["batch"].tolist() == batch.tolist()


def test_bad_covariates_and_a_stage_that_cannot_adjust_are_refused():
    @dataclass
    class Spread(Scorer):
        def score(self, data):
            return data.raw.std(axis=0)

    X, y, batch = batches()
    for recipe, covariates, message in [
        (Spread(), batch, "'Spread' cannot adjust for covariates"),
        ("auto", y, "covariates determine y"),
        ("auto", batch[1:], "400 rows but covariates has 399"),
        ("auto", ["sex"], "covariates names 'sex'"),
        ("auto", np.where(batch, batch, np.inf), "covariates contain infinity"),
    ]:
        with pytest.raises(InputError, match=message):
            FeatureSelector(3, recipe).fit(X, y, covariates=covariates)
