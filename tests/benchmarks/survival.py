"""The default recipe's concordance against Coxnet's, and the time of a Cox path against Coxnet and adelie."""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import harness
import numpy as np

SETS = ["gbsg2", "whas500", "gse7390", "veterans"]
SHAPES = [(100, 2_000), (200, 5_000), (500, 20_000)]
N_ALPHAS, LAST_RATIO = 30, 0.1


def coxnet_selector():
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    class Coxnet(SelectorMixin, BaseEstimator):
        """The first k features on the path of its default elastic net. A category enters with its first level."""

        def __init__(self, k=5):
            self.k = k

        def fit(self, X, y):
            path = (
                CoxnetSurvivalAnalysis(n_alphas=200, alpha_min_ratio=0.01).fit(harness.z_scored(X.to_numpy()), y).coef_
            )
            features = [name.partition("=")[0] for name in X.columns]
            entering = np.lexsort([-np.abs(path).sum(axis=1), -np.maximum.accumulate(path != 0, axis=1).sum(axis=1)])
            self.mask_ = np.isin(features, list(dict.fromkeys(features[j] for j in entering))[: self.k])
            return self

        def _get_support_mask(self):
            return self.mask_

    return Coxnet()


def quality(arguments):
    import fsframework

    harness.print_header("data", "k", "auto", "Coxnet", "difference")
    for name in arguments.sets:
        dataset = fsframework.load(arguments.data / "survival" / f"{name}.csv", "time", event="event")
        counts = [k for k in (2, 3, 5, 10, 20) if k < dataset.table.shape[1]]
        selectors = {"Coxnet": coxnet_selector(), "auto": "auto"}
        results = fsframework.evaluate(dataset, selectors=selectors, k=counts, n_repeats=10).groupby("selector")
        ours, theirs = (results.get_group(each) for each in ("auto", "Coxnet"))
        difference = f"{ours.difference.mean():+.3f} ± {ours.difference_error.mean():.3f}"
        harness.print_row(
            name, ", ".join(map(str, counts)), f"{ours.score.mean():.3f}", f"{theirs.score.mean():.3f}", difference
        )


def wide_problem(n, d):
    """Correlated columns, 20 of which set the hazard. No times are tied, so Breslow's rule is Efron's."""
    random = np.random.default_rng(0)
    X = harness.z_scored(
        random.standard_normal((n, d)) + 0.3 * random.standard_normal((n, 10)) @ random.standard_normal((10, d))
    )
    time, end = random.exponential(np.exp(-0.3 * X[:, :20].sum(axis=1))), random.exponential(2, n)
    return np.asfortranarray(X), np.minimum(time, end), time <= end


def objectives(X, time, event, alphas, path):
    """For a d x n_alphas array of weights."""
    if path.shape[1] < len(alphas):
        return np.full(len(alphas), np.inf)
    latest_first = np.argsort(-time)
    predictions = (X @ path)[latest_first]
    losses = event[latest_first] @ (np.logaddexp.accumulate(predictions) - predictions)
    return losses + alphas * np.abs(path).sum(axis=0)


def fitters(X, time, event, alphas):
    y = np.rec.fromarrays([event, time], names="event,time")

    def ours(tol):
        import fsframework

        return np.hstack([step.weights for step in fsframework.solve_path(X, y, alphas, tol=tol)])

    def coxnet(tol):
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        return (
            CoxnetSurvivalAnalysis(l1_ratio=1.0, alphas=alphas / len(X), tol=tol * 1e-4, max_iter=10**7).fit(X, y).coef_
        )

    def of_adelie(tol):
        import adelie

        family = adelie.glm.cox(np.zeros(len(X)), time, event.astype(float))
        options = {"tol": tol * 1e-4, "irls_tol": tol * 1e-4, "early_exit": False, "progress_bar": False}
        return adelie.grpnet(X, family, intercept=False, lmda_path=alphas / len(X), **options).betas.toarray().T

    return {"fsframework": ours, "Coxnet": coxnet, "adelie": of_adelie}


def timed(name, problem, best):
    fit = fitters(*problem)[name]
    fit(0.1)
    return harness.time_to_accuracy(fit, lambda path: objectives(*problem, path), best, patience=20)


def speed(arguments):
    import fsframework

    harness.print_header("data", "fsframework, ms", "Coxnet", "adelie", "ratio")
    for shape in SHAPES:
        X, time, event = wide_problem(*shape)
        largest = fsframework.solve_path(X, np.c_[time, event], task="survival", tol=0.1)[0].alpha
        problem = X, time, event, largest * np.geomspace(1, LAST_RATIO, N_ALPHAS)
        best = objectives(*problem, fitters(*problem)["fsframework"](1e-9))
        times = [timed(name, problem, best) for name in ("fsframework", "Coxnet")]
        with tempfile.TemporaryDirectory() as folder:
            np.savez(saved := Path(folder, "problem.npz"), *problem, best)
            times.append(json.loads(subprocess.check_output([arguments.adelie, __file__, saved]).splitlines()[-1]))
        ratio = min(seconds for seconds, _ in times[1:]) / times[0][0]
        harness.print_row(
            "{:,} x {:,}".format(*shape), *(harness.milliseconds(*each) for each in times), f"{ratio:.1f}"
        )


def main():
    warnings.simplefilter("ignore")
    if sys.argv[-1].endswith(".npz"):  # in adelie's interpreter
        *problem, best = np.load(sys.argv[-1]).values()
        print(json.dumps(timed("adelie", problem, best)))
        return
    from threadpoolctl import threadpool_limits

    parser = harness.parser(__doc__, SETS)
    parser.add_argument("--adelie", metavar="PYTHON", help="time paths, with an interpreter that has adelie installed")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        (speed if arguments.adelie else quality)(arguments)


if __name__ == "__main__":
    main()
