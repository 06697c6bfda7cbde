"""Frames with text, categories, dates and empty cells."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.feature_selection import SelectKBest

from fsframework import FeatureSelector, FeatureSelectorCV, InputError, evaluate, load
from fsframework.data.encoding import encoded
from fsframework.data.features import as_features

RECIPES = ["auto", "drfs", "sif", *({"name": name} for name in ("sparse_model", "elimination", "fisher", "mrmr"))]
TELLING = {"site", "smoker", "visit", "dose"}


@pytest.fixture(scope="module")
def table():
    """A category, a boolean, a date and the emptiness of a number decide the class."""
    random, n = np.random.default_rng(0), 900
    site, days = random.integers(6, size=n), random.integers(1000, size=n)
    frame = pd.DataFrame(random.standard_normal((n, 6))).add_prefix("noise")
    frame = frame.assign(
        patient=[f"p{row}" for row in range(n)],
        site=np.array(["north", "south", "east", "west", "centre", None])[site],
        postcode=pd.Categorical(random.integers(60, size=n)),
        smoker=random.random(n) < 0.4,
        visit=pd.Timestamp("2020") + pd.to_timedelta(days, "D"),
        dose=np.where(random.random(n) < 0.4, np.nan, random.random(n)),
        count=pd.array(np.where(random.random(n) < 0.1, None, random.integers(9, size=n)), dtype="Int64"),
    )
    signal = 2 * (site % 2) + 2 * frame.smoker + days / 300 + 2 * frame.dose.isna() + random.standard_normal(n)
    return frame, (signal > signal.median()).rename("ill")


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_each_column_is_one_feature_under_its_own_name(table, recipe):
    X, y = table
    selector = FeatureSelector(4, recipe).fit(X, y)
    # The last of SIF's four is chosen on the least consistent rows, which are mostly noise.
    assert len(set(selector.get_feature_names_out()) & TELLING) >= 4 - (recipe == "sif")
    assert (len(selector.scores_), sorted(selector.ranking_[selector.selected_])) == (13, [1, 2, 3, 4])
    assert selector.weights_ is None or selector.weights_.shape == (13, 2)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_a_category_does_not_win_by_its_levels(recipe):
    places = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.random((300, 9)) < 0.04).add_prefix("x").assign(many=random.integers(40, size=300))
        places += 9 in FeatureSelector(2, recipe).fit(X.astype({"many": "category"}), np.arange(300) % 2).selected_
    assert places <= 5  # 2.4 by chance


@pytest.mark.parametrize("recipe", ["auto", "drfs", {"name": "sparse_model"}, {"name": "fisher"}], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_an_effect_that_is_spread_over_many_levels_is_found(recipe, seed):
    random = np.random.default_rng(seed)
    level = random.integers(50, size=1000)
    X = pd.DataFrame(random.standard_normal((1000, 30))).add_prefix("x").assign(many=pd.Categorical(level))
    assert FeatureSelector(1, recipe).fit(X, level % 2 + random.standard_normal(1000) > 0.5).selected_.tolist() == [30]


def test_transform_returns_the_callers_columns_and_ignores_the_others(table):
    X, y = table
    selector = pickle.loads(pickle.dumps(FeatureSelector(4).fit(X, y)))
    expected = X[[name for name in X if name in TELLING]]
    pd.testing.assert_frame_equal(selector.transform(X.assign(noise0=[{}] * len(X), count=np.inf)), expected)
    pd.testing.assert_frame_equal(selector.set_output(transform="pandas").fit_transform(X, y), expected)
    assert (
        selector.encoded_weights_["site"]["site=(missing)"][1] > 0 > selector.encoded_weights_["site"]["site=north"][1]
    )


def test_polars_a_file_and_the_order_of_rows_and_levels_change_nothing(table, cli, tmp_path):
    X, y = table[0].drop(columns="patient"), table[1]
    expected = FeatureSelector(8).fit(X, y)
    X.assign(ill=y).to_csv(path := tmp_path / "data.csv", index=False)
    in_polars = pl.read_csv(path, try_parse_dates=True, schema_overrides={"postcode": pl.Categorical}).drop("ill")
    renamed = X.assign(site=X.site.str[::-1])[::-1]
    others = [(in_polars, y.to_numpy()), (renamed, y[::-1]), (load(path, "ill", categorical="postcode").table, y)]
    for frame, target in others:
        assert FeatureSelector(8).fit(frame, target).scores_ == pytest.approx(expected.scores_)
    assert FeatureSelector(4).fit_transform(in_polars, y.to_numpy()).columns == ["site", "smoker", "visit", "dose"]
    as_pandas = FeatureSelector(4).set_output(transform="pandas").fit_transform(in_polars, y.to_numpy())
    assert [dtype.kind for dtype in as_pandas.dtypes][1:] == ["b", "M", "f"]
    printed = cli("select", path, "--target", "ill", "--categorical", "postcode", "-k", 8, "--format", "csv")[1]
    assert list(pd.read_csv(io.StringIO(printed)).feature) == list(X.columns[expected.selected_])


def test_keep_weights_and_groups_name_the_callers_columns(table):
    X, y = table
    kept = FeatureSelector(5, keep=["postcode"]).fit(X, y)
    assert (X.columns[kept.selected_[0]], set(X.columns[kept.selected_[1:]])) == ("postcode", TELLING)
    barred = FeatureSelector(3, {"name": "sparse_model"}, penalty_weights={"site": np.inf}).fit(X, y)
    assert set(barred.get_feature_names_out()) == TELLING - {"site"}
    groups = {"place": ["site", "noise0"], "care": ["visit", "dose"], "both": ["site", "noise1", "noise2"]}
    for recipe in ("auto", {"name": "sparse_model"}):
        grouped = FeatureSelector(3, recipe, feature_groups=groups).fit(X, y)
        assert set(grouped.selected_groups_) == {"place", "care", "smoker"}
        assert set(grouped.get_feature_names_out()) == TELLING | {"noise0"}


def test_empty_cells_in_arrays_and_sparse_matrices_count_too(table):
    X, y = table[0][["noise0", "noise1", "dose", "noise2"]].to_numpy(), table[1]
    for layout in (np.array, scipy.sparse.csr_array, np.ma.masked_invalid):
        assert FeatureSelector(1).fit(layout(X), y).selected_.tolist() == [2]


def test_evaluation_takes_the_frame_for_our_selectors_and_for_others(table):
    selectors = {"auto": "auto", "tuned": FeatureSelectorCV(cv=2), "anova": SelectKBest()}
    scores = evaluate(table[0].drop(columns="patient"), table[1], selectors, k=4, cv=2).query(
        "metric == 'linear SVM AUC'"
    )
    scores = scores.set_index("selector")
    assert scores.n_selected[["auto", "tuned", "all features"]].tolist() == [4, 4, 12]
    assert scores.score["auto"] == scores.score["tuned"] > 0.93 > scores.score["anova"] > 0.7


def test_other_rows_are_encoded_by_the_training_rows():
    frame = pd.DataFrame(
        {"a": [1, 3, np.nan, np.nan, 100, np.nan], "b": [*"xxyy", "z", "y"], "c": [5, 6, 7, 9, np.nan, 0]}
    )
    features = as_features(frame)
    first, second = encoded(features.rows(np.arange(4)), None, features.rows(np.arange(4, 6)))
    assert first.names == ["a", "b=x", "c", "a=(missing)"]
    assert second.values.tolist() == [[100, 0, 6.5, 0], [2, 0, 0, 1]]


def test_encoding_imputation_and_adjustment_learn_nothing_from_test_rows(table):
    """Whatever the test rows hold, the judge's model is fitted on the very same numbers."""
    from sklearn.linear_model import LogisticRegression

    seen = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            seen.append(np.array(X))
            return super().fit(X, y)

    X, y = table[0].astype({"postcode": object, "count": float}).astype({"postcode": str}), table[1]
    X["postcode"], batch = "z" + X.postcode, pd.DataFrame({"age": X.noise1**2, "lab": np.where(X.noise2 > 0, "a", "b")})
    other, other_batch, is_test = X.copy(), batch.copy(), np.arange(len(X)) >= 600
    other.loc[is_test, ["site", "postcode", "dose", "noise0", "count"]] = ["abroad", "a0", 1e6, np.nan, -5.0]
    other_batch.loc[is_test] = [np.nan, "new"]
    split = [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]
    for frame, target, covariates in ((X, y, batch), (other, y ^ is_test, other_batch)):
        evaluate(frame, target, ["auto", {"name": "mrmr"}], k=6, cv=split, model=Spy(), covariates=covariates)
    assert len(seen) == 8
    for first, second in zip(seen[:4], seen[4:], strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_no_recipe_takes_a_column_and_its_copy(table, recipe):
    X, y = table[0][["site", "smoker", "dose", "noise0", "noise1"]], table[1]
    X = X.join(X[["smoker", "dose"]].assign(site=X.site.str.upper().str[::-1]).add_suffix(" again"))
    selector = FeatureSelector(6, recipe).fit(X, y)
    assert (sorted(selector.selected_[:5]), selector.chosen_by_[5]) == ([0, 1, 2, 3, 4], "redundant")


def test_integer_column_names_are_names():
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 8)), columns=range(1, 9))
    assert FeatureSelector(1, keep=[7]).fit(X, np.arange(60) % 2).selected_.tolist() == [6]
    selector = FeatureSelector(1).fit(X, X[3] > 0, covariates=[5])
    assert (selector.get_feature_names_out().tolist(), selector.transform(X)[:, 0].tolist()) == (["3"], X[3].tolist())
    with pytest.raises(ValueError, match="same order"):
        selector.transform(X.iloc[:, ::-1])
    with pytest.raises(InputError, match="keep names '0', which is not a feature"):
        FeatureSelector(1, keep=[0]).fit(X, np.arange(60) % 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_column_that_varies_in_its_last_bits_is_constant(dtype):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).standard_normal((60, 3)).astype(dtype)
    X[:, 0] = np.where(y, np.nextafter(dtype(0.3), dtype(1)), dtype(0.3))
    selector = FeatureSelector(3).fit(X, y)
    assert (selector.selected_[2], selector.chosen_by_[2]) == (0, "constant")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2", "<0.1", "4"], "'odd' holds '<0.1', which is not a number"),
        (["01/02/2020", "03/04/2020", None, "05/05/2021"], "'odd': the day or the month could come first"),
        (["52.3%", "1%", None, "4%"], "'odd' holds '.*%', which is not a plain number"),
        (["2020-01-01", "2020-01-05", "unknown", "2021-01-01"], "'odd' holds 'unknown', which is not a date"),
        (["2020-01-01", "2020-02-30", None, "2021-01-01"], "'odd' holds a date that does not exist"),
    ],
)
def test_a_stray_cell_does_not_turn_numbers_or_dates_into_categories(cells, message):
    with pytest.raises(InputError, match=message):
        FeatureSelector(1).fit(pd.DataFrame({"plain": range(4), "odd": cells}), [0, 1, 0, 1])


TABLES = {"ames": "Sale_Price", "credit_data": "Status", "hotel_rates": "avg_price_per_room", "ad_data": "Class"}


@pytest.mark.parametrize(("name", "target"), TABLES.items())
def test_a_real_table_gives_the_same_features_from_its_file_and_its_frame(cli, shared_data, name, target):
    frame = pd.read_csv(path := shared_data / "tables" / f"{name}.csv.gz")
    printed = cli("select", path, "--target", target, "-k", 10, "--format", "csv")[1]
    y = frame.pop(target)
    assert list(pd.read_csv(io.StringIO(printed)).feature) == list(
        frame.columns[FeatureSelector(10).fit(frame, y).selected_]
    )
