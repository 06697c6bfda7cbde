"""Restrict the quadratic regularizers to a working set."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.problem.objective import Objective
from fsframework.solvers.fast.row_steps import Couplings
from fsframework.terms.regularizer import Regularizer

_MOST_ROWS_OF_AN_IMPLICIT_MATRIX = 1000


def forms_too_large_to_hold(objective: Objective, working_set: Array) -> list[Regularizer]:
    """The regularizers whose implicit matrix would be large even among these rows."""
    is_large = len(working_set) > _MOST_ROWS_OF_AN_IMPLICIT_MATRIX
    return [term for term, form in objective.forms if is_large and form.implicit is not None]


def restricted_forms(objective: Objective, working_set: Array, n_rows: int) -> tuple[Array, Couplings | None]:
    """The ridge curvature of each row, and the forms that join rows or columns and are not too large to hold.

    ``n_rows`` is one more than the working set if the intercept follows it.
    """
    ridge, joining = np.zeros(n_rows), []
    m, r = len(working_set), objective.data.n_targets
    too_large = forms_too_large_to_hold(objective, working_set)
    for term, form in objective.forms:
        positions = np.full(objective.data.n_features, -1, dtype=np.int32)
        positions[working_set] = np.arange(m)
        positions[objective.hidden_from(term)] = -1
        if form.is_ridge:
            ridge[:m] += 2 * term.strength * form.scale * (positions[working_set] >= 0)
        elif m and not any(term is other for other in too_large):
            joining.append((term, form, positions))
    if not joining:
        return ridge, None
    any_dense = any(form.target_pattern is None for _, form, _ in joining)
    table = np.empty((len(joining), 4), dtype=np.intp)
    diagonals, constants = np.zeros((len(joining), r)), np.zeros(len(joining))
    dense = np.zeros((len(joining), r * any_dense, r * any_dense))
    counts, indices, entries = [np.zeros(1, dtype=np.intp)], [], []
    for t, (term, form, positions) in enumerate(joining):
        table[t] = (
            sum(map(len, counts)) - 1,
            form.is_per_column,
            term.on_magnitudes,
            form.target_pattern is None,
        )
        form_counts, form_indices, form_entries = form.restricted(working_set, positions)
        padded = np.zeros((len(form_counts) // m, n_rows), dtype=np.intp)
        padded[:, :m] = form_counts.reshape(-1, m)
        counts.append(padded.ravel())
        indices.append(form_indices)
        entries.append(2 * term.strength * form.scale * form_entries)
        if form.target_pattern is None:
            dense[t] = form.targets
        else:
            diagonals[t], constants[t] = form.target_pattern
    starts = np.concatenate(counts).cumsum().view(np.uintp)  # unsigned indices spare numba's wraparound checks
    return ridge, Couplings(
        starts,
        np.concatenate(indices).view(np.uint32),
        np.concatenate(entries),
        table,
        diagonals,
        constants,
        dense,
    )
