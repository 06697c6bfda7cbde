import numpy as np
import pytest
from scipy import stats

from fsframework import FeatureSelectorCV, Scorer, evaluate, plots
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
    assert rows.friedman_p.iloc[0] == pytest.approx(stats.friedmanchisquare(*table.round(12).to_numpy().T).pvalue)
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
    assert np.isfinite(FeatureSelectorCV([1, 2], FISHER).fit(X, y).cv_results_["mean_score"]).all()
