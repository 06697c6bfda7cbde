"""The contract of a regularizer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from fsframework.base.aliases import Array, NonNegative
from fsframework.base.errors import PluginError
from fsframework.terms.base import Term, placeholder

if TYPE_CHECKING:
    from fsframework.data.training import Data
    from fsframework.terms.quadratic import QuadraticForm


@dataclass
class Regularizer(Term):
    """A function of the d x r weights. Define `quadratic_form`, or `value` and `gradient`, or `cvxpy_expression`.

    Leave ``strength`` out of your formulas: the objective multiplies by it. A term with a kink is quickest as a
    `ProximalRegularizer`.

    Attributes
    ----------
    on_magnitudes : bool
        True if the methods should receive ``|W|``. The term must then never fall as a magnitude grows.
    only_shrinks : bool
        True if the term only pulls weights towards zero. Kept features are then exempt from it.
    convex : bool or None
        Whether the term is convex in W. With None, a quadratic form is examined and any other term is
        taken to be convex only if it has a convex cvxpy expression.
    """

    kind: ClassVar[str] = "regularizer"
    on_magnitudes: ClassVar[bool] = False
    only_shrinks: ClassVar[bool] = False
    convex: ClassVar[bool | None] = None
    _formula: ClassVar[tuple[str, ...]] = ("value", "gradient", "quadratic_form")
    _forms = (
        "A regularizer needs quadratic_form(), or value() and gradient(), or cvxpy_expression(). "
        "As a ProximalRegularizer it needs value() and prox()."
    )
    _shortcuts: ClassVar[tuple[str, ...]] = ("convex", "only_shrinks")

    strength: NonNegative = field(default=1.0, kw_only=True)

    @placeholder
    def quadratic_form(self, data: Data) -> QuadraticForm:
        """The term as a quadratic form. It is called once per training set."""
        raise self.missing("quadratic_form")

    @placeholder
    def value(self, W: Array, data: Data) -> float:
        """The term's value."""
        form = self.form(data)
        return float(self.value_by_cvxpy(W, data).sum()) if form is None else form.value(W)

    @placeholder
    def gradient(self, W: Array, data: Data) -> Array:
        """The gradient of `value` with respect to its argument, shape (d, r)."""
        form = self.form(data)
        if form is None:
            raise self.missing("gradient")
        return form.gradient(W)

    @placeholder
    def cvxpy_expression(self, W: Any, data: Data) -> Any:
        """`value` as a convex cvxpy expression. A quadratic form needs none."""
        raise self.missing("cvxpy_expression")

    @placeholder
    def cvxpy_majorant(self, W: Any, anchor: Array, data: Data) -> Any:
        """For a non-convex term: a convex expression above `value` that touches it at ``anchor``.

        W and ``anchor`` are signed even if the term is on magnitudes. A quadratic form needs none.
        """
        raise self.missing("cvxpy_majorant")

    @property
    def is_form(self) -> bool:
        """Whether the term is its quadratic form. It is not if a subclass has redefined `value` or `gradient`."""
        return self.provides("quadratic_form") and not self.is_outdated("quadratic_form")

    @property
    def has_gradient(self) -> bool:
        return self.provides("gradient") or self.provides("quadratic_form")

    @property
    def has_prox(self) -> bool:
        return False

    @property
    def has_cvxpy_form(self) -> bool:
        return self.is_form or super().has_cvxpy_form

    def argument(self, W: Any, data: Data) -> Any:
        """What the term's methods receive for some weights, which may be a cvxpy expression."""
        return W

    def form(self, data: Data) -> QuadraticForm | None:
        """The checked and cached result of `quadratic_form`, or None if the term has none."""
        if not self.provides("quadratic_form"):
            return None
        from fsframework.terms.quadratic import QuadraticForm

        def build() -> QuadraticForm:
            form = self.quadratic_form(data)
            if not isinstance(form, QuadraticForm):
                raise PluginError(f"quadratic_form() of the {self.label} must return a QuadraticForm.")
            if fault := form.fault(data.n_features, data.n_targets, self.on_magnitudes):
                raise PluginError(f"The quadratic form of the {self.label} {fault}.")
            return form

        return data.cached(("form", self.identity(ignore="strength")), build)
