"""Find out whether a regularizer links some rows of W to the others."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.training import Data
from fsframework.probing.surface import Surface, regularizer_surface
from fsframework.terms.operator import Operator
from fsframework.terms.proximal import ProximalRegularizer
from fsframework.terms.regularizer import Regularizer

_ROUNDING = 1e-10
_MOST_ROWS, _MOST_PARTNERS, _LARGE = 5, 10, 100.0


def links(term: Regularizer, rows: Array, data: Data) -> bool:
    """Whether zeros in these rows would act on the other rows through the term.

    A row that only counts as part of a sum, as in a penalty on the total of the weights, is not linked: there, a zero
    is the same as leaving it out.
    """
    if term.only_shrinks or not len(rows):
        return False

    def probe() -> bool:
        own, shape = regularizer_surface(term, data, nonnegative=True), (data.n_features, data.n_targets)
        surface = Surface(lambda W: own.value(term.argument(W, data)), own.gradient, shape, True, own.scale)
        W = surface.random_point(surface.scale, np.random.default_rng(0))
        is_among = np.isin(np.arange(len(W)), rows)[:, None]
        parts = np.array([surface.value(each) for each in (W, W * is_among, W * ~is_among, 0 * W)])
        if np.isfinite(parts).all() and abs(parts @ [1, -1, -1, 1]) <= _ROUNDING * np.abs(parts).sum():
            return False
        if isinstance(term, ProximalRegularizer) and _shares_a_column(term.linear_map(data), rows):
            return False
        return not (_can_trade_weight if surface.gradient is None else _is_in_a_sum)(surface, W, rows)

    return data.cached(("links", term.identity(ignore="strength"), rows.tobytes()), probe)


def _is_in_a_sum(surface: Surface, W: Array, rows: Array) -> bool:
    """The members of a sum all have one gradient. Two alone could also be the ends of an edge."""
    assert surface.gradient is not None
    slopes = surface.gradient(W).sum(axis=1)
    return _has_twins(slopes, rows)


def _shares_a_column(operator: Operator, rows: Array) -> bool:
    """The members of a sum have the same column in an operator."""
    mixing = np.random.default_rng(0).uniform(1, 2, (operator.shape[0], 1))
    return _has_twins(operator.transposed_times(mixing)[:, 0], rows)


def _can_trade_weight(surface: Surface, W: Array, rows: Array) -> bool:
    """Without a gradient: whether a large weight can pass from a row to either of two others at no cost."""
    here, others = surface.value(W), np.delete(np.arange(len(W)), rows)
    for row in rows[:_MOST_ROWS]:
        nearest = others[np.argsort(np.abs(others - row), kind="stable")[:_MOST_PARTNERS]]
        n_free_trades = 0
        for other in np.union1d(nearest, others[:: len(others) // _MOST_PARTNERS + 1]):
            traded = W.copy()
            traded[row] -= _LARGE * W[row]
            traded[other] += _LARGE * W[row]
            n_free_trades += abs(surface.value(traded) - here) <= _ROUNDING * abs(here)
        if n_free_trades >= 2:
            return True
    return False


def _has_twins(slopes: Array, rows: Array) -> bool:
    """Whether one of the rows has the same figure, other than zero, as two of the other rows."""
    others, own = np.sort(np.delete(slopes, rows)), slopes[rows][slopes[rows] != 0]
    margin = _ROUNDING * np.abs(own)
    return bool((np.searchsorted(others, own + margin) - np.searchsorted(others, own - margin) >= 2).any())
