"""Give a loss that is not quadratic the effect of the covariates."""

from dataclasses import replace

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.features import Features
from fsframework.data.training import Data
from fsframework.matrix.interface import Matrix
from fsframework.problem.objective import Objective
from fsframework.solvers.fast.solver import FastSolver

# A batch that holds one class has no finite effect. At this tolerance its rows have simply stopped counting.
_SOLVER = FastSolver(tol=1e-5, max_iter=50)


def with_covariates(objective: Objective) -> Objective:
    """Add the predictions of a model of the covariates alone to the offset.

    The objective's X must be adjusted for them. For a quadratic loss that is all it takes, and is exact. For any other,
    the gradient at zero is then that of a model which holds the covariates unpenalised.
    """
    data, adjustment = objective.data, objective.data.adjustment
    if objective.loss.quadratic or adjustment is None or not adjustment.n_of_covariates:
        return objective

    def build() -> Data:
        columns: Array = adjustment.basis[:, : adjustment.n_of_covariates] * np.sqrt(data.total_weight)
        of_covariates = Data(Matrix(columns), Features(columns), data.targets, is_centered=True)
        alone = Objective(of_covariates, objective.loss, objective.sparsity, fit_intercept=objective.fit_intercept)
        offset = columns @ _SOLVER.suited_to(alone).minimize(alone, None).weights
        return replace(
            data, targets=replace(data.targets, offset=offset if data.offset is None else offset + data.offset)
        )

    key = "with covariates", objective.loss.identity(), objective.fit_intercept
    return objective.with_(data=data.cached(key, build))
