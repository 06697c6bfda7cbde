import numpy as np
import pytest
import scipy.sparse

from fsframework import FeatureSelector, PluginError, QuadraticForm, Regularizer, cross_check, solve
from tests import problems
from tests.terms_for_tests import Exclusive, LogCosh, PlainL21, Quartic, QuarticWithCvxpy

X, y = problems.classes(40, 60)


@pytest.mark.parametrize("strength", [1, 1e4])
@pytest.mark.parametrize("term", [QuarticWithCvxpy, Exclusive])
def test_value_and_gradient_are_enough(term, strength):
    report = cross_check(X, y, alpha=3, regularizers=[term(strength=strength)])
    assert report.proved == "optimal", report


def test_a_python_prox_gives_the_compiled_terms_selection():
    plain, compiled = (
        FeatureSelector(40, {"name": "sparse_model", "sparsity": term, "alpha_ratio": 0.3}).fit(X, y)
        for term in (PlainL21(), "l21")
    )
    np.testing.assert_allclose(plain.weights_, compiled.weights_, atol=1e-5)
    assert list(plain.selected_) == list(compiled.selected_)


def test_plain_terms_of_every_kind_work_together_on_sparse_data():
    counts, labels = problems.counts()
    arguments = {
        "loss": LogCosh(),
        "sparsity": PlainL21(),
        "regularizers": [Quartic(), Exclusive()],
        "alpha": 2,
        "fit_intercept": True,
    }
    assert cross_check(scipy.sparse.csr_array(counts), labels, **arguments).ok


def test_an_error_inside_a_python_prox_reaches_the_caller():
    class Broken(PlainL21):
        def prox(self, magnitudes, level, step):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        solve(X, y, sparsity=Broken())


def test_an_asymmetric_matrix_counts_as_its_symmetric_part():
    upper = np.triu(np.ones((60, 60)))

    def weights(matrix):
        term = type("Form", (Regularizer,), {"quadratic_form": lambda self, data: QuadraticForm(matrix)})()
        return solve(X, y, regularizers=[term], tol=1e-9).weights

    np.testing.assert_allclose(weights(upper), weights((upper + upper.T) / 2), atol=1e-8)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({}, r"'Mine' does not define gradient\(\)"),
        ({"gradient": lambda self, W, data: W[:, 0]}, "returned shape"),
        ({"gradient": lambda self, W, data: W + np.nan}, "NaN"),
        ({"quadratic_form": lambda self, data: QuadraticForm(np.eye(3))}, "the data have 60 features"),
        (
            {"quadratic_form": lambda self, data: QuadraticForm(-np.eye(60)), "on_magnitudes": True},
            "negative entries",
        ),
    ],
)
def test_a_broken_contract_names_the_term_and_method(methods, message):
    with pytest.raises(PluginError, match=message):
        solve(X, y, regularizers=[type("Mine", (Regularizer,), methods)()])
