"""What one solve learns about its objective as it goes."""

from dataclasses import dataclass, field

from fsframework.solvers.fast.choice import Method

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
    """

    loss_damping: float = _FIRST_DAMPING
    general_damping: float = 0.0
    caution: float = 1.0
    failed: set[Method] = field(default_factory=set)

    def after_a_line_search(self, model_held: bool) -> None:
        if model_held:
            self.loss_damping = max(self.loss_damping / _DAMPING_FALL, _LEAST_DAMPING)
        else:
            self.loss_damping = max(_DAMPING_RISE * self.loss_damping, _DAMPING_AFTER_A_FAILURE)

    def after_an_iteration(self, share_left: float, should_converge: bool) -> None:
        """``share_left`` is the residual over the last one, which with a right model and working set is tiny."""
        # With many correlated rows, a sweep sees far smaller violations than it leaves behind.
        if should_converge and _STAGNATION[0] < share_left < _STAGNATION[1]:
            self.caution = max(self.caution / _CAUTION_FALL, _MOST_CAUTION)
        else:
            self.caution = min(_CAUTION_RISE * self.caution, 1.0)
        if share_left >= _PROGRESS:  # if the fallback stalls too, the methods take turns
            self.failed &= {"sweeps-sparse"}
