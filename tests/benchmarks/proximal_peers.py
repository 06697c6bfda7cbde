"""adelie's group lasso and sortedl1's SLOPE.

Another interpreter runs this file on a saved problem, and prints the time.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.stats
from harness import time_to_accuracy


def run(python, peer, **problem):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "problem.npz"), **problem)
        printed = subprocess.run([python, __file__, peer, path], check=True, stdout=subprocess.PIPE, text=True).stdout
    return tuple(json.loads(printed.splitlines()[-1]))


def squared_error(X, Y, W, intercept):
    return ((X @ W + intercept - Y) ** 2).sum()


def of_adelie(X, Y, strength, size):
    import adelie

    (n, d), r, columns = X.shape, Y.shape[1], np.asfortranarray(X)
    starts = np.arange(0, d, size)
    roots = np.sqrt(np.diff(starts, append=d))
    options = {"groups": starts, "penalty": roots, "lmda_path": np.array([strength / (2 * n * r)])}

    def fit(tol):
        family = adelie.glm.gaussian(Y[:, 0]) if r == 1 else adelie.glm.multigaussian(np.ascontiguousarray(Y))
        return adelie.grpnet(columns, family, tol=tol * 1e-4, early_exit=False, progress_bar=False, **options)

    def objective(state):
        W = state.betas[-1].toarray().reshape(d, r)
        norms = np.sqrt(np.add.reduceat((W**2).sum(axis=1), starts))
        return squared_error(X, Y, W, state.intercepts[-1]) + strength * roots @ norms

    return fit, objective


def of_sortedl1(X, Y, strength, size):
    from sortedl1 import Slope

    (n, d), columns = X.shape, np.asfortranarray(X)
    weights = scipy.stats.norm.ppf(1 - 0.1 * np.arange(1, d + 1) / (2 * d))

    def fit(tol):
        return Slope(lam=weights, alpha=strength / (2 * n), tol=tol).fit(columns, Y[:, 0])

    def objective(model):
        W = np.reshape(model.coef_, (d, 1))
        return squared_error(X, Y, W, model.intercept_) + strength * np.sort(np.abs(W[:, 0]))[::-1] @ weights

    return fit, objective


def main(peer, path):
    saved = np.load(path)
    pose = {"adelie": of_adelie, "sortedl1": of_sortedl1}[peer]
    fit, objective = pose(saved["X"], saved["Y"], float(saved["strength"]), int(saved["size"]))
    print(json.dumps(time_to_accuracy(fit, objective, saved["best"], float(saved["patience"]))))


if __name__ == "__main__":
    main(*sys.argv[1:])
