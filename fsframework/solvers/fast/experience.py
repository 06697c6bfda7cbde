"""What one solve learns about its objective as it goes."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from fsframework.base.aliases import Array
from fsframework.solvers.fast.choice import TRIALS, Method

_FIRST_DAMPING, _LEAST_DAMPING, _DAMPING_AFTER_A_FAILURE = 1e-6, 1e-12, 1e-4
_DAMPING_FALL, _DAMPING_RISE = 5, 10
_STAGNATION = 0.5, 1.1  # the range of the residual, as a share of the last one, in which it stagnates
_CAUTION_FALL, _CAUTION_RISE, _MOST_CAUTION = 10, 2, 1e-4
_PROGRESS = 0.7  # the share of the last residual below which a fallback has proved itself


@dataclass
class Experience:
    """The outer loop reports each iteration here.

    Attributes
    ----------
    loss_damping : float
        Extra curvature along each row for a loss that is not quadratic, as a fraction of that at zero.
    general_damping : float
        The estimated curvature of the regularizers that enter by their tangent.
    caution : float
        A factor on the inner tolerance.
    failed : set
        The methods that have stalled, or have run out of their budget.
    working_set : ndarray
        The last one.
    factors : dict
        What the method of multipliers has learnt about the metric of each feature, sample and row of an operator.
    setbacks : int
        The iterations that have not improved on the least residual. With kinks they need not lower the objective
        either, so after a few the working set only grows.
    failures : int
        The iterations in which the method of multipliers has not reached its tolerance.
    trusts_full_steps : bool
        False once Newton steps without a line search have led nowhere.
    """

    loss_damping: float = _FIRST_DAMPING
    general_damping: float = 0.0
    caution: float = 1.0
    failed: set[Method] = field(default_factory=set)
    working_set: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    factors: dict[Hashable, Array] = field(default_factory=dict)
    least_residual: float = np.inf
    setbacks: int = 0
    failures: int = 0
    trusts_full_steps: bool = True

    def after_a_line_search(self, model_held: bool) -> None:
        if model_held:
            self.loss_damping = max(self.loss_damping / _DAMPING_FALL, _LEAST_DAMPING)
        else:
            self.loss_damping = max(_DAMPING_RISE * self.loss_damping, _DAMPING_AFTER_A_FAILURE)

    def after_an_admm_step(self, residual: float, is_reached: bool, was_misled: bool) -> None:
        """``was_misled`` says that the residual on the working set is well above the method's own estimate."""
        self.setbacks += residual > _PROGRESS * self.least_residual
        self.failures += not is_reached
        self.least_residual = min(residual, self.least_residual)
        if is_reached and was_misled:
            self.caution = max(self.caution / _CAUTION_FALL, _MOST_CAUTION)

    def after_an_iteration(self, share_left: float, should_converge: bool) -> None:
        """``share_left`` is the residual over the last one, which with a right model and working set is tiny."""
        # With many correlated rows, a sweep sees far smaller violations than it leaves behind.
        if should_converge and _STAGNATION[0] < share_left < _STAGNATION[1]:
            self.caution = max(self.caution / _CAUTION_FALL, _MOST_CAUTION)
        else:
            self.caution = min(_CAUTION_RISE * self.caution, 1.0)
        if share_left >= _PROGRESS:  # if the fallback stalls too, the methods take turns
            self.failed &= set(TRIALS)
