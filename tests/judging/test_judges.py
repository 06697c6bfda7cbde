import numpy as np
import pytest
import scipy.sparse
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import LinearSVC

from fsframework import FeatureSelector, FeatureSelectorCV, InputError, MLkNN, evaluate
from fsframework.judging import linear_svm
from fsframework.judging.linear_svm import LinearSVM
from fsframework.judging.metrics import default_scorers
from fsframework.judging.nearest_neighbor import NearestNeighbor
from tests import problems

FISHER = {"name": "fisher"}


def scores(*arguments, **options):
    return evaluate(*arguments, **options).query("selector == reference").set_index("metric").score


def rare_class(n=600):
    """One row in twenty is positive. Feature 0 says much about which, and features 1 to 3 a little."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, 30))
    signal = X[:, :4] @ [1, 0.8, 0.8, 0.8] + 1.5 * random.standard_normal(n)
    return X, signal > np.quantile(signal, 0.95)


@pytest.mark.parametrize("shape", [(200, 8), (30, 60)])
@pytest.mark.parametrize("form", ["dense", "sparse", "sparse by conjugate gradients"])
def test_the_svm_minimises_liblinears_objective(shape, form, monkeypatch):
    if "gradients" in form:
        monkeypatch.setattr(linear_svm, "_LARGEST_SPARSE_FACTOR", 0)
    X, y = problems.classes(*shape, r=2, signal=0.5)
    weights = np.linspace(0.5, 2, len(y))
    reference = LinearSVC(intercept_scaling=10, tol=1e-12, dual=False, max_iter=10**5).fit(X, y, weights)
    ours = LinearSVM().fit(X if form == "dense" else scipy.sparse.csr_array(X), y, weights)
    np.testing.assert_allclose(ours.coef_[:, :-1], reference.coef_, atol=1e-4)


def test_the_svms_probabilities_are_about_as_good_as_logistic_regressions():
    X, y = problems.classes(1200, 6, signal=0.6)
    losses = [
        metrics.log_loss(y[600:], model.fit(X[:600], y[:600]).predict_proba(X[600:]))
        for model in (LinearSVM(), LogisticRegression())
    ]
    assert losses[0] < 1.1 * losses[1]


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_without_ties_the_nearest_neighbour_is_scikit_learns(container):
    X, y = problems.classes(200, 5, signal=0.3)
    ours, theirs = (model.fit(container(X[:150]), y[:150]) for model in (NearestNeighbor(), KNeighborsClassifier(1)))
    np.testing.assert_array_equal(ours.predict(container(X[150:])), theirs.predict(container(X[150:])))


def test_tied_neighbours_all_vote_by_their_weights():
    X, y = np.array([[0.1], [0.1], [0.3], [5]]) + 1e3, np.array(list("abbc"))
    assert list(NearestNeighbor().fit(X, y).predict(np.array([[0.2]]) + 1e3)) == ["b"]
    assert list(NearestNeighbor().fit(X, y, np.array([3.0, 1, 1, 1])).predict(X[:1])) == ["a"]


@pytest.mark.parametrize("n_labels", [1, 3])
def test_the_order_of_the_training_rows_does_not_change_a_score(n_labels):
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (300, 4)).astype(float)
    y = (random.random((300, n_labels)) < 0.15 + 0.7 * X[:, :n_labels]).astype(int).squeeze()
    by_label = np.argsort(y.reshape(300, -1)[:200, 0], kind="stable")
    found = []
    for order in (by_label, by_label[::-1], random.permutation(200)):
        found.append(scores(X, y, FISHER, k=3, cv=[(order, np.arange(200, 300))]))
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=1e-12)
    assert found[0].iloc[-1 if n_labels == 1 else 0] > 0.75


def test_without_ties_mlknn_counts_as_its_paper_does():
    X, Y = problems.labels()
    votes = Y[NearestNeighbors(n_neighbors=3).fit(X).kneighbors()[1], 0].sum(axis=1)
    joint = [
        (0.5 + rows.sum()) * (0.5 + np.bincount(votes[rows], minlength=4)) / (2 + rows.sum())
        for rows in (Y[:, 0] == 0, Y[:, 0] == 1)
    ]
    np.testing.assert_allclose(MLkNN().fit(X, Y).posterior_[:, 0], joint[1] / sum(joint))


@pytest.mark.parametrize("r", [2, 4])
@pytest.mark.parametrize("model", [KNeighborsClassifier(), LogisticRegression(), GaussianNB()], ids=str)
def test_auc_is_scikit_learns(r, model):
    X, y = problems.classes(r=r, signal=0.3)
    model, weights = model.fit(X, y), np.linspace(1, 3, len(y))
    values = model.predict_proba(X)
    right = metrics.roc_auc_score(y, values if r > 2 else values[:, 1], multi_class="ovr", sample_weight=weights)
    assert default_scorers("classes")["AUC"](model, X, y, weights) == pytest.approx(right)


def test_the_first_metric_and_tuning_see_a_rare_class():
    X, y = rare_class()
    results = evaluate(X, y, FISHER, k=4)
    assert results.metric[0] == "linear SVM AUC"
    assert results.query("selector == 'random features'").difference.iloc[0] < -0.15
    assert FeatureSelectorCV([1, 4], FISHER).fit(X, y).n_features_ == 4


def test_leave_one_out_has_no_auc_and_tunes_by_balanced_accuracy():
    X, y = rare_class(60)
    assert list(scores(X, y, FISHER, k=2, cv=LeaveOneOut()).index) == ["linear SVM accuracy", "1-NN accuracy"]
    assert FeatureSelectorCV([2], FISHER, cv=LeaveOneOut()).fit(X[:, 10:], y).best_score_ < 0.7  # accuracy is 0.9


def test_the_judges_take_the_class_weights_of_the_selectors_or_of_the_call():
    X, y = rare_class()
    plain, own, given = (
        scores(X, y, FeatureSelector(4, FISHER, class_weight=own), class_weight=given, scoring="recall").iloc[0]
        for own, given in [(None, None), ("balanced", None), (None, "balanced")]
    )
    assert (plain < 0.3, own > 0.6, given > 0.6) == (True, True, True)
    assert FeatureSelectorCV([4], FISHER, class_weight="balanced", scoring="recall").fit(X, y).best_score_ > 0.35
    with pytest.raises(InputError, match="'yes', which is not a class"):
        evaluate(X, y, [FISHER, FeatureSelector(class_weight={"yes": 2})])


@pytest.mark.parametrize("task", ["classes", "multilabel", "regression"])
def test_sample_weights_reach_the_selector_the_models_and_the_metrics(task):
    """Feature 0 decides y in the heavy rows, and feature 1 in the many light ones."""
    X = np.random.default_rng(0).standard_normal((400, 5))
    is_heavy = np.arange(400) < 130
    signal = np.where(is_heavy, X[:, 0], X[:, 1])
    y = {"classes": signal > 0, "multilabel": np.c_[signal > 0, signal < 0], "regression": signal}[task]
    weights = np.where(is_heavy, 1000.0, 1.0)
    weighted, rescaled = (scores(X, y, {"name": "hsic"}, k=1, sample_weight=weights * unit) for unit in (1, 1e-6))
    assert weighted.iloc[0] > 0.95 > scores(X, y, {"name": "hsic"}, k=1).iloc[0]
    np.testing.assert_allclose(weighted, rescaled)
    assert list(FeatureSelectorCV([1], {"name": "hsic"}).fit(X, y, sample_weight=weights).selected_) == [0]


def test_a_selector_that_cannot_take_sample_weights_is_fitted_without_them():
    selectors = [RFE(LinearDiscriminantAnalysis(), step=10), RFE(LogisticRegression(), step=10)]
    with pytest.warns(UserWarning, match="RFE takes no sample_weight") as caught:
        results = evaluate(*problems.classes(), selectors, k=3, cv=2, sample_weight=1 + np.arange(90) % 2)
    assert (len(caught), results.failed_folds.any()) == (2, False)


def test_a_model_that_cannot_take_sample_weights_is_refused_by_name():
    with pytest.raises(InputError, match="KNeighborsClassifier takes no sample_weight"):
        evaluate(*problems.classes(), model=KNeighborsClassifier(), sample_weight=np.arange(90))


@pytest.mark.parametrize("scoring", ["roc_auc_ovr", "neg_log_loss"])
def test_scorers_get_probabilities(scoring):
    assert FeatureSelectorCV([1, 6], FISHER, scoring=scoring).fit(*problems.classes(signal=2)).n_features_ == 6


@pytest.mark.parametrize("scoring", ["f1", "average_precision", "neg_brier_score"])
def test_of_two_named_classes_the_rarer_is_positive(scoring, caplog):
    X, y = rare_class()
    named = scores(X, np.where(y, "case", "control"), FISHER, k=4, scoring=scoring, cv=[np.arange(600).reshape(2, -1)])
    np.testing.assert_allclose(named, scores(X, y, FISHER, k=4, scoring=scoring, cv=[np.arange(600).reshape(2, -1)]))
    assert "positive class is 'case'" in caplog.text


def test_f_measure_and_recall_treat_empty_rows_as_mulan_does():
    class Echo:
        def predict(self, X):
            return X

    true, predicted = np.array([[0, 0], [0, 0], [1, 0], [1, 1]]), np.array([[0, 0], [1, 0], [0, 0], [1, 0]])
    scorers = default_scorers("multilabel")
    assert scorers["F-measure"](Echo(), predicted, true) == pytest.approx((1 + 0 + 0 + 2 / 3) / 4)
    assert scorers["recall"](Echo(), predicted, true) == pytest.approx((1 + 0 + 0 + 1 / 2) / 4)
