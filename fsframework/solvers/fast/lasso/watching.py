"""Choose the groups to watch, and how many alphas to solve on them."""

from typing import NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.solvers.fast.lasso.problem import Lasso, Penalty

_WINDOW = 8  # alphas that one pass over X certifies
# A group is needed for an alpha if it would enter at the first share of it, and welcome at the second.
_NEEDED, _WELCOME = 0.9, 0.8
_COUNTED_ON = 0.7  # the share of the gradients' decay that a watch relies on
_FEWEST, _FOR_AN_ACTIVE_ROW = 100, 2.5  # rows
# More columns are cheap to watch beside a pass over X: a share of them, and of the entries that its overhead is worth.
_CHEAP_SHARE, _OVERHEAD, _MOST_CHEAP_ENTRIES = 1 / 10, 3e5, 1 << 23


class Watch(NamedTuple):
    """Some groups with their rows and penalty, and the next alphas, for which they are likely to suffice.

    If they are too few even for the first, ``left_out`` says by what share of it the best of the others violates.
    """

    groups: Array
    rows: Array
    penalty: Penalty
    alphas: list[float]
    left_out: float


def choose_watch(lasso: Lasso, pulls: Array, held: Array, alphas: list[float], decay: float) -> Watch:
    """From the squared length of each group's gradient. The groups of some ``held`` rows stay.

    As the fit improves, the gradients shrink like alpha to the power ``decay``. Part of that is counted on.
    """
    d, sizes, penalty = len(lasso.order), lasso.sizes, lasso.penalty
    window = np.array(alphas[:_WINDOW])
    levels = window * (window[0] / window) ** (_COUNTED_ON * decay)  # what each alpha is worth in today's gradients
    is_held = penalty.weights == 0
    is_held[lasso.groups_of(held)] = True
    is_wanted = pulls >= (_WELCOME * levels[-1] * penalty.weights) ** 2
    held, others = (np.flatnonzero(mask & (penalty.steps > 0)) for mask in (is_held, is_wanted & ~is_held))
    entering = np.sqrt(pulls[others]) / penalty.weights[others]
    cheap = min(_CHEAP_SHARE * (d + _OVERHEAD / lasso.column_length), _MOST_CHEAP_ENTRIES / lasso.column_length)
    room = _FEWEST + (_FOR_AN_ACTIVE_ROW - 1) * sizes[held].sum() + cheap
    best_left_out = 0.0
    if sizes[others].sum() > room:
        best_first = np.argsort(-entering)
        others, entering = others[best_first], entering[best_first]
        count = np.searchsorted(sizes[others].cumsum() - sizes[others], room)
        others, entering, best_left_out = others[:count], entering[:count], entering[count:].max(initial=0.0)
    size = max(int(np.count_nonzero(_NEEDED * levels > best_left_out)), 1)
    groups = np.sort(np.concatenate([held, others[entering >= _WELCOME * levels[size - 1]]]))
    return Watch(groups, *lasso.restricted(groups), alphas[:size], float(best_left_out / window[0] - 1))


def pulls_decay(first: Array, last: Array, fall: float) -> float:
    """The power of alpha like which the gradients' lengths have shrunk, while alpha fell by the factor ``fall``."""
    shrinkage = last.sum() / first.sum() if first.any() else 0.0
    if not (0 < shrinkage < np.inf and fall < 1):
        return 0.0
    return float(np.clip(np.log(shrinkage) / np.log(fall) / 2, 0.0, 1.0))
