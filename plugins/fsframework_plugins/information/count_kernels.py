"""Compiled binning, and plug-in information from counts and a table of ``c ln c``."""

from typing import NamedTuple

import numpy as np

from fsframework import Array, compiled
from fsframework_plugins.information.codes import Codes


class Conditions(NamedTuple):
    """Features to condition on: their codes, and their counts alone and with each label."""

    columns: Array
    levels: Array
    sizes: Array
    positives: Array
    entropies: Array


@compiled
def encode(starts: Array, rows: Array | None, values: Array, n: int, bins: int) -> tuple[Array, Array, Array, Array]:
    """Code each CSC column. Return its number of stored codes, their rows, the codes and its number of levels."""
    d = len(starts) - 1
    counts, levels = np.empty(d, np.intp), np.empty(d, np.intp)
    out_rows, out_codes = np.empty(len(values) + 1, np.uint32), np.empty(len(values) + 1, np.uint8)
    distinct, tally, renamed = np.empty(bins + 1), np.empty(bins, np.intp), np.empty(bins, np.uint8)
    codes = np.empty(n, np.uint8)
    size = 0
    for j in range(d):
        column = values[starts[j] : starts[j + 1]]
        has_zeros = len(column) < n
        distinct[0] = 0.0 if has_zeros else column[0]
        found, low, high = 1, distinct[0], distinct[0]
        for p in range(len(column)):
            code = found
            for candidate in range(found):
                code = candidate if distinct[candidate] == column[p] else code
            distinct[code], codes[p], found = column[p], code, max(found, code + 1)
            if found > bins:
                break
        usual = 0
        if found > bins:
            for p in range(len(column)):
                low, high = min(low, column[p]), max(high, column[p])
            # The nudge puts a value that lies on an edge into the upper bin, whatever the column's unit.
            factor = bins / (high - low)
            for p in range(len(column)):
                codes[p] = min(int((column[p] - low) * factor + 1e-9), bins - 1)
            usual = min(int(-low * factor + 1e-9), bins - 1) if has_zeros else 0
        for code in range(bins):
            tally[code] = 0
        for p in range(len(column)):
            tally[codes[p]] += 1
        for code in range(0 if has_zeros else bins):
            usual = code if tally[code] > tally[usual] else usual
        levels[j] = 1
        for code in range(bins):
            renamed[code] = 0 if code == usual or tally[code] == 0 else levels[j]
            levels[j] += renamed[code] > 0
        before = size
        for p in range(len(column)):
            out_rows[size], out_codes[size] = p if rows is None else rows[starts[j] + p], renamed[codes[p]]
            size += renamed[codes[p]] > 0
        counts[j] = size - before
    return counts, out_rows[:size], out_codes[:size], levels


@compiled
def mutual_information(features: Array, coded: Codes, other: Array, other_sizes: Array, table: Array) -> Array:
    """``I(f; other)`` for each of the features, where ``other`` has a code in every row."""
    starts, rows, codes, levels, n = coded
    width = np.uintp(len(other_sizes))
    joint = np.empty(256 * len(other_sizes), np.uint32)
    information = np.empty(len(features))
    constant = table[n]
    for b in range(width):
        constant -= table[other_sizes[b]]
    for index in range(len(features)):
        f = features[index]
        for cell in range(levels[f] * len(other_sizes)):
            joint[cell] = other_sizes[cell] if cell < len(other_sizes) else 0
        for p in range(starts[f], starts[f + 1]):
            joint[codes[p] * width + other[rows[p]]] += np.uint32(1)
        total = constant
        for a in range(levels[f] - 1, -1, -1):
            size = 0
            for b in range(len(other_sizes)):
                count = joint[a * len(other_sizes) + b]
                size += count
                total += table[count]
                joint[b] -= count
            total -= table[size]
        information[index] = total / n if total > 1e-13 * table[n] else 0.0
    return information


@compiled
def label_counts(f: int, coded: Codes, labels: tuple[Array, Array, Array], sizes: Array, positives: Array) -> None:
    """Count the rows with each code of a feature, and those among them that carry each label."""
    starts, rows, codes, levels, n = coded
    label_starts, label_indices, label_totals = labels
    for a in range(levels[f]):
        sizes[a] = n if a == 0 else 0
        for y in range(len(label_totals)):
            positives[a, y] = label_totals[y] if a == 0 else 0
    for p in range(starts[f], starts[f + 1]):
        sizes[codes[p]] += np.uint32(1)
        for q in range(label_starts[rows[p]], label_starts[rows[p] + 1]):
            positives[codes[p], label_indices[q]] += np.uint32(1)
    for a in range(1, levels[f]):
        sizes[0] -= sizes[a]
        for y in range(len(label_totals)):
            positives[0, y] -= positives[a, y]


@compiled
def conditional_information(
    features: Array,
    coded: Codes,
    labels: tuple[Array, Array, Array],
    conditions: Conditions,
    n_conditions: int,
    table: Array,
    scores: Array,
    seen: Array,
    greedy: bool,
) -> None:
    """Fold ``sum_y I(f; y | s)`` into each feature's score, for the conditions s that it has not yet seen.

    The fold is a sum, or with ``greedy`` a minimum. A partial minimum is an upper bound, so a feature is then
    refined only while it can still be the best.
    """
    starts, rows, codes, levels, n = coded
    label_starts, label_indices, label_totals = labels
    columns, other_levels, other_sizes, other_positives, entropies = conditions
    bins, r = other_sizes.shape[1], len(label_totals)
    own_sizes, own_positives = np.empty(bins, np.uint32), np.empty((bins, r), np.uint32)
    sizes, positives = np.empty((bins, bins), np.uint32), np.empty((bins, bins, r), np.uint32)
    shared = np.empty(n + 1, np.uintp)
    best = -np.inf
    for f in features:
        counted = False
        while seen[f] < n_conditions and scores[f] >= best:
            if not counted:
                label_counts(f, coded, labels, own_sizes, own_positives)
                counted = True
            s = seen[f]
            # Only rows in which neither code is the usual one are visited. The margins give the other cells.
            for a in range(1, levels[f]):
                for b in range(1, other_levels[s]):
                    sizes[a, b] = 0
                    for y in range(r):
                        positives[a, b, y] = 0
            count = np.uintp(0)
            for p in range(starts[f], starts[f + 1]):
                shared[count] = p
                count += np.uintp(columns[s, rows[p]] > 0)
            for index in range(count):
                row, code = rows[shared[index]], codes[shared[index]]
                other = columns[s, row]
                sizes[code, other] += np.uint32(1)
                for q in range(label_starts[row], label_starts[row + np.uint32(1)]):
                    positives[code, other, label_indices[q]] += np.uint32(1)
            for b in range(1, other_levels[s]):
                sizes[0, b] = other_sizes[s, b]
                for y in range(r):
                    positives[0, b, y] = other_positives[s, b, y]
                for a in range(1, levels[f]):
                    sizes[0, b] -= sizes[a, b]
                    for y in range(r):
                        positives[0, b, y] -= positives[a, b, y]
            total = entropies[s]
            for a in range(levels[f]):
                sizes[a, 0] = own_sizes[a]
                for y in range(r):
                    positives[a, 0, y] = own_positives[a, y]
                for b in range(other_levels[s] - 1, -1, -1):
                    size = sizes[a, b]
                    if size > 1:  # a cell with one row has no entropy
                        total -= r * table[size]
                        for y in range(r):
                            total += table[positives[a, b, y]] + table[size - positives[a, b, y]]
                    if size > 0 and b > 0:
                        sizes[a, 0] -= size
                        for y in range(r):
                            positives[a, 0, y] -= positives[a, b, y]
            information = total / n if total > 1e-14 * r * table[n] else 0.0
            scores[f] = min(scores[f], information) if greedy else scores[f] + information
            seen[f] += 1
        if greedy:
            best = max(best, scores[f] * (1 - 1e-9))
