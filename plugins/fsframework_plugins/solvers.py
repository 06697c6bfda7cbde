"""Solvers."""

from fsframework import CvxpySolver, FastSolver, Solver, hookimpl
from fsframework_plugins.alm import AugmentedLagrangian


@hookimpl
def fsframework_terms() -> dict[str, type[Solver]]:
    return {"fast": FastSolver, "cvxpy": CvxpySolver, "alm": AugmentedLagrangian}
