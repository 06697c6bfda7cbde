"""What a probe has found."""

from typing import NamedTuple

from fsframework.terms.base import Term
from fsframework.terms.regularizer import Regularizer

KINK = "value() is not smooth"
NOT_SEPARABLE = "a sample's value depends on the predictions of others"
_KINK_ADVICE = "A gradient cannot describe a kink: give prox() or cvxpy_expression() in its place."
_SIGN_ADVICE = (
    "A prox needs the base class ProximalRegularizer. "
    "If the kink comes only from the signs of the weights, set on_magnitudes = True."
)


class Fault(NamedTuple):
    """``kind`` is the same for every instance of a fault, and ``evidence`` gives the figures."""

    kind: str
    evidence: str

    def sentence(self, term: Term) -> str:
        parts = [f"In the {term.label}, {self.kind}: {self.evidence}."]
        if self.kind == KINK:
            parts.append(_KINK_ADVICE)
            if isinstance(term, Regularizer) and not term.on_magnitudes:
                parts.append(_SIGN_ADVICE)
        return " ".join(parts)
