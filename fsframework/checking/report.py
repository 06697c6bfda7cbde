"""What a cross-check found."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fsframework.base.aliases import Array
from fsframework.problem.solution import Solution


class Finding(NamedTuple):
    """One sentence. ``passed`` is None for a note that neither passes nor fails."""

    passed: bool | None
    text: str


@dataclass(eq=False)
class CheckReport:
    """The outcome of `cross_check`. Print it to read every finding.

    Attributes
    ----------
    solution : Solution
        The solution that was checked.
    convex : bool
        Whether every term is known to be convex. A claim that could only be probed does not count.
    objective, residual : float
        Those of the solution, recomputed outside the solver.
    reference_objective : float or None
        The objective that cvxpy reached from zero, if it could run.
    lowest_objective : float or None
        The lowest objective that a search reached, if that is clearly below the solution's.
    features : ndarray or None
        The rows of W that cvxpy was given, if it ran.
    terms_without_cvxpy : list of str
    findings : list of (passed, text)
    """

    solution: Solution = field(repr=False)
    convex: bool
    objective: float
    residual: float
    reference_objective: float | None = None
    features: Array | None = field(default=None, repr=False)
    terms_without_cvxpy: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list, repr=False)
    lowest_objective: float | None = None

    @property
    def ok(self) -> bool:
        """Whether everything that could be checked agrees."""
        return all(finding.passed is not False for finding in self.findings)

    @property
    def proved(self) -> str:
        """``"optimal"``, ``"stationary"`` or ``"nothing"``."""
        return "nothing" if not self.ok else "optimal" if self.convex else "stationary"

    @property
    def found_lower_point(self) -> bool:
        """Whether a search reached an objective that is lower by more than one part in a million."""
        return self.lowest_objective is not None

    def add(self, passed: bool | None, text: str) -> None:
        self.findings.append(Finding(None if passed is None else bool(passed), text))

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = {
            "optimal": "OK: the solution is optimal. The objective is convex.",
            "stationary": (
                "OK: the solution is stationary. The objective is not known to be convex, so a lower point may exist."
            ),
            "nothing": "DISAGREEMENT: nothing is proved.",
        }[self.proved]
        if self.ok and self.found_lower_point:
            verdict = (
                "OK: the solution is stationary, but NOT optimal. The objective is not convex, and has a lower point."
            )
        marks = {True: "pass", False: "FAIL", None: "note"}
        return "\n".join([verdict, *(f"  {marks[passed]}  {text}" for passed, text in self.findings)])
