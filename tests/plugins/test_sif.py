import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from fsframework import SIF, FeatureSelector, InputError, MLkNN
from fsframework_plugins.information import cmi, inconsistency
from tests import plain_sif, problems


def awkward(seed, density=0.6):
    """Real, count and binary columns, a constant one, duplicate rows, an unused label and unlabelled rows."""
    random = np.random.default_rng(seed)
    X = np.c_[random.standard_normal((70, 6)), random.poisson(3, (70, 5)), random.integers(0, 2, (70, 4)) * 100]
    X = np.c_[X * (random.random(X.shape) < density), np.full(70, 3.0)]
    Y = np.c_[X[:, [0, 6, 11]] + random.standard_normal((70, 3)) > 1, random.random(70) < 0.2, np.zeros(70)]
    X[:4], Y[:3], Y[-5:] = X[4], Y[4], 0
    return X, Y


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("seed", "density", "share", "normalize"),
    [(0, 1, 0.7, False), (1, 0.6, 0.5, True), (2, 0.06, 0.3, False), (3, 0.6, 0, False)],
)
def test_sif_matches_the_plain_implementation(seed, density, share, normalize, form, monkeypatch):
    monkeypatch.setattr(cmi, "_CONDITIONS_AT_ONCE", 2)
    monkeypatch.setattr(inconsistency, "_TILE", 32)
    X, Y = awkward(seed, density)
    plain = plain_sif.select(X, Y, 9, share, 0.4, normalize=normalize)
    selector = SIF(9, share=share, eta=0.4, normalize=normalize).fit(form(X), Y)
    np.testing.assert_allclose(selector.semantic_scores_, plain["semantic"], rtol=1e-9, atol=1e-15)
    np.testing.assert_allclose(selector.inconsistency_, plain["inconsistency"], rtol=1e-9)
    assert list(selector.inconsistent_instances_) == plain["rows"]
    assert list(selector.selected_) == plain["selected"]
    np.testing.assert_allclose(selector.scores_[list(plain["added"])], list(plain["added"].values()), atol=1e-12)
    assert list(selector.chosen_by_) == ["hsic"] * (9 - len(plain["added"])) + ["cmi"] * len(plain["added"])


@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_the_greedy_criterion_matches_the_plain_implementation(seed, share):
    X, Y = awkward(seed)
    selector = FeatureSelector(10, "sif-greedy", params={"hsic.share": share}).fit(X, Y)
    assert list(selector.selected_) == plain_sif.select(X, Y, 10, share, 1.0, greedy=True)["selected"]


def test_an_outlier_whose_affinities_underflow_keeps_its_neighbours():
    X, Y = problems.labels(1800, 4)
    X[0] = 1e4
    expected = plain_sif.inconsistency(X, Y, np.cov(Y.T) ** 2)
    np.testing.assert_allclose(SIF(2).fit(X, Y).inconsistency_, expected, rtol=1e-7)


def test_cmi_and_mrmr_agree_with_mutual_info_score():
    X, y = problems.counts(200, 8)
    X = np.minimum(X, 4)
    conditioned = FeatureSelector(8, {"name": "cmi", "instances": "all"}, keep=[0]).fit(X, y).scores_
    for f in range(1, 8):  # the chain rule: I(f; y | s) = I(f, s; y) - I(s; y)
        gains = [
            mutual_info_score(5 * X[:, f] + X[:, 0], y == c) - mutual_info_score(X[:, 0], y == c) for c in range(3)
        ]
        assert conditioned[f] == pytest.approx(sum(gains))
    selector = FeatureSelector(5, {"name": "mrmr"}).fit(X, y)
    for step, feature in enumerate(selector.selected_):
        before = selector.selected_[:step]
        merits = {
            f: mutual_info_score(X[:, f], y) - sum(mutual_info_score(X[:, f], X[:, s]) for s in before) / max(step, 1)
            for f in range(8)
            if f not in before
        }
        assert (feature, selector.scores_[feature]) == (
            max(merits, key=merits.get),
            pytest.approx(max(merits.values())),
        )


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, pd.DataFrame, lambda Y: 2 * Y - 1, lambda Y: Y > 0])
@pytest.mark.parametrize("recipe", ["sif", "drfs", {"name": "fisher"}, {"name": "mrmr"}])
def test_every_form_of_labels_gives_one_selection(recipe, form):
    X, Y = awkward(0)
    assert list(FeatureSelector(6, recipe).fit(X, form(Y)).selected_) == list(
        FeatureSelector(6, recipe).fit(X, Y).selected_
    )


def test_two_classes_have_inconsistent_instances_that_are_not_rounding_noise():
    X, y = problems.classes(90, 24, 2)
    np.testing.assert_allclose(
        SIF(8).fit(X, y).inconsistency_, plain_sif.inconsistency(X, problems.one_hot(y), np.eye(2))
    )
    assert list(SIF(12).fit(1000 * X[::-1], 1 - y[::-1]).selected_) == list(SIF(12).fit(X, y).selected_)


def test_classes_are_their_one_hot_labels():
    X, y = problems.classes()
    assert list(SIF(8).fit(X, y).selected_) == list(SIF(8).fit(X, problems.one_hot(y)).selected_)


def test_cmi_follows_drfs_and_random_instances_follow_their_seed():
    X, Y = problems.labels()

    def fit(seed):
        stages = [
            {"name": "sparse_model", "share": 0.5, "regularizers": problems.graph_terms(1)},
            {"name": "cmi", "instances": "random", "random_state": seed},
        ]
        return FeatureSelector(8, stages).fit(X, Y)

    assert list(fit(0).chosen_by_) == ["sparse_model"] * 4 + ["cmi"] * 4
    assert list(fit(0).selected_) == list(fit(0).selected_) != list(fit(1).selected_)


def test_hsic_as_penalty_weights_favours_the_features_that_it_scores_highly():
    X, Y = problems.labels()
    plain, weighted = (
        FeatureSelector(4, {"name": "sparse_model", "alpha": 25, "penalty_weights": weights}).fit(X, Y)
        for weights in (None, "hsic")
    )
    assert (weighted.scores_[:4] > plain.scores_[:4]).all()


def test_sif_refuses_weights_by_name():
    with pytest.raises(InputError, match="'cmi' cannot honour"):
        SIF().fit(*problems.labels(), sample_weight=np.arange(80))


def test_fisher_is_anova_and_a_perfect_separator_scores_highest():
    X, y = problems.classes()
    np.testing.assert_allclose(FeatureSelector(1, {"name": "fisher"}).fit(X, y).scores_ * 87 / 2, f_classif(X, y)[0])
    for offset in np.linspace(0.1, 1e6, 20):
        assert (
            FeatureSelector(1, {"name": "fisher"}).fit(np.c_[X, y + 1e-4 * X[:, 0], 0.1 * y + offset], y).selected_[0]
            == 25
        )


def test_sparse_x_stays_sparse_and_no_square_matrix_is_held():
    X = scipy.sparse.random_array((4000, 4000), density=0.002, random_state=0, format="csr")
    Y = (X[:, :100] @ np.random.default_rng(0).random((100, 3))) > 0.1
    SIF(5).fit(X[:100], Y[:100])
    tracemalloc.start()
    SIF(20).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2


def test_mlknn_on_a_worked_example():
    # The nearest other row of 0, 1, 3, 7 is 1, 0, 1, 3. Label 0 is on the first two rows, so both of those and
    # one of the other two see it: P(1 vote | on) = 3/4, P(1 vote | off) = 2/4, and the prior is 1/2.
    model = MLkNN(n_neighbors=1, smoothing=1).fit([[0], [1], [3], [7]], [[1, 0], [1, 0], [0, 0], [0, 1]])
    # Label 1 is on the last row, which is nobody's neighbour: P(0 votes | on) = 2/3, P(0 | off) = 4/5, prior 1/3.
    np.testing.assert_allclose(model.predict_proba([[0.2], [9]]), [[3 / 5, 5 / 17], [1 / 3, 5 / 11]])
    assert model.predict([[0.2], [9]]).tolist() == [[1, 0], [0, 0]]


def test_mlknn_takes_sparse_and_signed_labels():
    X, Y = problems.labels()
    expected = MLkNN().fit(X, Y).predict(X)
    assert (MLkNN().fit(scipy.sparse.csr_array(X), scipy.sparse.csr_array(Y)).predict(X) == expected).all()
    assert (MLkNN().fit(X, 2 * Y - 1).predict(X) == 2 * expected - 1).all()


def test_a_mulan_file_on_the_command_line(cli, shared_data):
    code, out, _ = cli(
        "select", shared_data / "multilabel" / "enron.arff", "--recipe", "sif", "-k", 0.3, "--format", "csv"
    )
    assert (code, len(out.splitlines())) == (0, 301)
