"""Read a dense array of any real type as float64, and sum over its columns, without a copy.

Each job has two kernels. One takes the stored ``columns`` of a Fortran-ordered array and the other the stored ``rows``
of a C-ordered one, in both cases as the rows of a C-ordered array. A cell that is NaN or below ``least`` is empty.
Indices are unsigned, or come from slices, because numba's wraparound checks keep a loop from being vectorised.
"""

from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.matrix.rules import Rules, Scaling
from fsframework.runtime.compiling import compiled, inlined

GROUP = 4  # the factors that share one conversion of a cell
_ROWS_IN_CACHE, _COLUMNS_IN_CACHE = 4096, 2048
_ROWS_IN_A_GATHER = 32


@inlined
def _shifted(cell: Any, least: float, fill: float, origin: float) -> Any:
    x = np.float64(cell)
    return (x if x >= least else fill) - origin


@inlined
def _value(cell: Any, least: float, fill: float, low: float, high: float, scaling: tuple[float, float, float]) -> Any:
    x = np.float64(cell)
    clipped = low if x < low else x
    clipped = high if clipped > high else clipped
    return ((clipped if x >= least else fill) - scaling[0]) * scaling[1] - scaling[2]


@compiled
def read_columns(columns: Array, least: float, first: int, rules: Rules, scaling: Scaling, out: Array) -> None:
    """Write a run of rows from ``first`` on, transposed."""
    for j in range(len(out)):
        cells, line = columns[rules.sources[j], first:], out[j]
        fill, low, high = rules.fills[j], rules.lows[j], rules.highs[j]
        own = scaling.origins[j], scaling.scales[j], scaling.offsets[j]
        for i in range(len(line)):
            line[i] = _value(cells[i], least, fill, low, high, own)


@compiled
def read_rows(rows: Array, least: float, chosen: Array, rules: Rules, scaling: Scaling, out: Array) -> None:
    """Write the chosen rows. The sources must be a run."""
    (sources, fills, lows, highs), (origins, scales, offsets) = rules, scaling
    for i in range(len(out)):
        cells, line = rows[chosen[i], sources[0] :], out[i]
        for j in range(len(line)):
            line[j] = _value(cells[j], least, fills[j], lows[j], highs[j], (origins[j], scales[j], offsets[j]))


@compiled
def gather(cells: Array, least: float, starts: Array, rules: Rules, scaling: Scaling, out: Array) -> None:
    """Write any rows and columns of the flat cells, transposed. A row's start plus a source is a cell's place."""
    for top in range(0, len(starts), _ROWS_IN_A_GATHER):
        rows = range(np.uintp(top), np.uintp(min(top + _ROWS_IN_A_GATHER, len(starts))))
        for j in range(len(out)):
            source, fill, low, high = rules.sources[j], rules.fills[j], rules.lows[j], rules.highs[j]
            own = scaling.origins[j], scaling.scales[j], scaling.offsets[j]
            for i in rows:
                out[j, i] = _value(cells[np.uintp(starts[i] + source)], least, fill, low, high, own)


@compiled
def products_of_columns(
    columns: Array, least: float, sources: Array, fills: Array, origins: Array, factors: Array, out: Array
) -> None:
    """Add ``factors @ (X - origins)`` to ``out``. There is one factor, or a multiple of `GROUP`."""
    (r, n), last = factors.shape, len(sources) - 1
    height = n if r == 1 else _ROWS_IN_CACHE
    for top in range(0, n, height):
        rows = range(np.uintp(top), np.uintp(min(top + height, n)))
        for j in range(0, last + 1, 2):
            k = min(j + 1, last)  # an odd last column is its own partner
            first, second = np.uintp(sources[j]), np.uintp(sources[k])
            fill_j, fill_k, origin_j, origin_k = fills[j], fills[k], origins[j], origins[k]
            for c in range(0, r, GROUP):
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
                if r == 1:
                    for i in rows:
                        a0 += _shifted(columns[first, i], least, fill_j, origin_j) * factors[0, i]
                        b0 += _shifted(columns[second, i], least, fill_k, origin_k) * factors[0, i]
                else:
                    for i in rows:
                        a = _shifted(columns[first, i], least, fill_j, origin_j)
                        b = _shifted(columns[second, i], least, fill_k, origin_k)
                        f0, f1, f2, f3 = factors[c, i], factors[c + 1, i], factors[c + 2, i], factors[c + 3, i]
                        a0, a1, a2, a3 = a0 + a * f0, a1 + a * f1, a2 + a * f2, a3 + a * f3
                        b0, b1, b2, b3 = b0 + b * f0, b1 + b * f1, b2 + b * f2, b3 + b * f3
                for t in range(min(r, GROUP)):
                    out[c + t, j] += (a0, a1, a2, a3)[t]
                    if k > j:
                        out[c + t, k] += (b0, b1, b2, b3)[t]


@inlined
def _four_rows(top: int, n: int) -> tuple[Any, ...]:
    """The last row stands in for those beyond it."""
    return np.uintp(top), np.uintp(min(top + 1, n - 1)), np.uintp(min(top + 2, n - 1)), np.uintp(min(top + 3, n - 1))


@inlined
def _four_factors(factors: Array, c: int, top: int) -> tuple[Any, ...]:
    """Those beyond the last row are zero."""
    n = factors.shape[1]
    return (
        factors[c, top],
        factors[c, top + 1] if top + 1 < n else 0.0,
        factors[c, top + 2] if top + 2 < n else 0.0,
        factors[c, top + 3] if top + 3 < n else 0.0,
    )


@inlined
def _dot(x: tuple[Any, ...], y: tuple[Any, ...]) -> Any:
    return x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3]


@inlined
def _four_cells(rows: Array, i: tuple[Any, ...], j: Any, least: float, fill: float, origin: float) -> tuple[Any, ...]:
    return (
        _shifted(rows[i[0], j], least, fill, origin),
        _shifted(rows[i[1], j], least, fill, origin),
        _shifted(rows[i[2], j], least, fill, origin),
        _shifted(rows[i[3], j], least, fill, origin),
    )


@compiled
def products_of_rows(rows: Array, least: float, fills: Array, origins: Array, factors: Array, out: Array) -> None:
    """`products_of_columns`, for all stored columns."""
    (n, d), r = rows.shape, len(factors)
    for left in range(0, d, _COLUMNS_IN_CACHE):
        columns = range(np.uintp(left), np.uintp(min(left + _COLUMNS_IN_CACHE, d)))
        for top in range(0, n, 4):
            i = _four_rows(top, n)
            for c in range(0, r, GROUP):
                f0 = _four_factors(factors, c, top)
                if r == 1:
                    for j in columns:
                        out[0, j] += _dot(_four_cells(rows, i, j, least, fills[j], origins[j]), f0)
                    continue
                f1, f2 = _four_factors(factors, c + 1, top), _four_factors(factors, c + 2, top)
                f3 = _four_factors(factors, c + 3, top)
                out0, out1, out2, out3 = out[c], out[c + 1], out[c + 2], out[c + 3]
                for j in columns:
                    x = _four_cells(rows, i, j, least, fills[j], origins[j])
                    out0[j] += _dot(x, f0)
                    out1[j] += _dot(x, f1)
                    out2[j] += _dot(x, f2)
                    out3[j] += _dot(x, f3)


@compiled
def moments_of_columns(
    columns: Array,
    least: float,
    sources: Array,
    fills: Array,
    origins: Array,
    scales: Array,
    weights: Array,
    out: Array,
) -> None:
    """Write the weighted sums of ``(X - origins) * scales`` and of its squares. The weights are one row."""
    for j in range(len(sources)):
        cells, fill, origin, scale = columns[sources[j]], fills[j], origins[j], scales[j]
        first = second = 0.0
        for i in range(len(cells)):
            x = _shifted(cells[i], least, fill, origin) * scale
            first += weights[0, i] * x
            second += weights[0, i] * x * x
        out[0, j], out[1, j] = first, second


@compiled
def moments_of_rows(
    rows: Array, least: float, fills: Array, origins: Array, scales: Array, weights: Array, out: Array
) -> None:
    """`moments_of_columns`, for all stored columns."""
    (n, d), firsts, seconds = rows.shape, out[0], out[1]
    for left in range(0, d, _COLUMNS_IN_CACHE):
        columns = range(np.uintp(left), np.uintp(min(left + _COLUMNS_IN_CACHE, d)))
        for top in range(0, n, 4):
            i, w = _four_rows(top, n), _four_factors(weights, 0, top)
            for j in columns:
                x0, x1, x2, x3 = _four_cells(rows, i, j, least, fills[j], origins[j])
                x0, x1, x2, x3 = x0 * scales[j], x1 * scales[j], x2 * scales[j], x3 * scales[j]
                firsts[j] += _dot((x0, x1, x2, x3), w)
                seconds[j] += _dot((x0 * x0, x1 * x1, x2 * x2, x3 * x3), w)
