"""Algorithm 1 of the DRFS paper, for comparison with the fast solver."""

from dataclasses import dataclass

import numpy as np

from fsframework import Array, Count, InputError, Positive, Solution, Solver
from fsframework.extend import Objective, Point, progress, solution_at
from fsframework_plugins.drfs import ClassLaplacian, GlobalRedundancy
from fsframework_plugins.losses import Squared
from fsframework_plugins.sparsity import L21

_MOST_FEATURES = 15_000
_TINY = 1e-150


@dataclass(kw_only=True)
class AugmentedLagrangian(Solver):
    """The DRFS paper's Algorithm 1 (equations 17, 22 and 23). It freezes short of the optimum as mu grows."""

    max_iter: Count = 200
    record_history: bool = True
    mu: Positive = 1.0
    rho: Positive = 1.1
    mu_max: Positive = 1e8

    def objections(self, objective: Objective) -> list[str]:
        known = (Squared, L21, ClassLaplacian, GlobalRedundancy)
        reasons = [f"it does not take the {term.label}" for term in objective.terms if type(term) not in known]
        unmet = {
            "it needs nonnegative=True": not objective.nonnegative,
            "it fits no intercept": objective.fit_intercept,
            "it cannot exempt kept features": len(objective.exempt) > 0,
            f"it holds d x d matrices, so it takes at most {_MOST_FEATURES:,} features": objective.data.n_features
            > _MOST_FEATURES,
        }
        return reasons + [reason for reason, applies in unmet.items() if applies]

    def minimize(self, objective: Objective, start: Solution | None) -> Solution:
        data = objective.data
        X = data.X.weighted(data.sample_weight)
        gram = X.T @ X
        gram_plus, gram_minus = np.maximum(gram, 0), np.maximum(-gram, 0)
        correlations = data.X.T @ (data.Y if data.sample_weight is None else data.Y * data.sample_weight[:, None])
        # The updates multiply, so a zero stays zero: a sparse warm start is of no use, and pinned rows stay pinned.
        point = Point.at(objective, np.full(correlations.shape, 1 / data.n_features))
        W, Z, multipliers, mu = point.W, point.W.copy(), np.zeros(correlations.shape), self.mu
        history = [(point.value, point.residual)]
        with progress("Running Algorithm 1", self.max_iter) as advance:
            while len(history) <= self.max_iter and point.residual > self.tol:
                diagonal = mu + objective.levels / (2 * np.maximum(np.linalg.norm(W, axis=1), _TINY))
                linear = correlations + mu * Z - multipliers
                rise = gram_minus @ W + np.maximum(linear, 0)
                W = W * rise / (gram_plus @ W + diagonal[:, None] * W + np.maximum(-linear, 0) + _TINY)  # (17)
                W[W < _TINY] = 0.0
                _update_slack(objective, Z, mu * W + multipliers, mu)
                multipliers += mu * (W - Z)
                mu = min(self.rho * mu, self.mu_max)
                point = Point.at(objective, W)
                history.append((point.value, point.residual))
                advance()
        return solution_at(point, self.tol, len(history) - 1, history if self.record_history else ())


def _update_slack(objective: Objective, Z: Array, right: Array, mu: float) -> None:
    """Equations 22 and 23, column by column. Conjugate gradients replace the paper's dense inverse."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import cg

    for column in range(Z.shape[1]):
        system, known = mu * eye_array(len(Z), format="csr"), right[:, column].copy()
        for term, form in objective.forms:
            if form.is_per_column:
                system = system + term.strength * form.scale * form.matrices[column]
            else:
                known -= term.strength * form.scale * (form.matrices[0] @ (Z.sum(axis=1) - Z[:, column]))
        solved, unfinished = cg(system, known, rtol=1e-12)
        if unfinished:
            raise InputError(f"Conjugate gradients did not converge in Algorithm 1 at mu = {mu:g}. Raise mu.")
        Z[:, column] = np.maximum(solved, 0.0)
