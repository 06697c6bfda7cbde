import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_selection import SelectKBest

from fsframework import FeatureSelector, InputError, Panel, apply, load
from tests.problems import plain_concordance

COLUMNS = ["a", "b", "site"]


def cohort(n, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal([5, 0, 0], [2, 1, 1], (n, 3)), columns=["a", "b", "noise"])
    table["site"] = random.choice(["north", "south", "west"], n)
    signal = (table.a - 5) / 2 - table.b + 1.5 * (table.site == "west") - 0.5
    return table, signal, random


def outcome(task, signal, random):
    """A target, and the prediction that its true model makes."""
    n, chance = len(signal), 1 / (1 + np.exp(-signal))
    if task == "classes":
        return pd.Series(np.where(random.random(n) < chance, "ill", "well"), name="state"), chance
    if task == "multilabel":
        return pd.DataFrame({"first": random.random(n) < chance, "second": random.random(n) > chance}) * 1, chance
    if task == "survival":
        time, end = random.exponential(np.exp(-signal)), random.exponential(3, n)
        return pd.DataFrame({"time": np.minimum(time, end), "event": 1 * (time <= end)}), signal
    return pd.Series(100 + signal + random.normal(size=n), name="level"), 100 + signal


def fitted(task="regression", n=400):
    table, signal, random = cohort(n, 0)
    return Panel.fit(COLUMNS, table, outcome(task, signal, random)[0], task=task)


@pytest.mark.parametrize(
    ("task", "column", "tolerance"),
    [
        ("regression", "predicted", 0.05),
        ("classes", "P(ill)", 0.02),
        ("multilabel", "P(first)", 0.02),
        ("survival", "log hazard ratio", 0.08),
    ],
)
def test_a_stored_panel_predicts_what_the_true_model_does(task, column, tolerance, tmp_path):
    fitted(task, n=5000).save(tmp_path / "panel.json")
    table, signal, random = cohort(100, 1)
    applied = apply(tmp_path / "panel.json", table[COLUMNS[::-1]])
    assert np.abs(applied.predictions[column] - outcome(task, signal, random)[1]).mean() < tolerance
    assert applied.metrics is None


def test_counts_are_predicted_as_means_with_their_exposure():
    table, signal, random = cohort(3000, 0)
    table["exposure"] = random.normal(size=3000)
    means = np.exp(signal / 2 + table.exposure)
    y, X = random.poisson(means), table[COLUMNS]
    selector = FeatureSelector(3, params={"elimination.loss": "poisson"}).fit(X, y, offset=table.exposure)
    applied = apply(Panel.fit(selector, X, y, offset=table.exposure), table, y)
    assert np.median(np.abs(applied.predictions.predicted / means - 1)) < 0.03
    assert applied.metrics.index[0] == "D2"


@pytest.mark.parametrize("task", ["regression", "classes", "survival"])
def test_the_metrics_are_those_of_other_libraries(task):
    table, signal, random = cohort(80, 1)
    y = outcome(task, signal, random)[0]
    applied = apply(fitted(task), pd.concat([table, y], axis=1))
    first = applied.predictions.iloc[:, 0]
    if task == "classes":
        expected = [metrics.roc_auc_score(y == "ill", applied.predictions["P(ill)"]), metrics.accuracy_score(y, first)]
        expected += metrics.recall_score(y, first, average=None).tolist()
    elif task == "survival":
        expected = [plain_concordance(y.time, y.event, first)]
    else:
        expected = [metrics.r2_score(y, first), metrics.root_mean_squared_error(y, first)]
    assert applied.metrics.value.tolist() == pytest.approx(expected)
    assert (applied.metrics.low < applied.metrics.value).all()
    assert (applied.metrics.value < applied.metrics.high).all()


@pytest.mark.parametrize("task", ["regression", "classes"])
def test_intervals_cover_the_score_on_a_large_cohort(task):
    def scores(n, seed):
        table, signal, random = cohort(n, seed)
        return apply(panel, table, outcome(task, signal, random)[0]).metrics.iloc[0]

    panel = fitted(task)
    truth, small = scores(5000, 1).value, pd.DataFrame([scores(25, seed) for seed in range(2, 42)])
    assert ((small.low < truth) & (truth < small.high)).mean() >= 0.9
    assert (small.high - small.low).median() < 0.6


def test_a_perfect_score_on_few_samples_is_uncertain():
    table = pd.DataFrame({"a": [0, 0, 0, 10, 10, 10], "b": 0.0, "site": "north"})
    auc = apply(fitted("classes"), table, ["well"] * 3 + ["ill"] * 3).metrics.loc["AUC"]
    assert (auc.value, auc.low < 0.75) == (1, True)


def test_rows_of_one_patient_do_not_narrow_an_interval():
    table, signal, random = cohort(20, 1)
    table["level"], table["patient"] = outcome("regression", signal, random)[0], np.arange(20)
    repeated = apply(fitted(), pd.concat([table] * 5), groups="patient").metrics
    pd.testing.assert_frame_equal(repeated, apply(fitted(), table).metrics)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="lacks the columns 'b', 'site'"):
        apply(fitted(), cohort(10, 1)[0][["a", "noise"]])


def test_one_column_cannot_stand_for_two_names():
    table = cohort(50, 0)[0].rename(columns={"b": "A"})
    with pytest.raises(InputError, match="lacks the column 'A'"):
        apply(Panel.fit(["a", "A"], table, table.noise), table[["a"]])


def test_empty_cells_mean_what_they_meant_in_training():
    table, signal, _ = cohort(400, 0)
    table.loc[::4, "a"] = np.nan
    panel = Panel.fit(["a"], table, 10.0 * table.a.isna() + 0.01 * signal)
    with pytest.warns(UserWarning, match="1 empty cell in 'a'"):
        predicted = apply(panel, pd.DataFrame({"a": [np.nan, 5]})).predictions.predicted
    assert predicted.tolist() == pytest.approx([10, 0], abs=0.05)


def test_levels_are_matched_by_name_and_new_ones_are_doubted():
    table = pd.DataFrame({"a": 5.0, "b": 0.0, "site": ["west", "WEST ", "north", "east"]})
    with pytest.warns(UserWarning, match="does not know 'east'"):
        west, respelled, north, east = apply(fitted(), table).predictions.predicted
    assert (respelled, north < east < west) == (west, True)
    with pytest.raises(InputError, match="Spell the levels"):
        apply(fitted(), cohort(30, 1)[0].assign(site="W"))


@pytest.mark.parametrize("change", [np.exp2, np.zeros_like, lambda values: values / 10])
def test_another_scale_is_doubted(change):
    table = cohort(30, 1)[0]
    with pytest.warns(UserWarning, match="Many values of 'a' lie outside"):
        apply(fitted(), table.assign(a=change(table.a)))


def test_a_column_in_quite_other_units_is_refused():
    with pytest.raises(InputError, match="Every value of 'a'"):
        apply(fitted(), cohort(30, 1)[0].assign(a=45_000.0))


def test_classes_under_other_names_are_refused():
    with pytest.raises(InputError, match="the panel's classes are 'ill', 'well'"):
        apply(fitted("classes"), cohort(10, 1)[0], [0, 1] * 5)


def test_any_fitted_selector_makes_a_panel_of_an_array():
    table, signal, _ = cohort(100, 0)
    X = table[["noise", "b", "a"]].to_numpy()
    panel = Panel.fit(SelectKBest(k=2).fit(X, signal > 0), X, signal > 0)
    assert panel.features == ["x1", "x2"]
    assert apply(panel, X, signal > 0).metrics.value["AUC"] > 0.9


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored | {"version": 2}, "has version 2"),
        (lambda stored: [stored], "is not the JSON"),
        (lambda stored: stored | {"model": stored["model"] | {"intercepts": [1, 2]}}, "one for each of the 1 outputs"),
        (lambda stored: stored | {"model": stored["model"] | {"link": "cubic"}}, "damaged at model.link"),
        (lambda stored: stored | {"model": stored["model"] | {"link": "softmax"}}, "does not suit the task"),
        (lambda stored: stored | {"features": stored["features"][1:]}, "not those of its model"),
    ],
)
def test_a_damaged_panel_is_refused(damage, message, tmp_path):
    fitted().save(path := tmp_path / "panel.json")
    path.write_text(json.dumps(damage(json.loads(path.read_text()))))
    with pytest.raises(InputError, match=message):
        Panel.read(path)


@pytest.mark.parametrize("as_text", [True, False])
def test_every_level_of_a_covariate_is_adjusted_for(as_text):
    random, patient = np.random.default_rng(0), pd.Series(np.arange(60).repeat(2), name="patient")
    level = random.normal(size=60)[patient]
    X = pd.DataFrame({"gene": level + 0.3 * random.normal(size=120)})
    y, covariates = (
        2 * X.gene - 5 * level + 0.1 * random.normal(size=120),
        "p" + patient.astype(str) if as_text else patient,
    )
    gene = Panel.fit(["gene"], X, y, covariates=covariates).model.inputs[0]
    assert gene.weights[0] / gene.deviation == pytest.approx(2, abs=0.1)


def test_a_selectors_covariates_cannot_be_forgotten():
    table, signal, _ = cohort(60, 0)
    selector = FeatureSelector(1).fit(table[["a", "b"]], signal, covariates=table.noise)
    with pytest.raises(InputError, match="give covariates to Panel.fit"):
        Panel.fit(selector, table[["a", "b"]], signal)


def test_a_covariate_without_values_changes_nothing():
    table, signal, _ = cohort(60, 0)
    table["blank"] = np.nan
    with pytest.warns(UserWarning, match="empty cells in 'blank'"):
        applied = apply(Panel.fit(COLUMNS, table, signal, covariates=table.blank), table, signal)
    assert applied.metrics.value["R2"] > 0.999


def test_an_offset_is_added_as_it_is():
    table, signal, _ = cohort(100, 0)
    panel = Panel.fit(COLUMNS, table, signal, offset=pd.Series(0.0, table.index, name="base"))
    assert apply(panel, table.assign(base=50.0)).predictions.predicted.tolist() == pytest.approx(signal + 50, abs=0.01)


def test_a_long_tail_that_counts_is_kept_and_a_wild_cell_is_not():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"tail": random.lognormal(0, 1.5, 500), "coded": random.normal(size=500)})
    y = X["tail"] + 5 * X.coded
    panel = Panel.fit(list(X), X.assign(coded=X.coded.mask(X.index == 3, -999)), y)
    assert apply(panel, X, y).metrics.value["R2"] > 0.99


def test_columns_without_names_must_be_as_many():
    X = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(InputError, match="5 columns without names, but the panel was fitted on 4"):
        apply(Panel.fit([1], X, X[:, 1]), np.c_[np.arange(30), X])


def test_a_target_is_matched_to_a_file_by_its_samples_and_names(tmp_path):
    table, signal, random = cohort(50, 1)
    y = outcome("multilabel", signal, random)[0]
    table.index = y.index = pd.Index([f"s{row}" for row in range(50)], name="sample")
    table.to_csv(tmp_path / "new.csv")
    shuffled = apply(fitted("multilabel"), tmp_path / "new.csv", y.iloc[::-1, ::-1].rename(columns=str.upper))
    pd.testing.assert_frame_equal(shuffled.metrics, apply(fitted("multilabel"), table, y).metrics)


def test_a_panel_of_the_levels_that_load_makes_finds_their_category(tmp_path):
    table, signal, _ = cohort(100, 0)
    table.assign(y=signal).to_csv(tmp_path / "train.csv", index=False)
    panel = Panel.fit(["a", "b", "site=west"], *load(tmp_path / "train.csv"))
    assert apply(panel, tmp_path / "train.csv").metrics.value["R2"] > 0.999


def test_an_empty_offset_is_refused():
    table, signal, _ = cohort(50, 0)
    with pytest.raises(InputError, match="offset 'noise' has an empty cell"):
        apply(Panel.fit(COLUMNS, table, signal, offset=table.noise), table.assign(noise=table.noise.shift()))


def test_an_offset_to_whole_numbers_that_adds_up_is_no_exposure():
    table, signal, _ = cohort(200, 0)
    baseline = (20 + 5 * table.noise).round()
    assert (
        Panel.fit(COLUMNS, table, (baseline + signal).round(), offset=baseline, task="regression").model.link
        == "identity"
    )


def test_the_layer_is_remembered():
    import anndata

    X = np.random.default_rng(0).normal(size=(40, 3))
    cells = anndata.AnnData(X, {"level": X[:, 0]}, layers={"doubled": 2 * X})
    assert apply(Panel.fit(["0"], cells, "level", layer="doubled"), cells).metrics.value["R2"] > 0.999
