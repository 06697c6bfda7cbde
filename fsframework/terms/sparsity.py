"""The contract of a sparsity term, in plain Python or compiled."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import PluginError
from fsframework.terms.base import Term, placeholder
from fsframework.terms.kernels import ROW_FUNCTION, addresses_of, array_at, row_kernel


class RowFunctions(NamedTuple):
    """The addresses through which compiled code calls a sparsity term."""

    value: int
    prox: int
    parameters: Array


@dataclass
class Sparsity(Term):
    """A penalty on the magnitudes of one row of W, or of all rows of a group in one vector. Define `value` and `prox`.

    It must be zero at zero and never fall as a magnitude grows. Signs and ``W >= 0`` are handled for you.

    Attributes
    ----------
    convex : bool
        True if the penalty is convex.
    curvature_scaled : bool
        True if the formula assumes a loss of unit curvature, as MCP and SCAD do. A row along which the
        loss has curvature kappa at zero is then charged ``value(kappa * magnitudes) / kappa``.
    vanishes : bool
        True if the penalty is zero everywhere, so that alpha has no meaning.
    zero_within_level : bool
        True if `prox` returns zero whenever the l2 norm of the magnitudes is at most ``step * level``, for steps
        up to 1. The solver then skips the prox on most rows.
    ignores_groups : bool
        True if the penalty is a sum over the entries, so that groups of features mean nothing to it.
    norm_order : float
        The p, if the penalty is the level times the lp norm of the magnitudes. One target and two classes then take
        the solver's quickest route.
    """

    kind: ClassVar[str] = "sparsity"
    convex: ClassVar[bool] = False
    curvature_scaled: ClassVar[bool] = False
    vanishes: ClassVar[bool] = False
    zero_within_level: ClassVar[bool] = False
    ignores_groups: ClassVar[bool] = False
    norm_order: ClassVar[float] = 0
    _formula = ("value", "prox", "value_kernel", "prox_kernel")
    _forms = "A sparsity term needs value() and prox(), or cvxpy_expression()."
    _shortcuts = ("convex", "vanishes", "zero_within_level", "ignores_groups", "norm_order")

    @placeholder
    def value(self, magnitudes: Array, level: float) -> float:
        """The penalty on one row. ``level`` is alpha times the row's penalty weight."""
        return float(self.value_by_cvxpy(magnitudes[None], np.array([level])).sum())

    @placeholder
    def prox(self, magnitudes: Array, level: float, step: float) -> Array:
        """The ``u >= 0`` that minimises ``|u - magnitudes|^2 / 2 + step * value(u, level)``."""
        raise self.missing("prox")

    @placeholder
    def cvxpy_expression(self, magnitudes: Any, levels: Array) -> Any:
        """The penalty of each row of a d x r matrix of magnitudes, as a convex expression of shape (d,)."""
        raise self.missing("cvxpy_expression")

    @placeholder
    def cvxpy_majorant(self, magnitudes: Any, levels: Array, anchor: Array) -> Any:
        """For a non-convex penalty: like `cvxpy_expression`, above it and touching it at ``anchor``."""
        raise self.missing("cvxpy_majorant")

    @contextmanager
    def row_functions(self) -> Iterator[RowFunctions]:
        """Let compiled code call `value` and `prox`. What they raise is raised when the block ends."""

        def value(address: int, size: int, level: float, *_: Any) -> float:
            return float(self.value(array_at(address, size), level))

        def prox(address: int, size: int, level: float, step: float, _: int) -> float:
            row = array_at(address, size)
            shrunk = np.asarray(self.prox(row.copy(), level, step), dtype=float)
            if shrunk.shape != row.shape or not np.isfinite(shrunk).all():
                raise PluginError(f"prox() of the {self.label} returned {shrunk!r} for the magnitudes {row!r}.")
            row[:] = shrunk
            return 0.0

        with addresses_of(ROW_FUNCTION, value, prox) as addresses:
            yield RowFunctions(addresses[0], addresses[1], np.zeros(1))


@dataclass
class CompiledSparsity(Sparsity):
    """A sparsity term given by two `row_kernel` functions, which the solver calls without Python.

    ``value_kernel`` returns the penalty. ``prox_kernel`` overwrites the magnitudes and returns 0. Their
    ``parameters`` are the dataclass fields, in order.
    """

    value_kernel: ClassVar[row_kernel]
    prox_kernel: ClassVar[row_kernel]

    def _parameters(self) -> Array:
        return np.array([*self.get_params(deep=False).values(), 0.0], dtype=float)

    def value(self, magnitudes: Array, level: float) -> float:
        return self.value_kernel(np.array(magnitudes, dtype=float), level, 0.0, self._parameters())

    def prox(self, magnitudes: Array, level: float, step: float) -> Array:
        row = np.array(magnitudes, dtype=float)
        self.prox_kernel(row, level, step, self._parameters())
        return row

    @contextmanager
    def row_functions(self) -> Iterator[RowFunctions]:
        if type(self).prox is CompiledSparsity.prox and type(self).value is CompiledSparsity.value:
            yield RowFunctions(self.value_kernel.address, self.prox_kernel.address, self._parameters())
        else:  # a subclass has replaced the kernels' methods with its own
            with super().row_functions() as functions:
                yield functions
