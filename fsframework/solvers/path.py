"""What depends on alpha: where each row enters, the alpha that empties the model, and a path of solutions."""

import numpy as np

from fsframework.base.aliases import Array
from fsframework.base.errors import InputError
from fsframework.problem.objective import Objective
from fsframework.problem.solution import Solution, resume
from fsframework.problem.solver import Solver
from fsframework.runtime.progress import progress
from fsframework.runtime.threads import serial_blas
from fsframework.solvers.fast.gram import Grams
from fsframework.solvers.fast.solver import FastSolver
from fsframework.terms.sparsity import Sparsity

_UNPENALISED_TOL = 1e-9
_SMALL = 1e-6
_JUST_ABOVE, _RAISE, _MOST_RAISES = 1.001, 1.2, 20


def entering_alphas(objective: Objective, solution: Solution) -> Array:
    """For each penalised zero row, the least alpha at which it stays zero. Other rows get NaN."""
    from fsframework.problem.stationarity import entering_levels

    point = resume(objective, solution)
    candidates = objective.free & (objective.row_weights > 0)
    candidates[point.support] = False
    gradient, slopes = point.regularized_gradients
    pull = -gradient[candidates] if objective.nonnegative else np.abs(gradient[candidates])
    if len(slopes):
        pull -= slopes[candidates]
    if objective.sparsity.provides("prox"):
        # A prox that is not convex lets a row in at a level that depends on the step, so it gets the residual's.
        steps = (point.gauge.steps * objective.scales)[candidates]
        with objective.sparsity.row_functions() as functions:
            levels = entering_levels(np.maximum(pull, 0.0), steps, functions.prox, functions.parameters)
    else:
        levels = np.array([_level_from_values(objective.sparsity, row) for row in np.maximum(pull, 0.0)])
    # A row that no level lets in is as far away as its strongest pull is from being positive.
    levels = np.where(levels > 0, levels, pull.max(axis=1, initial=-np.inf))
    alphas = np.full(len(candidates), np.nan)
    alphas[candidates] = levels / objective.row_weights[candidates]
    return alphas


def _level_from_values(sparsity: Sparsity, pull: Array) -> float:
    """The most that a small step gains for each unit of penalty, along the directions that the usual norms favour."""
    if not pull.any():
        return 0.0
    steps = [_SMALL * direction for direction in (pull / pull.max(), pull > 0, pull == pull.max())]
    return max(float(pull @ step / sparsity.value(step, 1.0)) for step in steps)


@serial_blas()
def alpha_max(objective: Objective, solver: Solver | None = None) -> tuple[float, Solution]:
    """The least alpha at which every penalised row is zero, and the solution there.

    For a solver that needs no gradients, the terms' slopes are only a guess, which is raised until the model is empty.
    """
    unpenalised = objective.with_(alpha=0.0, pinned=(objective.row_weights > 0) | ~objective.free)
    if solver is None or solver.needs_gradients or all(term.is_built_in for term in objective.terms):
        solver = FastSolver(tol=_UNPENALISED_TOL, avoid=solver.avoid if isinstance(solver, FastSolver) else ())
    solution = solver.minimize(unpenalised, None)
    largest = float(np.fmax.reduce(entering_alphas(objective, solution), initial=0.0))
    if np.isinf(largest):
        raise InputError(
            f"The {objective.sparsity.label} sets no row to zero, so alpha has no maximum. Give alpha itself."
        )
    for _ in range(0 if solver.needs_gradients or not largest else _MOST_RAISES):
        trial = solver.minimize(objective.with_(alpha=_JUST_ABOVE * largest), solution)
        if not objective.row_weights[trial.support].any():
            break
        largest *= _RAISE
    return largest, solution


def why_empty(objective: Objective, solution: Solution) -> str:
    """Why the solution has no penalised row, as a sentence. Empty if it has one."""
    penalised = (objective.levels > 0) & objective.free
    if not penalised.any() or penalised[solution.support].any():
        return ""
    too_large = f"The model is empty: alpha = {objective.alpha:.6g} is too large."
    if (largest := np.nanmax(entering_alphas(objective, solution))) <= 0:
        return "The model is empty at every alpha: the regularizers, or W >= 0, hold each weight at zero."
    return f"{too_large} Features enter below {largest:.6g}."


@serial_blas()
def follow_path(
    objective: Objective, solver: Solver, alphas: list[float], start: Solution | None = None
) -> list[Solution]:
    """Solve from the largest alpha down, each from the solution before. The results are in the order given."""
    solutions: dict[int, Solution] = {}
    with progress("Solving the path", len(alphas)) as advance:
        for index in sorted(range(len(alphas)), key=lambda index: -alphas[index]):
            objective.data.workspace.record(Grams).solves_ahead = len(alphas) - len(solutions) - 1
            start = solutions[index] = solver.solve(objective.with_(alpha=alphas[index]), start)
            advance()
    return [solutions[index] for index in range(len(alphas))]
