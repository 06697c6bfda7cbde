"""Solvers refuse a term that contradicts itself, and nothing about a term is guessed or ignored."""

from dataclasses import dataclass

import numpy as np
import pytest

from fsframework import FeatureSelector, Loss, PluginError, QuadraticForm, Regularizer, cross_check, solve, solve_path
from fsframework.testing import check_term
from fsframework_plugins.kernel_relevance import KernelRelevance
from fsframework_plugins.losses import Logistic, Squared
from fsframework_plugins.regularizers import Ridge
from fsframework_plugins.sparsity import L21, NoSparsity
from tests import problems
from tests.checking import mutants
from tests.terms_for_tests import LogCosh

X, y = problems.classes(60, 12)


def role(term):
    return {"regularizers" if term.kind == "regularizer" else term.kind: term}


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (mutants.HuberLoss("last_column"), "gradient.* does not match"),
        (mutants.LogisticLoss("in_place"), "changes its arguments"),
        (mutants.QuadraticLoss("curvature"), "quadratic = True is false"),
        (mutants.GroupNorm("no_step"), "prox.* does not minimise"),
        (mutants.Count("soft"), "prox.* does not minimise"),
        (mutants.Differences("last_row"), "gradient.* does not match"),
        (mutants.Differences("absolute"), "not smooth: at zero"),
        (mutants.SmoothedGroups("unsmoothed"), "not smooth: at zero"),
        (mutants.HuberWeights("kink"), "not smooth"),
        (mutants.Form("own_value"), "does not match value"),
    ],
    ids=lambda value: getattr(value, "flaw", ""),
)
def test_solve_paths_and_selectors_refuse_a_wrong_term_by_name(term, message):
    stage = {"name": "sparse_model", "alpha": 3} | role(term)
    for call in (
        lambda: solve(X, y, alpha=3, **role(term)),
        lambda: solve_path(X, y, **role(term)),
        lambda: FeatureSelector(3, stage).fit(X, y),
    ):
        with pytest.raises(PluginError, match=f"{type(term).__name__}.*{message}"):
            call()


def test_a_gradient_that_is_wrong_only_at_the_solution_is_refused():
    features = np.c_[1e-3 * X[:, 0], X[:, 1:]]
    with pytest.raises(PluginError, match="at the solver's weights"):
        solve(features, X[:, 0], sparsity="none", regularizers=[mutants.HuberWeights("far", strength=1e-4)])


def single(W):
    return W.astype(np.float32)


@pytest.mark.parametrize(
    ("value", "gradient"),
    [
        (lambda W: float((single(W) ** 2).sum()), lambda W: 2 * single(W)),
        (lambda W: (np.sqrt(1 + W * W) - 1).sum(), lambda W: W / np.sqrt(1 + W * W)),
        (lambda W: np.sqrt(W * W + 1e-8).sum(), lambda W: W / np.sqrt(W * W + 1e-8)),
        (lambda W: (abs(W) ** 1.5).sum(), lambda W: 1.5 * np.sign(W) * abs(W) ** 0.5),
        (lambda W: ((W - 3) ** 2).sum() + 1e6, lambda W: 2 * (W - 3)),
        (lambda W: np.log(np.cosh(W)).sum(), np.tanh),
        (lambda W: -np.log(1 - 1 / (1 + np.exp(-W))).sum(), lambda W: 1 / (1 + np.exp(-W))),
    ],
    ids=["single precision", "cancellation", "nearly a kink", "steep", "large constant", "overflow", "lost digits"],
)
def test_right_terms_that_are_hard_to_probe_pass(value, gradient):
    methods = {"value": lambda _, W, data: value(W), "gradient": lambda _, W, data: gradient(W), "convex": True}
    term = type("Mine", (Regularizer,), methods)
    check_term(term)
    for unit in (1, 1e6):
        assert solve(unit * X, y, alpha=3 * unit, regularizers=[term()]).converged


def test_a_constant_curvature_is_only_a_bound():
    labels = problems.one_hot(y)
    own, built_in = (solve(X, labels, loss=loss, alpha=3, tol=1e-7) for loss in (mutants.LogisticLoss(), "logistic"))
    np.testing.assert_allclose(own.weights, built_in.weights, atol=1e-5)


class TenfoldLogistic(Logistic):
    def value(self, predictions, Y):
        return 10 * super().value(predictions, Y)

    def gradient(self, predictions, Y):
        return 10 * super().gradient(predictions, Y)


class NoLongerSquared(Squared):
    value, gradient = LogCosh.value, LogCosh.gradient


class TenfoldRidge(Ridge):
    def value(self, W, data):
        return 10 * super().value(W, data)

    def gradient(self, W, data):
        return 10 * super().gradient(W, data)


class HalvedL21(L21):
    def value(self, magnitudes, level):
        return super().value(magnitudes, level / 2)

    def prox(self, magnitudes, level, step):
        return super().prox(magnitudes, level / 2, step)


class NoLongerNone(NoSparsity):
    value_kernel, prox_kernel = L21.value_kernel, L21.prox_kernel


@pytest.mark.parametrize(
    ("subclass", "equivalent"),
    [
        (TenfoldLogistic(), {"loss": "logistic", "alpha": 1}),
        (NoLongerSquared(), {"loss": LogCosh()}),
        (TenfoldRidge(), {"regularizers": Ridge(strength=10)}),
        (HalvedL21(), {"alpha": 5}),
        (NoLongerNone(), {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_subclasss_methods_count_and_its_parents_shortcuts_do_not(subclass, equivalent):
    own, right = (solve(X, y, tol=1e-8, **arguments).weights for arguments in (role(subclass), equivalent))
    np.testing.assert_allclose(own, right, atol=1e-6)


def test_elimination_asks_a_scorers_subclass_for_its_own_scores():
    class LastIsBest(KernelRelevance):
        def score(self, data):
            return 1e6 * np.arange(data.n_features) + 0 * super().score(data)

    assert list(FeatureSelector(2, {"name": "elimination", "scorer": LastIsBest()}).fit(X, y).selected_) == [11, 10]


class Sized(Regularizer):
    def quadratic_form(self, data):
        return QuadraticForm(scale=self.size)


@dataclass(slots=True)
class WithSlots(Sized):
    size: float = 1.0


class WithItsOwnConstructor(Sized):
    def __init__(self, size):
        self.size = size


@pytest.mark.parametrize("kind", [WithSlots, WithItsOwnConstructor])
def test_terms_that_differ_share_no_cached_form(kind):
    both = solve(X, y, regularizers=[kind(1.0), kind(1000.0)])
    assert both.objective == pytest.approx(solve(X, y, regularizers=Ridge(strength=1001)).objective)


def test_a_subclass_with_a_new_value_is_not_held_to_its_parents_cvxpy_form():
    report = cross_check(X, y, loss=NoLongerSquared())
    assert (report.proved, report.terms_without_cvxpy) == ("stationary", ["loss 'NoLongerSquared'"])


def test_checking_a_class_leaves_it_fit_to_be_subclassed():
    @dataclass
    class Parent(Ridge):
        pass

    check_term(Parent)
    assert dataclass(type("Child", (Parent,), {}))().strength == 1.0


def test_a_loss_may_hold_a_number_for_each_sample_and_work_in_single_precision():
    @dataclass
    class Shifted(Loss):
        convex = True
        shifts: np.ndarray = None

        def value(self, predictions, Y):
            return ((single(predictions) + single(self.shifts - Y)) ** 2).sum(axis=1)

        def gradient(self, predictions, Y):
            return 2 * (single(predictions) + single(self.shifts - Y))

    check_term(Shifted(np.linspace(0, 1, 800)[:, None]), *problems.classes(800, 4))


def test_a_loss_that_joins_samples_is_named_as_such_and_fails_only_with_weights():
    loss = mutants.QuadraticLoss("mixed_samples")
    with pytest.raises(AssertionError, match="depends on the predictions of others"):
        check_term(loss)
    assert cross_check(X, y, loss=loss).ok


def test_a_solver_that_leaves_a_terms_domain_says_so():
    class Barrier(Regularizer):
        def value(self, W, data):
            return -np.log(1 - W**2).sum() if np.abs(W).max() < 1 else np.inf

        def gradient(self, W, data):
            return 2 * W / (1 - W**2)

    with pytest.raises(PluginError, match="'Barrier', value.. is not finite"):
        solve(X, 30 * X[:, 0], regularizers=[Barrier(strength=0.01)])
