"""Propose two effects that cancel in every line: a slope for each level, and the difference of two near-copies."""

import numpy as np

from fsframework import Array
from fsframework_plugins.models.stepwise.copies import NEAR_COPY
from fsframework_plugins.models.stepwise.effects import Effect
from fsframework_plugins.models.stepwise.moves import DEPENDENT
from fsframework_plugins.models.stepwise.products import promising
from fsframework_plugins.models.stepwise.responses import gram
from fsframework_plugins.models.stepwise.rounds import Round
from fsframework_plugins.models.stepwise.shapes import Shapes, fitted_shape

_MOST_COLUMNS = 256


def propose_contrasts(now: Round, shapes: Shapes) -> list[Effect]:
    """If there are too many columns, those whose lines promise most take part."""
    pool = now.most_promising(shapes.is_spread & ~now.columns.is_level, _MOST_COLUMNS)
    values = now.columns.line_values(pool)
    return _differences(now, pool, values) + _slopes_by_level(now, shapes, pool, values) if len(pool) else []


def _differences(now: Round, pool: Array, values: Array) -> list[Effect]:
    """As the length of a stay is that of two dates."""
    columns, products, pulls = now.columns, gram(values, now.fit.curvatures, 0.0), values @ now.fit.pulls
    norms = products.diagonal()
    is_alike = (products**2 >= NEAR_COPY**2 * np.outer(norms, norms)) & np.outer(*[columns.is_open[pool]] * 2)
    firsts, seconds = np.nonzero(np.triu(is_alike, 1))
    if not len(firsts):
        return []
    signs = np.sign(products[firsts, seconds])
    variances = norms[firsts] + norms[seconds] - 2 * signs * products[firsts, seconds]
    squares = ((pulls[firsts] - signs[:, None] * pulls[seconds]) ** 2).sum(axis=1)
    n_rivals = len(firsts) + columns.n_open
    statistics, effects = squares / np.where(variances > DEPENDENT * norms[firsts], variances, np.inf), []
    for pair in promising(statistics / now.price(n_rivals)):
        difference = values[firsts[pair]] - signs[pair] * values[seconds[pair]]
        features = columns.owners[pool[[firsts[pair], seconds[pair]]]]
        effects.append(columns.product(features, difference, n_rivals)._replace(form="difference"))
    return effects


def _slopes_by_level(now: Round, shapes: Shapes, pool: Array, values: Array) -> list[Effect]:
    """As a dose may help at some sites, and harm at others."""
    from scipy.sparse import csr_array

    columns, fit, codes = now.columns, now.fit, shapes.codes[~shapes.is_ordered]
    if not len(codes):
        return []
    # One sparse matrix sums over each level of each category.
    sizes, n = codes.max(axis=1).astype(np.intp) + 1, len(fit.pulls)
    starts = sizes.cumsum() - sizes
    places = (codes + starts[:, None]).T.ravel()
    by_level = csr_array((np.ones(len(places)), places, len(codes) * np.arange(n + 1)), (n, sizes.sum())).T
    lines, masses = np.ascontiguousarray(values.T), by_level @ fit.curvatures
    variances = by_level @ (lines**2 * fit.curvatures[:, None])
    pulls, share = now.screened()
    squares = sum((by_level @ (lines * pull[:, None])) ** 2 for pull in pulls.T)
    statistics = np.add.reduceat(squares / np.where(variances > 0, variances, np.inf), starts)
    freedoms, n_rivals = np.add.reduceat(1 * (masses > 0), starts), statistics.size + columns.n_open
    effects, categories = [], shapes.columns[~shapes.is_ordered]
    for place in promising((statistics / (share * now.price(n_rivals, freedoms))[:, None]).ravel()):
        category, j = divmod(place, len(pool))
        slopes = fitted_shape(codes[category], fit.curvatures * values[j] ** 2, fit.pulls * values[j, :, None], None)
        effect = columns.product(columns.owners[[categories[category], pool[j]]], slopes * values[j], n_rivals)
        effects.append(effect._replace(freedom=int(freedoms[category])))
    return effects
