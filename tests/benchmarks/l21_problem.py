"""An l2,1 problem with its objective, and adelie's side of the comparison.

adelie needs NumPy 1, so another interpreter runs this file on a saved problem and prints the time.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse
import scipy.special
from harness import adelie_options, time_to_accuracy


@dataclass
class Problem:
    X: object
    Y: np.ndarray
    alphas: np.ndarray
    multinomial: bool = False

    def objectives(self, solutions):
        """The objective of each (W, intercept) pair, on fsframework's scale."""
        values = np.full(len(self.alphas), np.inf)
        for index, (W, intercept) in enumerate(solutions):
            predictions = self.X @ W + intercept
            if self.multinomial:
                loss = scipy.special.logsumexp(predictions, axis=1).sum() - (predictions * self.Y).sum()
            else:
                loss = ((predictions - self.Y) ** 2).sum()
            values[index] = loss + self.alphas[index] * np.linalg.norm(W, axis=1).sum()
        return values

    def time_adelie(self, python, best, patience):
        with tempfile.TemporaryDirectory() as folder:
            if scipy.sparse.issparse(self.X):
                scipy.sparse.save_npz(Path(folder, "X.npz"), self.X, compressed=False)
            else:
                np.save(Path(folder, "X.npy"), self.X)
            rest = {"Y": self.Y, "alphas": self.alphas, "multinomial": self.multinomial}
            np.savez(Path(folder, "rest.npz"), best=best, patience=patience, **rest)
            printed = subprocess.run([python, __file__, folder], check=True, stdout=subprocess.PIPE, text=True).stdout
        return tuple(json.loads(printed.splitlines()[-1]))


def main(folder):
    import adelie

    rest = np.load(folder / "rest.npz")
    dense = (folder / "X.npy").exists()
    X = np.load(folder / "X.npy") if dense else scipy.sparse.csc_matrix(scipy.sparse.load_npz(folder / "X.npz"))
    problem = Problem(X, rest["Y"], rest["alphas"], bool(rest["multinomial"]))
    (n, d), r = X.shape, problem.Y.shape[1]
    family = adelie.glm.multinomial if problem.multinomial else adelie.glm.multigaussian
    Y = np.ascontiguousarray(problem.Y)

    def fit(tol):
        return adelie.grpnet(
            X if dense else adelie.matrix.sparse(X),
            family(Y),
            intercept=problem.multinomial,
            penalty=np.ones(d),
            lmda_path=problem.alphas / (n * r * (1 if problem.multinomial else 2)),
            **adelie_options(tol),
        )

    def objectives(state):
        weights = [state.betas[i].toarray().reshape(d, r) for i in range(state.betas.shape[0])]
        return problem.objectives(zip(weights, state.intercepts, strict=True))

    print(json.dumps(time_to_accuracy(fit, objectives, rest["best"], float(rest["patience"]))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
