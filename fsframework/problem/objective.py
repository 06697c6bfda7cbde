"""One objective on one training set: the maths, and nothing about how it is solved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError, PluginError
from fsframework.data.training import Data
from fsframework.probing.links import links
from fsframework.problem.fit import Fit
from fsframework.terms.base import checked_gradient
from fsframework.terms.loss import Loss
from fsframework.terms.quadratic import QuadraticForm
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.sparsity import Sparsity

_NO_ROWS = np.empty(0, dtype=np.intp)
_ROUNDING = 1e-9  # the share of the largest slope that a slope on magnitudes may be below zero


@dataclass(eq=False)
class Objective:
    """``loss(XW + b, Y) + sum_j sparsity(w_j; alpha p_j) + sum_t strength_t g_t(W)``.

    Attributes
    ----------
    penalty_weights : ndarray of shape (d,), optional
        The ``p_j``.
    pinned : ndarray of shape (d,), optional
        A mask of the rows that are held at zero.
    exempt : ndarray, optional
        The positions of rows that neither sparsity nor a regularizer that only shrinks penalises.
    floating : ndarray, optional
        The positions of rows that stand in for features that are left out. Their columns are zero, and only the
        regularizers that link them to other rows act on them.
    """

    data: Data
    loss: Loss
    sparsity: Sparsity
    alpha: float = 0.0
    regularizers: Sequence[Regularizer] = ()
    nonnegative: bool = False
    fit_intercept: bool = False
    penalty_weights: Array | None = None
    pinned: Array | None = None
    exempt: Array = field(default_factory=lambda: _NO_ROWS)
    floating: Array = field(default_factory=lambda: _NO_ROWS)

    def __post_init__(self) -> None:
        if reasons := [reason for term in self.terms for reason in term.refusals(self.data)]:
            raise InputError(" ".join(reasons))
        self.loss = self.loss.for_task(self.data.task)
        self.regularizers = [term for term in self.regularizers if term.strength > 0]
        self.alpha = 0.0 if self.sparsity.vanishes else float(self.alpha)

    def with_(self, **changes: Any) -> Objective:
        """A copy with some fields changed."""
        return replace(self, **changes)

    @property
    def terms(self) -> list[Loss | Sparsity | Regularizer]:
        return [self.loss, self.sparsity, *self.regularizers]

    @cached_property
    def free(self) -> Array:
        """A mask of the rows that are not pinned."""
        return np.ones(self.data.n_features, dtype=bool) if self.pinned is None else ~self.pinned

    @property
    def is_smooth(self) -> bool:
        """Whether nothing puts a kink or a bound on the weights."""
        return self.alpha == 0 and not self.nonnegative and not any(term.on_magnitudes for term in self.regularizers)

    @property
    def is_quadratic(self) -> bool:
        """Whether the minimiser solves a linear system."""
        return self.is_smooth and self.loss.quadratic and not self.general_regularizers

    # The loss

    @cached_property
    def fit(self) -> Fit:
        return Fit.of(self.loss, self.data, self.fit_intercept)

    # The sparsity term

    @cached_property
    def row_weights(self) -> Array:
        """Each row's ``p_j``."""
        weights = np.ones(self.data.n_features) if self.penalty_weights is None else self.penalty_weights.copy()
        weights[self.exempt] = weights[self.floating] = 0.0
        return weights

    @cached_property
    def levels(self) -> Array:
        """Each row's ``alpha p_j``."""
        return self.alpha * self.row_weights

    @cached_property
    def scales(self) -> Array:
        """The factor on each row's magnitudes inside the sparsity term."""
        if not self.sparsity.curvature_scaled:
            return np.ones(self.data.n_features)
        return np.where(self.fit.kappa > 0, self.fit.kappa, 1.0)

    # The regularizers

    @cached_property
    def forms(self) -> list[tuple[Regularizer, QuadraticForm]]:
        """The regularizers that are quadratic forms."""
        return [(term, form) for term in self.regularizers if term.is_form and (form := term.form(self.data))]

    @cached_property
    def general_regularizers(self) -> list[Regularizer]:
        """The regularizers that give only a value and a gradient."""
        return [term for term in self.regularizers if not term.is_form]

    def hidden_from(self, term: Regularizer) -> Array:
        """The positions of the rows that a regularizer sees as zero, and does not act on."""
        if term.only_shrinks:
            return np.concatenate([self.exempt, self.floating])
        return _NO_ROWS if links(term, self.floating, self.data) else self.floating

    def seen_by(self, term: Regularizer, W: Array) -> Array:
        """A copy of W as a regularizer receives it."""
        seen = np.abs(W) if term.on_magnitudes else W.copy()
        seen[self.hidden_from(term)] = 0.0
        return seen

    def regularizer_value(self, W: Array, terms: Sequence[Regularizer]) -> float:
        """The value of some regularizers, by their own methods."""
        return sum(term.strength * float(term.value(self.seen_by(term, W), self.data)) for term in terms)

    def regularizer_gradients(self, W: Array, terms: Sequence[Regularizer]) -> tuple[Array, Array]:
        """Their gradient with respect to W, and their slopes with respect to ``|W|``, where they give one."""
        parts = np.zeros((2, *W.shape))
        for term in (term for term in terms if term.has_gradient):
            gradient = term.strength * checked_gradient(term, term.gradient(self.seen_by(term, W), self.data), W.shape)
            if term.on_magnitudes and gradient.min() < -_ROUNDING * np.abs(gradient).max():
                raise PluginError(f"The {term.label} is on magnitudes, so its gradient may not be negative.")
            gradient[self.hidden_from(term)] = 0.0
            parts[int(term.on_magnitudes)] += gradient
        return parts[0], parts[1]


def without_unusable_features(objective: Objective) -> Objective:
    """Leave the features that are not usable out of the model.

    Their rows are pinned at zero, unless that would drag other rows down through a regularizer. They then float: they
    predict nothing, cost no sparsity, and take whatever values suit that regularizer.
    """
    data = objective.data
    left_out = np.flatnonzero(~data.usable)
    if any(links(term, left_out, data) for term in objective.regularizers):
        return objective.with_(data=data.without_unusable_columns(), floating=left_out)
    return objective.with_(pinned=~data.usable)
