"""General-purpose regularizers."""

from dataclasses import dataclass

from fsframework import Data, QuadraticForm, Regularizer, hookimpl


@dataclass
class Ridge(Regularizer):
    """The squared norm of the weights, |W|^2. With per_sample, times the number of samples."""

    convex = True

    per_sample: bool = False

    def quadratic_form(self, data: Data) -> QuadraticForm:
        return QuadraticForm(scale=data.total_weight if self.per_sample else 1.0)


@hookimpl
def fsframework_terms() -> dict[str, type[Regularizer]]:
    return {"ridge": Ridge}
