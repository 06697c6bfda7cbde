from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.metrics import hamming_loss, make_scorer
from sklearn.model_selection import KFold, LeaveOneGroupOut

from fsframework import FeatureSelector, FeatureSelectorCV, InputError, Scorer, evaluate, plots
from tests import problems

SETS = {seed: problems.classes(seed=seed, signal=0.5) for seed in range(4)}
FISHER = {"name": "fisher"}


class Last(Scorer):
    """Picks noise."""

    def score(self, data):
        return np.arange(data.n_features)


def test_friedman_and_bonferroni_dunn_cover_the_selectors_only():
    results = evaluate(SETS, selectors=["auto", "sif", Last()], k=3, cv=2, reference="all features")
    rows = results[results.metric == "1-NN accuracy"].dropna(subset="mean_rank")
    table = rows.pivot(index="dataset", columns="selector", values="score")
    assert set(table.columns) == {"auto", "sif", "Last"}
    ranks = table.round(12).rank(axis=1).to_numpy()
    unevenness = [(np.sum(each, axis=0) ** 2).sum() for each in product(*map(permutations, ranks))]
    exact = np.mean(np.array(unevenness) >= unevenness[0])
    assert stats.friedmanchisquare(*ranks.T).pvalue < 0.05 < exact
    assert rows.friedman_p.iloc[0] == pytest.approx(exact, abs=0.005)
    assert rows.critical_difference.iloc[0] == pytest.approx(2.241 * np.sqrt(3 * 4 / (6 * 4)), rel=1e-3)
    assert rows.loc[rows.mean_rank.idxmax(), "selector"] == "Last"
    assert "shaded: auto" in plots.critical_difference(results).axes[0].get_xlabel()


def test_identical_selectors_do_not_differ():
    results = evaluate(SETS, selectors=dict.fromkeys("abc", FISHER), k=3, cv=2)
    assert (set(results.friedman_p.dropna()), set(results.mean_rank.dropna())) == ({1}, {2})


def test_two_selectors_get_the_exact_sign_test_and_one_gets_no_rank():
    assert evaluate(SETS, selectors=[FISHER, Last()], k=3, cv=2).friedman_p[0] == pytest.approx(2 / 2**4)
    assert evaluate(SETS, selectors=FISHER, k=3, cv=2).mean_rank.isna().all()


def test_folds_that_recur_count_once():
    groups = np.repeat(np.arange(12), np.arange(3, 15))
    X = np.random.default_rng(0).standard_normal((len(groups), 3))
    once = evaluate(X, groups % 2, FISHER, k=1, cv=3, groups=groups)
    with pytest.warns(UserWarning, match="Only 3 of the 30 folds differ"):
        repeated = evaluate(X, groups % 2, FISHER, k=1, cv=3, groups=groups, n_repeats=10)
    np.testing.assert_allclose(repeated.score_error[:4], once.score_error[:4])


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:.* features failed on")
def test_a_score_that_is_undefined_is_a_failed_fold_of_that_metric_alone():
    X, y = problems.classes()[0], np.arange(90) < 3
    with pytest.warns(UserWarning, match="fisher failed on 2 fold.* AUC is undefined: the 18 test row.* one class"):
        results = evaluate(X, y, FISHER, k=2)
    assert (list(results.folds[:2]), list(results.failed_folds[:2])) == ([3, 5], [2, 0])
    with pytest.warns(UserWarning, match="undefined on 2 of the 5 folds"):
        assert np.isfinite(FeatureSelectorCV([1, 2], FISHER).fit(X, y).cv_results_["mean_score"]).all()


@pytest.mark.filterwarnings("ignore:.* failed on")
def test_ranks_use_only_the_counts_at_which_every_selector_has_a_score():
    other_counts = evaluate(SETS, selectors={"ten": SelectKBest(k=10), "grid": SelectKBest(k="all")}, cv=2)
    assert set(other_counts.mean_rank.dropna()) == {1.5}
    failing = {"plain": FISHER, "fails at 1": FeatureSelector(recipe=FISHER, keep=[0, 1])}
    both, last = (evaluate(SETS, selectors=failing, k=k, cv=2).groupby(["metric", "selector"]) for k in ([1, 24], 24))
    assert both.mean_rank.first().equals(last.mean_rank.first())


def test_a_copy_of_a_selector_is_no_new_evidence():
    results = evaluate(dict(list(SETS.items())[:3]), selectors={"a": FISHER, "b": FISHER, "c": Last()}, k=3, cv=2)
    assert results.friedman_p[0] == pytest.approx(1 / 9, abs=0.01)  # the chi-square form gives 0.0498


def test_a_scorers_name_does_not_reverse_its_ranks():
    scoring = {"Hamming loss": make_scorer(hamming_loss, greater_is_better=False)}
    assert evaluate(SETS, selectors=[FISHER, Last()], k=3, cv=2, scoring=scoring).mean_rank[0] == 1


def test_a_selector_that_chooses_its_count_is_reported_at_that_count():
    results = evaluate(*SETS[0], [FISHER, SelectPercentile(percentile=50)], k=[1, 2], cv=2)
    own = results.query("selector == 'SelectPercentile'")
    assert (set(own.k), own.difference.isna().all()) == ({12}, True)


def test_a_splitter_that_would_split_a_group_is_refused():
    with pytest.raises(InputError, match="one group into both"):
        evaluate(*SETS[0], groups=np.arange(90) % 10, cv=list(KFold(3).split(range(90))))


@pytest.mark.filterwarnings("ignore:.* failed on")
@pytest.mark.parametrize("scoring", ["recall", "f1", "average_precision", "balanced_accuracy"])
def test_a_fold_of_one_class_gets_no_stand_in_for_its_score(scoring):
    y = np.arange(100) % 25 == 0
    results = evaluate(20.0 * y[:, None] + np.arange(100)[:, None] % 3, y, FISHER, k=1, cv=KFold(10), scoring=scoring)
    assert (results.score[0], results.failed_folds[0]) == (1, 6)


def test_folds_of_one_patient_each_are_judged_by_metrics_that_are_defined_on_them():
    groups, random = np.arange(120) // 4, np.random.default_rng(0)
    X, y = random.standard_normal((120, 20)), groups % 2
    X[:, :8] += 0.8 * y[:, None]
    y[0] = 1  # so that one fold alone has an AUC
    assert FeatureSelectorCV([1, 8], FISHER, cv=LeaveOneGroupOut()).fit(X, y, groups=groups).n_features_ == 8
    results = evaluate(X[groups], X[groups, 0], {"name": "hsic"}, k=1, cv=LeaveOneGroupOut(), groups=groups)
    assert (results.metric[0], results.score[0] > -1e-3) == ("ridge negative MSE", True)
