"""Plain l2,1 against scikit-learn, skglm and adelie: one thread, equal accuracy."""

import warnings

import harness
import numpy as np
import scipy.sparse
import skglm
import sklearn.linear_model
from l21_problem import Problem
from threadpoolctl import threadpool_limits

import fsframework


def ours(problem, tol):
    model = {"loss": "logistic", "fit_intercept": True, "task": "classes"} if problem.multinomial else {}
    path = fsframework.solve_path(problem.X, problem.Y, problem.alphas, tol=tol, **model)
    return [(solution.weights, solution.intercept) for solution in path]


def scikit_learn(problem, tol):
    alphas = problem.alphas / (2 * len(problem.Y))
    if len(alphas) == 1:
        model = sklearn.linear_model.MultiTaskLasso(
            alphas[0], fit_intercept=False, tol=tol, max_iter=10**6, copy_X=False
        )
        return [(model.fit(problem.X, problem.Y).coef_.T, 0.0)]
    weights = sklearn.linear_model.lasso_path(problem.X, problem.Y, alphas=alphas, tol=tol, max_iter=10**6)[1]
    return [(W, 0.0) for W in weights.T]


def with_skglm(problem, tol):
    alphas = problem.alphas / (2 * len(problem.Y))
    model = skglm.MultiTaskLasso(alphas[0], fit_intercept=False, tol=tol, max_iter=1000)
    if len(alphas) == 1:
        return [(model.fit(problem.X, problem.Y).coef_.T, 0.0)]
    return [(W, 0.0) for W in model.path(problem.X, problem.Y, alphas)[1].T]


def synthetic(name):
    """Seeded problems of shapes that the real data sets lack."""
    n, d, r, density, correlation = SYNTHETIC[name]
    random = np.random.default_rng(0)
    if density < 1:
        X = scipy.sparse.random(n, d, density, format="csc", random_state=random, data_rvs=random.standard_normal)
    else:
        X = harness.z_scored(
            np.sqrt(1 - correlation) * random.standard_normal((n, d))
            + np.sqrt(correlation) * random.standard_normal((n, 1))
        )
    signal = X[:, : d // 20] @ random.standard_normal((d // 20, r))
    return X, (signal + 0.5 * signal.std() * random.standard_normal((n, r))).argmax(axis=1)


SYNTHETIC = {  # samples, features, classes, density, correlation
    "tall": (20_000, 300, 5, 1, 0.2),
    "wide": (200, 20_000, 3, 1, 0.0),
    "correlated": (300, 2000, 5, 1, 0.9),
    "classes": (1000, 500, 40, 1, 0.3),
    "genome": (400, 50_000, 2, 1, 0.1),
    "sparse-tall": (50_000, 2000, 3, 0.005, 0.0),
    "sparse-random": (5000, 20_000, 5, 0.004, 0.0),
}


def miniature(problem):
    """A quick problem with the same types and layouts."""
    X = problem.X[:, :100] if scipy.sparse.issparse(problem.X) else np.asfortranarray(problem.X[:, :30])
    return Problem(X, problem.Y, problem.alphas[:2] if len(problem.alphas) > 1 else problem.alphas / 5)


def problems(arguments):
    for name in arguments.sets:
        X, y = synthetic(name) if name in SYNTHETIC else harness.read(arguments.data, name.removeprefix("sparse-"))
        if name.startswith("sparse-"):  # scaled but not centred, which the peers could not do implicitly
            X = scipy.sparse.csc_matrix(X, dtype=float)
            X.data /= np.repeat(np.sqrt(X.power(2).mean(axis=0).A1), np.diff(X.indptr))
        else:
            X = np.asfortranarray(harness.z_scored(X.astype(float)))
        Y = harness.one_hot(y) if y.ndim == 1 else y.astype(float)
        centered = np.asfortranarray(Y - Y.mean(axis=0))
        largest = np.linalg.norm(X.T @ centered, axis=1).max() * (1 if arguments.multinomial else 2)
        grids = (
            {"path": np.geomspace(1, 0.02, 30)} if arguments.path else {ratio: [ratio] for ratio in arguments.ratios}
        )
        for label, ratios in grids.items():
            yield (
                name,
                label,
                Problem(
                    X,
                    Y if arguments.multinomial else centered,
                    largest * np.array(ratios),
                    arguments.multinomial,
                ),
            )


def main():
    parser = harness.parser(__doc__, harness.SOLVER_SETS)
    parser.add_argument("--adelie", metavar="PYTHON", help="an interpreter that has adelie installed")
    parser.add_argument("--ratios", nargs="+", type=float, default=[0.1, 0.02], help="alpha over its maximum")
    parser.add_argument("--path", action="store_true", help="30 alphas from the maximum down to 0.02 of it")
    parser.add_argument("--multinomial", action="store_true", help="the logistic loss, against adelie alone")
    parser.add_argument(
        "--patience", type=float, default=15, help="stop tightening a peer that is this many times slower"
    )
    arguments = parser.parse_args()
    peers = {} if arguments.multinomial else {"scikit-learn": scikit_learn, "skglm": with_skglm}
    warnings.simplefilter("ignore")
    harness.print_header("data", "alpha", "fsframework, ms", *peers, *["adelie"] * bool(arguments.adelie), "ratio")
    ratios = []
    for name, label, problem in problems(arguments):
        best = problem.objectives(ours(problem, 1e-7))

        def timed(fit, patience, problem=problem, best=best):
            if fit is with_skglm:
                fit(miniature(problem), 1e-6)  # compile
            return harness.time_to_accuracy(lambda tol: fit(problem, tol), problem.objectives, best, patience)

        own = timed(ours, np.inf)
        patience = max(arguments.patience * own[0], 0.5)
        times = [timed(peer, patience) for peer in peers.values()]
        if arguments.adelie:
            times.append(problem.time_adelie(arguments.adelie, best, patience))
        fastest, exact = min(times)
        ratios.append(fastest / own[0])
        cells = [harness.milliseconds(*time) for time in [own, *times]]
        harness.print_row(name, label, *cells, f"{'' if exact else '> '}{ratios[-1]:.1f}")
    print(f"\nGeometric mean {harness.geometric_mean(ratios):.1f}, worst {min(ratios):.1f}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
