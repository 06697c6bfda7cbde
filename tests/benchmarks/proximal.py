"""Terms with a prox against cvxpy with Clarabel, adelie and sortedl1: one thread, equal accuracy."""

import multiprocessing
import resource
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import proximal_peers
import proximal_problems
import scipy.sparse
from threadpoolctl import threadpool_limits

import fsframework

sys.path.insert(0, str(Path(__file__).parents[1]))
import plain_cvxpy

MOST_MEMORY = 12 << 30  # bytes that cvxpy may take


@dataclass
class OwnFused(fsframework.ProximalRegularizer):
    """The fused lasso as a user would write it, with none of the optional facts."""

    convex = True

    def operator(self, data):
        d = data.n_features
        return scipy.sparse.eye_array(d - 1, d, k=1) - scipy.sparse.eye_array(d - 1, d)

    def value(self, Z, data):
        return np.abs(Z).sum()

    def prox(self, Z, step, data):
        return np.sign(Z) * np.maximum(np.abs(Z) - step, 0)


@dataclass
class OwnNuclear(fsframework.ProximalRegularizer):
    convex = True

    def value(self, Z, data):
        return np.linalg.svd(Z, compute_uv=False).sum()

    def prox(self, Z, step, data):
        left, values, right = np.linalg.svd(Z, full_matrices=False)
        return left * np.maximum(values - step, 0) @ right


OWN_TERMS = {"fused": OwnFused, "nuclear": OwnNuclear}


def time_fast(X, Y, model, best):
    def fit(tol):
        return fsframework.solve(X, Y, tol=tol, **model)

    return harness.time_to_accuracy(fit, lambda solution: solution.objective, best)


def time_cvxpy(X, Y, model, best, patience):
    """The time to build and solve the problem, and whether it was solved. If not, the time is a lower bound."""

    def fit(tol):
        options = {name: value for name, value in model.items() if name != "loss"}
        problem = plain_cvxpy.problem(X, Y, loss_name=model.get("loss", "squared"), **options)[0]
        return problem.solve(solver="CLARABEL", tol_gap_rel=tol, tol_gap_abs=tol, tol_feas=tol, max_threads=1)

    def report(pipe):
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        for tol in harness.ACCURACY * np.logspace(1, -3, 5):
            started = time.perf_counter()
            gap = fit(tol) / best - 1
            pipe.send((time.perf_counter() - started, gap))
            if abs(gap) <= harness.ACCURACY:
                return

    ours, theirs = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("fork").Process(target=report, args=(theirs,))
    worker.start()
    theirs.close()
    seconds, gap, started = 0.0, np.inf, time.perf_counter()
    try:
        while abs(gap) > harness.ACCURACY and ours.poll(patience):
            (seconds, gap), started = ours.recv(), time.perf_counter()
    except EOFError:  # out of memory, or never accurate
        pass
    worker.kill()
    is_solved = abs(gap) <= harness.ACCURACY
    return (seconds if is_solved else max(seconds, time.perf_counter() - started)), is_solved


def problems(arguments, models):
    for name in arguments.sets:
        X, Y = proximal_problems.read(arguments.data, name)
        if arguments.against == "sortedl1":  # it takes one target
            Y = Y[:, :1]
        for model_name in (each for each in models if each in arguments.models):
            if model := proximal_problems.model(model_name, X, Y, arguments.ratio):
                yield name, model_name, X, Y, model, fsframework.solve(X, Y, tol=1e-9, **model).objective


def compare(arguments, rival, models, time_rival):
    harness.print_header("data", "model", "fsframework, ms", f"{rival}, ms", "ratio")
    ratios, is_exact = [], []
    for name, model_name, X, Y, model, best in problems(arguments, models):
        theirs = time_rival(model_name, X, Y, model, best)
        ours, is_reached = time_fast(X, Y, model, best)
        assert is_reached
        ratios.append(theirs[0] / ours)
        is_exact.append(theirs[1])
        ratio = f"{'' if theirs[1] else '> '}{ratios[-1]:,.1f}"
        harness.print_row(name, model_name, harness.milliseconds(ours), harness.milliseconds(*theirs), ratio)
    for which, some in (("All", ratios), (f"Those that {rival} solved", np.compress(is_exact, ratios))):
        figures = f"{harness.geometric_mean(some):.2f}, from {min(some):.2f} to {max(some):,.2f}"
        print(f"\n{which}: {len(some)} problems, with a geometric mean of {figures}.")


def main():
    parser = harness.parser(__doc__, proximal_problems.SETS)
    parser.add_argument("--against", choices=["cvxpy", "own", "adelie", "sortedl1"], default="cvxpy")
    parser.add_argument("--models", nargs="*", default=proximal_problems.MODELS)
    parser.add_argument("--ratio", type=float, default=0.1, help="of the strength that empties the model")
    parser.add_argument("--patience", type=float, default=30, help="seconds after which a rival is stopped")
    parser.add_argument("--python", help="an interpreter that has adelie and sortedl1 installed")
    arguments = parser.parse_args()

    def of_cvxpy(model_name, X, Y, model, best):
        return time_cvxpy(X, Y, model, best, arguments.patience)

    def of_own_term(model_name, X, Y, model, best):
        own = OWN_TERMS[model_name](strength=model["regularizers"][0]["strength"])
        return time_fast(X, Y, model | {"regularizers": [own]}, best)

    def of_peer(model_name, X, Y, model, best):
        strength = model["alpha"] or model["regularizers"][0]["strength"]
        problem = {"X": X, "Y": Y, "strength": strength, "best": best, "patience": arguments.patience}
        return proximal_peers.run(arguments.python, arguments.against, size=proximal_problems.GROUP_SIZE, **problem)

    rivals = {
        "cvxpy": (proximal_problems.MODELS, of_cvxpy),
        "own": (OWN_TERMS, of_own_term),
        "adelie": (["groups"], of_peer),
        "sortedl1": (["slope"], of_peer),
    }
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        compare(arguments, arguments.against, *rivals[arguments.against])


if __name__ == "__main__":
    main()
