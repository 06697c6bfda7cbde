"""The two regularizers of DRFS (dual-regularized feature selection)."""

from dataclasses import dataclass

import numpy as np

from fsframework import (
    Count,
    Data,
    QuadraticForm,
    Regularizer,
    class_graphs,
    feature_graph,
    hookimpl,
    laplacian,
)


@dataclass
class ClassLaplacian(Regularizer):
    """Give features that are neighbours within a class similar weights for it: sum_l w_l' L_l w_l / r."""

    convex = True
    needs_classes = True

    n_neighbors: Count = 10

    def quadratic_form(self, data: Data) -> QuadraticForm:
        laplacians = [laplacian(graph) for graph in class_graphs(data, self.n_neighbors)]
        return QuadraticForm(per_column=laplacians, scale=1 / data.n_targets)


@dataclass
class GlobalRedundancy(Regularizer):
    """Keep neighbouring features from serving different classes: sum_{p != q} |w_p|' M |w_q| / (r (r - 1))."""

    convex = False
    on_magnitudes = True
    only_shrinks = True

    n_neighbors: Count = 10

    def refusals(self, data: Data) -> list[str]:
        if data.n_targets < 2 and self.strength > 0:
            return [f"The {self.label} compares classes, labels or outputs, but there is only one."]
        return []

    def quadratic_form(self, data: Data) -> QuadraticForm:
        r = data.n_targets
        return QuadraticForm(feature_graph(data, self.n_neighbors), 1 - np.eye(r), scale=1 / (r * (r - 1)))


@hookimpl
def fsframework_terms() -> dict[str, type[Regularizer]]:
    return {"class_laplacian": ClassLaplacian, "global_redundancy": GlobalRedundancy}
