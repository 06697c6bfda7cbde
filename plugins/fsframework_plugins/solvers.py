"""Solvers."""

from fsframework import FastSolver, Solver, hookimpl


@hookimpl
def fsframework_terms() -> dict[str, type[Solver]]:
    return {"fast": FastSolver}
