"""Find out whether a regularizer links some rows of W to the others."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.training import Data
from fsframework.probing.surface import Surface, regularizer_surface
from fsframework.terms.regularizer import Regularizer

_ROUNDING = 1e-10


def links(term: Regularizer, rows: Array, data: Data) -> bool:
    """Whether zeros in these rows would act on the other rows through the term.

    A row that only counts as part of a sum, as in a penalty on the total of the weights, is not linked: there, a zero
    is the same as leaving it out.
    """
    if term.only_shrinks or not len(rows):
        return False

    def probe() -> bool:
        surface = regularizer_surface(term, data, nonnegative=True)
        W = surface.random_point(surface.scale, np.random.default_rng(0))
        is_among = np.isin(np.arange(len(W)), rows)[:, None]
        parts = np.array([surface.value(each) for each in (W, W * is_among, W * ~is_among, 0 * W)])
        interacts = abs(parts @ [1, -1, -1, 1]) > _ROUNDING * np.abs(parts).sum()
        return bool(interacts) and not _is_in_a_sum(surface, W, rows)

    return data.cached(("links", term.identity(ignore="strength"), rows.tobytes()), probe)


def _is_in_a_sum(surface: Surface, W: Array, rows: Array) -> bool:
    """The members of a sum all have one gradient. Two alone could also be the ends of an edge."""
    if surface.gradient is None:
        return False
    slopes = surface.gradient(W).sum(axis=1)
    others, own = np.sort(np.delete(slopes, rows)), slopes[rows][slopes[rows] != 0]
    margin = _ROUNDING * np.abs(own)
    return bool((np.searchsorted(others, own + margin) - np.searchsorted(others, own - margin) >= 2).any())
