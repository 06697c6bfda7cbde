"""Solvers."""

from fsframework import Solver, hookimpl
from fsframework.extend import CvxpySolver, FastSolver
from fsframework_plugins.alm import AugmentedLagrangian


@hookimpl
def fsframework_terms() -> dict[str, type[Solver]]:
    return {"fast": FastSolver, "cvxpy": CvxpySolver, "alm": AugmentedLagrangian}
