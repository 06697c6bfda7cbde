"""Stages that rank features by the weights of a linear model."""

from fsframework import Stage, hookimpl
from fsframework_plugins.models.elimination import Elimination
from fsframework_plugins.models.sparse_model import SparseModel


@hookimpl
def fsframework_terms() -> dict[str, type[Stage]]:
    return {"sparse_model": SparseModel, "elimination": Elimination}
