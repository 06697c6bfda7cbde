"""The contract of a regularizer that is given by its prox."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import PluginError
from fsframework.terms.base import placeholder
from fsframework.terms.operator import Operator
from fsframework.terms.regularizer import Regularizer

if TYPE_CHECKING:
    from fsframework.data.training import Data

_FAR = 1e50


@dataclass
class ProximalRegularizer(Regularizer):
    """A function f of ``Z = A @ W`` that may have kinks. Define `value` and `prox`, and `operator` unless A is I.

    `value`, `prox` and `cvxpy_expression` all receive the m x r matrix Z. Leave ``strength`` out of your formulas:
    the solver folds it into the step.

    Attributes
    ----------
    takes_any_rows : bool
        True if the methods may be given only some rows of Z, in any order, because rows of zeros change nothing and
        stay zero. Solvers then leave out the rows that they hold at zero.
    """

    takes_any_rows: ClassVar[bool] = False
    _shortcuts = ("convex", "only_shrinks", "takes_any_rows")
    _formula = ("value", "prox", "operator")

    @placeholder
    def operator(self, data: Data) -> Any:
        """The m x d matrix A, best as a sparse one. It is called once per training set."""
        from scipy.sparse import eye_array

        return eye_array(data.n_features, format="csr")

    @placeholder
    def prox(self, Z: Array, step: float, data: Data) -> Array:
        """The U that minimises ``step * value(U) + |U - Z|^2 / 2``. Do not write to Z."""
        raise self.missing("prox")

    @property
    def is_form(self) -> bool:
        return False

    @property
    def has_gradient(self) -> bool:
        return False

    @property
    def has_prox(self) -> bool:
        return self.provides("prox")

    def linear_map(self, data: Data) -> Operator:
        """The checked and cached result of `operator`."""

        def build() -> Operator:
            if self.on_magnitudes:
                raise PluginError(f"The {self.label} has a prox, so it cannot be on magnitudes. Take them in value().")
            if not self.provides("operator"):
                return Operator.identity(data.n_features)
            given = self.operator(data)
            if fault := Operator.fault(given, data.n_features):
                raise PluginError(f"operator() of the {self.label} {fault}.")
            return Operator.of(given)

        return data.cached(("operator", self.identity(ignore="strength")), build)

    def is_a_constraint(self, data: Data) -> bool:
        """Whether the value is infinite at zero or far from it."""

        @np.errstate(all="ignore")
        def probe() -> bool:
            far = _FAR * np.random.default_rng(0).standard_normal((self.linear_map(data).shape[0], data.n_targets))
            return bool(len(far)) and any(np.isinf(self.value(factor * far, data)).any() for factor in (0, 1, -1))

        return not self.is_built_in and data.cached(("is a constraint", self.identity(ignore="strength")), probe)

    def argument(self, W: Any, data: Data) -> Any:
        operator = self.linear_map(data)
        return W if operator.is_identity else operator.tocsr() @ W
