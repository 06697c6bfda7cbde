"""What both graph terms add to the solve of each base model, graphs aside, on one thread."""

import harness
from threadpoolctl import threadpool_limits

from fsframework.data.workspace import Workspace
from fsframework.solvers.path import alpha_max
from fsframework.solving.posing import pose

BOTH = ["class_laplacian", "global_redundancy"]


def solve_time(X, y, **model):
    objective, solver = pose(X, y, fit_intercept=True, **model)
    if not objective.sparsity.vanishes:
        objective = objective.with_(alpha=0.1 * alpha_max(objective)[0])
    assert len(objective.forms) == len(objective.regularizers)  # builds the graphs

    def solve():
        objective.data.workspace = Workspace()  # every solve builds its own Gram matrix
        solver.solve(objective.with_())

    return harness.best_time(solve, budget=0.5)


def main():
    arguments = harness.parser(__doc__, harness.SOLVER_SETS).parse_args()
    data = [(harness.z_scored(X), y) for X, y in (harness.read(arguments.data, name) for name in arguments.sets)]
    harness.print_header("loss", "sparsity", *arguments.sets, "geometric mean")
    for loss in ("squared", "logistic", "squared_hinge", "huber"):
        for sparsity in ("l21", "l1", "mcp", "none"):
            base = [{"name": "ridge", "per_sample": True}] * (sparsity == "none")
            ratios = [
                solve_time(X, y, loss=loss, sparsity=sparsity, regularizers=base + BOTH)
                / solve_time(X, y, loss=loss, sparsity=sparsity, regularizers=base)
                for X, y in data
            ]
            harness.print_row(
                loss,
                sparsity + " + ridge" * bool(base),
                *(f"{ratio:.1f}" for ratio in [*ratios, harness.geometric_mean(ratios)]),
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
