"""Propose curves and steps of numeric features, and the levels of categories."""

import numpy as np

from fsframework import Array
from fsframework.extend import best_first
from fsframework_plugins.models.stepwise.effects import Columns, Effect
from fsframework_plugins.models.stepwise.rounds import Round

_ROWS_FOR_AN_EDGE, _FEWEST_EDGES, _MOST_EDGES = 8, 8, 32
_EDGES_FOR_A_DEGREE = 4
_MOSTLY = 0.9  # a column that has one value in more of the rows than this has no shape to speak of
_FORMS = ("levels", "curve", "step", "level")
_RIVALS_IN_A_FEATURE = np.array([2, 6, 12, 30])  # about how many independent shapes of each form a feature offers
_MOST_PROPOSED = 24


class Shapes:
    """Each feature that can have a shape, as the code of each row's bin or level.

    Attributes
    ----------
    is_spread : ndarray
        A mask of the columns that are not mostly one value.
    columns : ndarray
        For each row of ``codes``, the feature's first column.
    codes : ndarray of shape (len(columns), n)
    is_ordered : ndarray
        For each row of ``codes``, false for a category.
    """

    def __init__(self, columns: Columns) -> None:
        self._columns, data = columns, columns.data
        self.is_spread = _is_spread(columns) & columns.is_factor
        categories = np.full(data.n_features, -1) if data.blocks is None else data.blocks.categories
        is_numeric = np.ones(data.n_features, dtype=bool) if data.encoding is None else ~data.encoding.is_level
        numeric = np.flatnonzero(self.is_spread & is_numeric & columns.is_open)
        categorical = np.unique(categories[(categories >= 0) & columns.is_factor])
        self.columns = np.r_[numeric, categorical]
        self.codes = np.empty((len(self.columns), data.n_samples), dtype=np.uint8)
        self.is_ordered = np.arange(len(self.columns)) < len(numeric)
        self._n_edges = int(np.clip(data.n_samples // _ROWS_FOR_AN_EDGE, _FEWEST_EDGES, _MOST_EDGES)) // 2 * 2
        _bin(columns, numeric, self._n_edges, self.codes)
        for place, category in enumerate(categorical, len(numeric)):
            levels = np.flatnonzero(categories == category)
            self.codes[place] = data.features.dense_columns(levels) @ np.arange(1.0, len(levels) + 1)
        self._n_codes = max(2 * self._n_edges, int(self.codes[len(numeric) :].max(initial=0))) + 1

    def propose(self, now: Round, ordered: bool) -> list[Effect]:
        """The shapes that promise most. A feature that the model holds competes only with the others that it holds."""
        from fsframework_plugins.models.stepwise.shape_kernels import CURVE, LEVEL, LEVELS, STEP, best_shapes

        n_numeric = int(self.is_ordered.sum())
        some = slice(n_numeric) if ordered else slice(n_numeric, None)
        codes, features, fit = self.codes[some], self._columns.owners[self.columns[some]], now.fit
        if not len(codes):
            return []
        tariffs = now.is_found[features].astype(np.intp)
        n_rivals = np.outer([self._columns.n_open, now.n_found + 1], _RIVALS_IN_A_FEATURE)
        table = np.full((*n_rivals.shape, self._n_codes), np.inf)
        table[:, LEVELS, 1:] = now.price(n_rivals[:, [LEVELS]], np.arange(1, self._n_codes))
        degrees = np.arange(1, self._n_edges // _EDGES_FOR_A_DEGREE + 1)
        table[:, CURVE:, degrees] = now.price(n_rivals[:, CURVE:, None], degrees)
        found = best_shapes(codes, ordered, fit.curvatures, np.ascontiguousarray(fit.pulls), table, tariffs)
        promising, effects = np.flatnonzero((found[:, 0] > 0) & ~np.isin(features, self._columns.data.keep)), []
        for j in promising[best_first(found[promising, 0])[:_MOST_PROPOSED]]:
            form, freedom, code = map(int, found[j, 1:])
            if form in (STEP, LEVEL):
                values = 1.0 * (codes[j] <= code if form == STEP else codes[j] == code)
            else:
                values = fitted_shape(codes[j], fit.curvatures, fit.pulls, freedom if form == CURVE else None)
            values = self._columns.standard(values[:, None])[:, 0]
            effects.append(Effect(_FORMS[form], (int(features[j]),), values, n_rivals[tariffs[j], form], freedom))
        return effects

    def waves(self, columns: Array, half_periods: Array) -> Array:
        """Cosines of the ranks of some of the numeric `columns`, as rows."""
        ranks = np.arange(1, 2 * self._n_edges + 2) / (2 * self._n_edges + 2)
        codes = self.codes[np.searchsorted(self.columns[self.is_ordered], columns)]
        return np.take_along_axis(np.cos(np.pi * np.outer(half_periods, ranks)), codes, axis=1)


def fitted_shape(codes: Array, curvatures: Array, pulls: Array, degree: int | None) -> Array:
    """A polynomial in the codes, or a level for each. Those of several targets are mixed into the strongest one."""
    codes = codes.astype(np.intp)
    masses = np.bincount(codes, curvatures)
    roots = np.sqrt(np.where(masses > 0, masses, np.inf))[:, None]
    scaled = np.transpose([np.bincount(codes, pull) for pull in pulls.T]) / roots
    if degree is not None:
        powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(masses)), degree)
        basis = np.linalg.qr(powers * np.sqrt(masses)[:, None])[0]
        scaled = basis @ (basis.T @ scaled)
    if scaled.shape[1] > 1:
        scaled = np.linalg.svd(scaled, full_matrices=False)[0][:, :1]
    return np.asarray((scaled / roots)[codes, 0])


def _is_spread(columns: Columns) -> Array:
    features, n = columns.data.features, columns.data.n_samples
    n_first = min(2 * int((1 - _MOSTLY) * n + 1) + 1, n)  # a value that fills a column is the median of so many rows
    values, is_spread = features.compact, np.ones(features.shape[1], dtype=bool)
    if is_sparse := hasattr(values, "indptr"):
        is_spread = np.diff(values.indptr) >= (1 - _MOSTLY) * n - 1e-9
    possible = np.flatnonzero(is_spread)
    for some in columns.chunks(len(possible)):
        cells = values[:, possible[some]].toarray() if is_sparse else np.asarray(values[:, some])
        usual = np.sort(cells[:n_first].T.copy())[:, n_first // 2]
        is_spread[possible[some]] = np.count_nonzero(cells == usual, axis=0) <= _MOSTLY * n + 1e-9
    return is_spread


def _bin(columns: Columns, numeric: Array, n_edges: int, codes: Array) -> None:
    """Cut between values, at places that are the same from either end."""
    from fsframework_plugins.models.stepwise.shape_kernels import bin_codes

    n = columns.data.n_samples
    lower = np.maximum(np.arange(1, n_edges // 2 + 1) * n // (n_edges + 1), 1)
    places = np.r_[lower, n - lower[::-1]]
    for some in columns.chunks(len(numeric)):
        values = columns.line_values(numeric[some])
        rising = np.sort(values)
        bin_codes(values, np.ascontiguousarray((rising[:, places - 1] + rising[:, places]) / 2), codes[some])
