"""What users stored with version 0.1.0 opens whole. The files were made from the wine data, with k = 4."""

import ast
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine

from fsframework import FeatureSelector, InputError

FOLDER = Path(__file__).parent
RECIPES = ["auto", "drfs", "sif", "sif-greedy"]
X, y = load_wine(return_X_y=True)

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator", "ignore:X (has|does not have valid) feat")


def stored_result(name):
    return json.loads((FOLDER / f"result-{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_selects_what_it_did_from_its_file_and_from_a_result(name):
    result = stored_result(name)
    for recipe in (FOLDER / f"recipe-{name}.toml", result["recipe"]):
        assert list(FeatureSelector(4, recipe).fit(X, y).selected_) == [row["column"] for row in result["features"]]


def assert_holds(new, old):
    """Every field of the old value is in the new one, with its meaning."""
    if isinstance(old, dict):
        for key in old.keys() - {"versions", "residual", "n_iter"}:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == (pytest.approx(old, rel=1e-3, abs=1e-5) if isinstance(old, float) else old)


@pytest.mark.parametrize("name", RECIPES)
def test_a_result_keeps_its_fields(name, cli):
    printed = cli("select", "wine", "-k", 4, "--recipe", FOLDER / f"recipe-{name}.toml", "--format", "json")[1]
    assert_holds(json.loads(printed), stored_result(name))


def test_fitted_selectors_load_and_transform():
    selectors = pickle.loads((FOLDER / "selectors.pickle").read_bytes())
    expected = {"auto": [12, 6, 9, 0], "tuned": [12, 6, 9, 0], "drfs": [12, 9, 10, 1], "sif": [12, 0, 9, 6]}
    assert {name: list(selector.selected_) for name, selector in selectors.items()} == expected
    for name, selector in selectors.items():
        np.testing.assert_array_equal(selector.transform(X), X[:, sorted(expected[name])])


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a class that is stored by value holds Python 3.11's code")
@pytest.mark.usefixtures("registry")
def test_selectors_with_their_own_terms_can_be_fitted_again_and_mlknn_predicts_the_same():
    stored = pickle.loads((FOLDER / "with-terms.pickle").read_bytes())
    for selector in (stored["registered"], stored["objects"]):
        np.testing.assert_allclose(clone(selector).fit(X, y).weights_, selector.weights_, atol=1e-3)
    np.testing.assert_allclose(stored["mlknn"].predict_proba(X[1::20, :3]), stored["probabilities"])


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a class that is stored by value holds Python 3.11's code")
def test_a_stage_that_was_stored_by_value_finds_the_names_that_it_uses():
    """The stage subclasses Stage, and calls solve, Matrix, Ranking, best_first and InputError. cloudpickle stored it."""
    stored = pickle.loads((FOLDER / "own-stage.pickle").read_bytes())
    np.testing.assert_array_equal(clone(stored).fit(X, y).selected_, stored.selected_)
    with pytest.raises(InputError, match="too few"):
        clone(stored).fit(X[:, :5], y)
