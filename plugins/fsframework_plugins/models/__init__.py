"""Stages that rank features by a model."""

from fsframework import Stage, hookimpl
from fsframework_plugins.models.elimination import Elimination
from fsframework_plugins.models.sparse_model import SparseModel
from fsframework_plugins.models.spike_slab.stage import SpikeSlab
from fsframework_plugins.models.stepwise.stage import Stepwise


@hookimpl
def fsframework_terms() -> dict[str, type[Stage]]:
    return {"sparse_model": SparseModel, "elimination": Elimination, "stepwise": Stepwise, "spike_slab": SpikeSlab}
