"""Propose interactions: of the effects in the model with any feature, and among features that show nothing alone."""

from itertools import product
from math import comb

import numpy as np

from fsframework import Array
from fsframework.extend import best_first
from fsframework_plugins.models.stepwise.effects import Effect
from fsframework_plugins.models.stepwise.rounds import Round
from fsframework_plugins.models.stepwise.shapes import Shapes

_MOST_PARENTS, _MOST_PROPOSED, _MOST_FEATURES = 12, 12, 3
_PROMISING = 0.8  # of the price; the screens are approximate
# All pairs are tried among so many columns, pairs of their waves among fewer, and triples among fewer still.
_IN_PAIRS, _FOR_EACH_ROW, _IN_WAVES, _IN_TRIPLES = 2048, 4, 64, 40
_HALF_PERIODS = (2, 3)
_ROWS_AT_ONCE, _PULLS_AT_ONCE, _PARTNERS_AT_ONCE = 2048, 128, 512


def propose_offspring(now: Round) -> list[Effect]:
    """Products of the strongest effects and the kept features with each column, and with each other."""
    columns, fit, keep = now.columns, now.fit, now.columns.data.keep
    parents = columns.lines(keep[columns.is_factor[keep]][: _MOST_PARENTS // 2])
    parents += [now.effects[place] for place in best_first(now.strengths)]
    parents = [parent for parent in parents if len(parent.features) < _MOST_FEATURES][:_MOST_PARENTS]
    if not parents:
        return []
    values, (n, r) = np.array([parent.values for parent in parents]), fit.pulls.shape
    spreads = values**2 * ((fit.noises**2).sum(axis=1) / fit.n_targets + fit.curvatures) / 2

    # A column is taken to be independent of the parent here. The search then tests the product exactly.
    squares, among = np.empty((columns.data.n_features, len(parents))), np.empty((len(parents), len(parents)))
    step = max(_PULLS_AT_ONCE // r, 1)
    for some in (slice(start, start + step) for start in range(0, len(parents), step)):
        pulls = (values[some, None, :] * fit.pulls.T).reshape(-1, n).T
        for result, sums in ((squares, columns.X.T @ pulls), (among, values @ pulls)):
            result[:, some] = np.square(sums).reshape(len(sums), -1, r).sum(axis=2)
    statistics = squares / (spreads.sum(axis=1) + 1e-12)
    variances = np.where(columns.is_factor & (now.norms > 0), now.norms / fit.curvatures.sum(), np.inf)
    n_rivals, tariffs = len(parents) * np.r_[columns.is_factor.sum(), now.n_found + 1], 1 * now.is_found[columns.owners]
    best, proposed = promising(statistics.max(axis=1) / variances / now.price(n_rivals)[tariffs]), []
    for j, line in zip(best, columns.line_values(best), strict=True):
        parent = parents[statistics[j].argmax()]
        features = [columns.owners[j], *parent.features]
        proposed.append(columns.product(features, line * parent.values, n_rivals[tariffs[j]]))

    statistics = among / (spreads @ values.T**2 + 1e-12)
    for place in promising(np.triu(statistics, 1).ravel() / now.price(n_rivals[1])):
        first, second = (parents[each] for each in divmod(place, len(parents)))
        proposed.append(columns.product(first.features + second.features, first.values * second.values, n_rivals[1]))
    return proposed


def propose_strangers(now: Round, shapes: Shapes) -> list[Effect]:
    """Products of two or three factors. If there are too many columns, those whose lines promise most take part."""
    columns, fit = now.columns, now.fit
    pool = now.most_promising(shapes.is_spread, min(_IN_PAIRS, _FOR_EACH_ROW * len(fit.pulls)))
    if len(pool) < 2:
        return []
    wavy = pool[np.isin(pool, shapes.columns[shapes.is_ordered])][:_IN_WAVES]
    pool[_IN_TRIPLES:].sort()  # neighbouring columns are faster to read
    sources = np.concatenate([pool, *[wavy] * len(_HALF_PERIODS)])
    half_periods = np.repeat([0, *_HALF_PERIODS], [len(pool), *[len(wavy)] * len(_HALF_PERIODS)])

    def factors(places: Array) -> Array:
        """Lines and waves, as rows."""
        is_wave = half_periods[places] > 0
        lines, waves = places[~is_wave], places[is_wave]
        if not len(waves):
            return columns.line_values(sources[lines])
        waves = columns.standard(shapes.waves(sources[waves], half_periods[waves]).T).T
        return np.vstack([columns.line_values(sources[lines]), waves])

    everything = np.empty((len(sources), len(fit.pulls)), dtype=np.float32)  # which is enough for a screen
    for some in columns.chunks(len(sources)):
        everything[some] = factors(np.arange(len(sources))[some])
    pulls, share = now.screened()
    pulls = (pulls / np.sqrt(fit.curvatures.sum())).T.astype(np.float32)
    singles, n_few = np.arange(len(sources))[:, None], min(len(pool), _IN_TRIPLES)
    found = []
    for firsts, size in ((singles, len(sources)), (np.transpose(np.triu_indices(n_few, 1)), n_few)):
        n_rivals = max(comb(size, firsts.shape[1] + 1), 1)
        best = _best_products(everything[:size], firsts, pulls, share * now.price(n_rivals))
        found += [(list(places), n_rivals) for places in best]
    needed = np.array(sorted({place for places, _ in found for place in places}), dtype=np.intp)
    exact = factors(needed)
    return [
        columns.product(columns.owners[sources[places]], exact[np.searchsorted(needed, places)].prod(axis=0), n_rivals)
        for places, n_rivals in found
    ]


def _best_products(factors: Array, firsts: Array, pulls: Array, price: Array) -> list[tuple[int, ...]]:
    """Each row of ``firsts`` names some factors. Try their product with every other, by one matrix product."""
    statistics = np.zeros((len(firsts), len(factors)), dtype=np.float32)
    for pull, left_edge in product(pulls, range(0, len(factors), _PARTNERS_AT_ONCE)):
        partners = slice(left_edge, left_edge + _PARTNERS_AT_ONCE)
        sums = np.zeros_like(statistics[:, partners])
        for start in range(0, len(pull), _ROWS_AT_ONCE):
            some = factors[:, start : start + _ROWS_AT_ONCE]
            left = some if firsts.shape[1] == 1 else some[firsts[:, 0]] * some[firsts[:, 1]]
            sums += left @ (some[partners] * pull[start : start + _ROWS_AT_ONCE]).T
        statistics[:, partners] += np.square(sums, out=sums)
    np.put_along_axis(statistics, firsts, 0.0, axis=1)
    best = promising(statistics.max(axis=1) / price, firsts.shape[1] + 1)
    return list(dict.fromkeys(tuple(sorted([*firsts[place], statistics[place].argmax()])) for place in best))


def promising(ratios: Array, n_repeats: int = 1) -> Array:
    """The places of the best ratios of a statistic to its price, among which each product may recur."""
    places = np.flatnonzero(ratios > _PROMISING)
    return np.asarray(places[best_first(ratios[places])[: n_repeats * _MOST_PROPOSED]])
