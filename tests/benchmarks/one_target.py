"""Models of one target against scikit-learn, celer, skglm and adelie: one thread, equal accuracy."""

import warnings
from dataclasses import replace
from functools import partial

import harness
import numpy as np
import scipy.sparse
from one_target_problem import GROUP_SIZE, PEERS, SQUARED_MODELS, Problem
from threadpoolctl import threadpool_limits

import fsframework

MODELS = [*SQUARED_MODELS, "logistic", "poisson", "cox"]
GRIDS = {"path": np.geomspace(1, 0.05, 50), "single": np.array([0.1])}
SYNTHETIC = {  # samples, features, correlation of neighbouring columns
    "expression": (102, 6000, 0.6),
    "genotypes": (2000, 6000, 0.7),
    "tall": (50_000, 200, 0.5),
    "square": (800, 1000, 0.9),
    "very-wide": (300, 40_000, 0.3),
    "sparse-random": (10_000, 30_000, 0.0),
}
N_EFFECTS, EXPLAINED, DENSITY = 30, 0.6, 0.003


def matrix(folder, name, random):
    """Dense columns are z-scored. Sparse ones are only scaled."""
    if name not in SYNTHETIC:
        X = harness.read(folder, name.removeprefix("sparse-"))[0].astype(float)
    elif name.startswith("sparse-"):
        X = scipy.sparse.random(*SYNTHETIC[name][:2], DENSITY, random_state=random)
    else:
        n, d, correlation = SYNTHETIC[name]
        X = random.standard_normal((d, n))
        for j in range(1, d):
            X[j] = correlation * X[j - 1] + np.sqrt(1 - correlation**2) * X[j]
        X = X.T
        if name == "genotypes":
            cuts = random.uniform(-0.5, 1.3, d)
            X = 1.0 * (cuts < X) + (cuts + 1.2 < X)
    width = X.shape[1] // GROUP_SIZE * GROUP_SIZE
    if not name.startswith("sparse-"):
        return np.asfortranarray(harness.z_scored(X[:, :width]))
    X = scipy.sparse.csc_matrix(X, dtype=float)[:, :width]
    X.data /= np.repeat(np.sqrt(X.power(2).mean(axis=0).A1), np.diff(X.indptr))
    return X


def planted(model, X, random):
    """The target, and the times of "cox", from a few effects and noise."""
    n, d = X.shape
    signal = X[:, random.choice(d, N_EFFECTS, replace=False)] @ random.standard_normal(N_EFFECTS)
    signal = harness.z_scored(signal).clip(-3, 3)
    noisy = np.sqrt(EXPLAINED) * signal + np.sqrt(1 - EXPLAINED) * random.standard_normal(n)
    counts, events = random.poisson(np.exp(0.5 + 0.6 * signal)), random.random(n) < 0.7
    y = {"logistic": noisy > 0.3, "poisson": counts, "cox": events}.get(model, noisy)
    return y.astype(float), random.exponential(np.exp(-signal))


def ours(problem, tol, alphas=None, ridge=None):
    """Two classes are given as users give them, and so have a column of W each."""
    model, (X, y) = problem.model, (problem.X, problem.y)
    options = {"loss": "squared" if model in SQUARED_MODELS else model, "fit_intercept": True, "tol": tol}
    if model == "elastic-net":
        options["regularizers"] = [{"name": "ridge", "strength": ridge or problem.ridges[0]}]
    if model == "group-lasso":
        options["feature_groups"] = np.arange(X.shape[1]) // GROUP_SIZE
    options["task"] = {"logistic": "classes", "cox": "survival"}.get(model, "regression")
    alphas = problem.alphas if alphas is None else alphas
    alphas = alphas * np.sqrt(2) if model == "logistic" else alphas
    return fsframework.solve_path(X, np.c_[problem.time, y] if model == "cox" else y, alphas, **options)


def pairs(path):
    """The weights and intercepts. With two classes, they are the second's lead."""
    lead = np.array([-1.0, 1.0])[-len(path[0].intercept) :]
    return [(solution.weights @ lead, solution.intercept @ lead) for solution in path]


def largest_alpha(model, X, y, time):
    residuals = y - y.mean()
    if model == "cox":
        order = np.argsort(time)
        residuals[order] = y[order] - np.cumsum(y[order] / np.arange(len(y), 0, -1))
    size = GROUP_SIZE if model == "group-lasso" else 1
    pulls = np.linalg.norm((X.T @ residuals).reshape(-1, size), axis=1) / np.sqrt(size)
    return pulls.max() * (2 if model in SQUARED_MODELS else 1)


def problems(arguments):
    """Along a path, the peers' ridge falls with alpha, and ours stays at the middle one of theirs."""
    for name in arguments.sets:
        X = matrix(arguments.data, name, np.random.default_rng(arguments.seed))
        for model in arguments.models:
            y, time = planted(model, X, np.random.default_rng(arguments.seed + 1))
            for grid in arguments.grids:
                alphas = largest_alpha(model, X, y, time) * GRIDS[grid]
                theirs = Problem(model, X, y, time, alphas, alphas / 2 * (model == "elastic-net"))
                middle = np.full(len(alphas), theirs.ridges[len(alphas) // 2])
                yield (name, model, grid), replace(theirs, ridges=middle), theirs


def minima(problem):
    if np.ptp(problem.ridges) == 0:
        return problem.objectives(pairs(ours(problem, 1e-7)))
    each = zip(problem.alphas, problem.ridges, strict=True)
    return problem.objectives(pairs([ours(problem, 1e-7, [alpha], ridge)[0] for alpha, ridge in each]))


def own_time(problem):
    best = minima(problem)
    ours(problem, 1e-2)  # compile
    return harness.time_to_accuracy(lambda tol: ours(problem, tol), lambda path: problem.objectives(pairs(path)), best)


def peer_times(problem, adelie, patience):
    """By name. A peer is given up once it has taken half as long again as a peer that is accurate."""
    best = minima(problem)
    times = {"adelie": problem.time_adelie(adelie, best, patience)} if adelie else {}
    for name, (fit, models) in PEERS.items():
        if problem.model in models:
            patience = min([patience, *(1.5 * time for time, is_accurate in times.values() if is_accurate)])
            last = {"alphas": problem.alphas[-1:] / 9, "ridges": problem.ridges[-1:] / 9}
            fit(replace(problem, X=problem.X[:, : 2 * GROUP_SIZE], **last), 1e-3)  # compile
            times[name] = harness.time_to_accuracy(partial(fit, problem), problem.objectives, best, patience)
    return times


def command_line():
    parser = harness.parser(__doc__, ["expression", "srbct", "sparse-basehock", "genotypes", "tall"])
    parser.add_argument("--adelie", metavar="PYTHON", help="an interpreter that has adelie installed")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--grids", nargs="+", choices=GRIDS, default=list(GRIDS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=10, help="stop tightening a peer this many times slower")
    return parser.parse_args()


def main():
    arguments, names, ratios = command_line(), ["adelie", *PEERS], []
    harness.print_header("data", "model", "alphas", "fsframework, ms", *names, "ratio")
    for labels, problem, theirs in problems(arguments):
        own = own_time(problem)
        times = peer_times(theirs, arguments.adelie, max(arguments.patience * own[0], 0.2))
        fastest, exact = min(times.values())
        ratios.append(fastest / own[0])
        cells = [harness.milliseconds(*times[name]) if name in times else "" for name in names]
        harness.print_row(*labels, harness.milliseconds(*own), *cells, f"{'' if exact else '> '}{ratios[-1]:.1f}")
    print(f"\nGeometric mean {harness.geometric_mean(ratios):.1f}, worst {min(ratios):.1f}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
