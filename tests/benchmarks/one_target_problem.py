"""A problem with one target, its objective, and the peers' side of the comparison.

adelie needs NumPy 1, so another interpreter runs this file on a saved problem and prints the time.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import scipy.sparse
from harness import adelie_options, time_to_accuracy

GROUP_SIZE = 10
SQUARED_MODELS = ("lasso", "elastic-net", "group-lasso")
MANY = 10**6


@dataclass
class Problem:
    """``loss + alpha sum_g sqrt(size) |w_g| + ridge |w|^2`` with an intercept, for each alpha and its ridge.

    Under "cox", y holds the events.
    """

    model: str
    X: object
    y: np.ndarray
    time: np.ndarray
    alphas: np.ndarray
    ridges: np.ndarray

    @property
    def group_size(self):
        return GROUP_SIZE if self.model == "group-lasso" else 1

    @property
    def mean_loss_alphas(self):
        """The peers average the loss, and halve the squared one. Their alpha covers the ridge too."""
        return (self.alphas + 2 * self.ridges) / len(self.y) / (2 if self.model in SQUARED_MODELS else 1)

    @property
    def l1_ratio(self):
        return float(self.alphas[0] / (self.alphas[0] + 2 * self.ridges[0]))

    def loss(self, predictions):
        """Less its least possible value, so that a relative error means the same for each."""
        y = self.y
        if self.model == "logistic":
            return np.logaddexp(0, (1 - 2 * y) * predictions).sum()
        if self.model == "poisson":
            return (np.exp(predictions) - y * predictions - y + y * np.log(np.maximum(y, 1))).sum()
        if self.model == "cox":  # no times are tied
            order = np.argsort(-self.time)
            return y[order] @ (np.logaddexp.accumulate(predictions[order]) - predictions[order])
        return ((predictions - y) ** 2).sum()

    def objectives(self, solutions):
        """The objective of each pair of weights and intercept."""
        values, size = np.full(len(self.alphas), np.inf), self.group_size
        for index, (w, intercept) in enumerate(solutions):
            penalty = np.sqrt(size) * np.linalg.norm(w.reshape(-1, size), axis=1).sum()
            values[index] = (
                self.loss(self.X @ w + intercept) + self.alphas[index] * penalty + self.ridges[index] * w @ w
            )
        return values

    def time_adelie(self, python, best, patience):
        with tempfile.TemporaryDirectory() as folder:
            arrays = {field.name: getattr(self, field.name) for field in fields(self)}
            if scipy.sparse.issparse(self.X):
                scipy.sparse.save_npz(Path(folder, "X.npz"), arrays.pop("X"), compressed=False)
            np.savez(Path(folder, "rest.npz"), best=best, patience=patience, **arrays)
            printed = subprocess.run([python, __file__, folder], check=True, stdout=subprocess.PIPE, text=True).stdout
        return tuple(json.loads(printed.splitlines()[-1]))


def refitted(model, problem, set_alpha):
    """The solutions of an estimator with a warm start."""
    solutions = []
    for alpha in problem.mean_loss_alphas:
        set_alpha(alpha)
        model.fit(problem.X, problem.y)
        solutions.append((model.coef_.ravel().copy(), float(np.ravel(model.intercept_)[0])))
    return solutions


def centered_path(problem, path):
    """The solutions of a function that fits no intercept. A sparse X is centred through its offsets."""
    X, means, center = problem.X, np.asarray(problem.X.mean(axis=0)).ravel(), problem.y.mean()
    offsets = {"X_offset": means, "X_scale": np.ones(len(means))} if scipy.sparse.issparse(X) else {}
    weights = path(X if offsets else np.asfortranarray(X - means), problem.y - center, **offsets)[1]
    return [(w, center - means @ w) for w in weights.T]


def with_scikit_learn(problem, tol):
    from sklearn.linear_model import LogisticRegression, enet_path

    if problem.model == "logistic":  # liblinear penalises the intercept, but hardly on a long column of ones
        model = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=1e3, tol=tol, max_iter=1000)
        return refitted(model, problem, lambda alpha: model.set_params(C=1 / (alpha * len(problem.y))))
    options = {"alphas": problem.mean_loss_alphas, "l1_ratio": problem.l1_ratio, "tol": tol, "max_iter": MANY}
    return centered_path(problem, lambda X, y, **offsets: enet_path(X, y, **options, **offsets))


def with_celer(problem, tol):
    from celer import celer_path

    options = {
        "alphas": problem.mean_loss_alphas,
        "l1_ratio": problem.l1_ratio,
        "tol": tol,
        "max_iter": 200,
        "prune": 1,
    }
    if problem.model == "group-lasso":
        options |= {"pb": "grouplasso", "groups": GROUP_SIZE, "alphas": options["alphas"] * np.sqrt(GROUP_SIZE)}
    return centered_path(problem, lambda X, y, **offsets: celer_path(X, y, **{"pb": "lasso"} | options, **offsets))


def with_skglm(problem, tol):
    from skglm import datafits, penalties, solvers
    from skglm.utils.data import grp_converter

    (X, y), d = (problem.X, problem.y), problem.X.shape[1]
    options = {"tol": tol * problem.mean_loss_alphas[-1], "max_iter": 200, "fit_intercept": problem.model != "cox"}
    solver, penalty = solvers.ProxNewton(**options), penalties.L1
    if problem.model == "group-lasso":
        indices, starts = grp_converter(GROUP_SIZE, d)
        weights, solver = np.full(d // GROUP_SIZE, np.sqrt(GROUP_SIZE)), solvers.GroupBCD(**options)
        datafit = datafits.QuadraticGroup(starts, indices)

        def penalty(alpha):
            return penalties.WeightedGroupL2(alpha, weights, starts, indices)
    elif problem.model in SQUARED_MODELS:
        datafit, solver = datafits.Quadratic(), solvers.AndersonCD(**options)

        def penalty(alpha):
            return penalties.L1_plus_L2(alpha, problem.l1_ratio)
    else:
        datafit = {"logistic": datafits.Logistic, "poisson": datafits.Poisson, "cox": datafits.Cox}[problem.model]()
        y = {"logistic": 2 * y - 1, "poisson": y, "cox": np.c_[problem.time, y]}[problem.model]
    w, solutions = np.zeros(d + options["fit_intercept"]), []
    for alpha in problem.mean_loss_alphas:
        w = solver.solve(X, y, datafit, penalty(alpha), w.copy(), X @ w[:d] + w[d:].sum())[0]
        solutions.append((w[:d], w[d:].sum()))
    return solutions


# celer's logistic regression has no intercept, and scikit-learn has no other sparse model.
PEERS = {
    "scikit-learn": (with_scikit_learn, ("lasso", "elastic-net", "logistic")),
    "celer": (with_celer, SQUARED_MODELS),
    "skglm": (with_skglm, (*SQUARED_MODELS, "logistic", "poisson", "cox")),
}


def main(folder):
    import adelie

    rest = dict(np.load(folder / "rest.npz"))
    X = rest["X"] if "X" in rest else scipy.sparse.csc_matrix(scipy.sparse.load_npz(folder / "X.npz"))
    problem = Problem(str(rest["model"]), X, rest["y"], rest["time"], rest["alphas"], rest["ridges"])
    (n, d), y, glm = X.shape, problem.y, adelie.glm

    def family():
        if problem.model == "cox":
            return glm.cox(np.zeros(n), problem.time, y)
        return {"logistic": glm.binomial, "poisson": glm.poisson}.get(problem.model, glm.gaussian)(y)

    def fit(tol):
        return adelie.grpnet(
            X if "X" in rest else adelie.matrix.sparse(X),
            family(),
            groups=np.arange(0, d, problem.group_size),
            alpha=problem.l1_ratio,
            intercept=problem.model != "cox",
            lmda_path=problem.mean_loss_alphas,
            **adelie_options(tol),
        )

    def objectives(state):
        return problem.objectives(zip(state.betas.toarray(), state.intercepts, strict=True))

    fit(0.1)
    print(json.dumps(time_to_accuracy(fit, objectives, rest["best"], float(rest["patience"]))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
