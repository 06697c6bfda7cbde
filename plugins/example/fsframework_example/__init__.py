"""A regularizer for features that have an order: wavelengths, time points, positions on a chromosome."""

from dataclasses import dataclass

import numpy as np

from fsframework import Count, Data, QuadraticForm, Regularizer, hookimpl, laplacian


@dataclass
class Contiguity(Regularizer):
    """Select bands, not scattered columns: the sum of |w_i - w_j|^2 over columns at most `reach` apart."""

    convex = True

    reach: Count = 1

    def quadratic_form(self, data: Data) -> QuadraticForm:
        from scipy.sparse import diags_array

        d = data.n_features
        offsets = np.arange(-min(self.reach, d - 1), min(self.reach, d - 1) + 1)
        return QuadraticForm(features=laplacian(diags_array(1.0 * (offsets != 0), offsets=offsets, shape=(d, d))))


@hookimpl
def fsframework_terms() -> dict[str, type[Regularizer]]:
    return {"contiguity": Contiguity}
