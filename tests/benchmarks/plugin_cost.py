"""What a user's own regularizer costs against a built-in term with the same formula, on one thread."""

from dataclasses import dataclass

import harness
from threadpoolctl import threadpool_limits

from fsframework import QuadraticForm, Regularizer, class_graphs, laplacian
from fsframework.solvers.path import alpha_max
from fsframework.solving.posing import pose


@dataclass
class OwnQuadratic(Regularizer):
    def quadratic_form(self, data):
        return QuadraticForm(per_column=[laplacian(graph) for graph in class_graphs(data)], scale=1 / data.n_targets)


@dataclass
class OwnPlain(Regularizer):
    def value(self, W, data):
        return (W * self.gradient(W, data)).sum() / 2

    def gradient(self, W, data):
        laplacians = data.cached("own", lambda: [laplacian(graph) for graph in class_graphs(data)])
        gradient = W.copy()
        for column, matrix in enumerate(laplacians):
            gradient[:, column] = 2 / data.n_targets * (matrix @ W[:, column])
        return gradient


def timings(X, y, term):
    """The time of a whole fit, and of its solve once the graphs exist."""

    def prepared():
        objective, solver = pose(X, y, regularizers=[term], nonnegative=True)
        return objective.with_(alpha=0.1 * alpha_max(objective)[0]), solver

    def fit():
        objective, solver = prepared()
        solver.solve(objective)

    objective, solver = prepared()
    solver.solve(objective)
    return harness.best_time(fit, repeats=9), harness.best_time(lambda: solver.solve(objective), repeats=9)


def main():
    arguments = harness.parser(__doc__, harness.SOLVER_SETS).parse_args()
    harness.print_header(
        "data",
        "strength",
        "built-in fit, ms",
        "quadratic form",
        "value and gradient",
        "the same, solve alone",
    )
    for name in arguments.sets:
        X, y = harness.read(arguments.data, name)
        X = harness.z_scored(X)
        for strength in (1, 100):
            terms = (
                {"name": "class_laplacian", "strength": strength},
                OwnQuadratic(strength=strength),
                OwnPlain(strength=strength),
            )
            built_in, quadratic, plain = (timings(X, y, term) for term in terms)
            ratios = quadratic[0] / built_in[0], plain[0] / built_in[0], plain[1] / built_in[1]
            harness.print_row(name, strength, harness.milliseconds(built_in[0]), *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
