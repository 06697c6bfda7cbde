"""A panel's model as plain values. Each input adds its contribution to the intercepts, and a link follows."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from fsframework.base.aliases import Array, Task

Role = Literal["feature", "covariate", "offset"]
Link = Literal["identity", "log", "logistic", "softmax"]
LINKS: dict[Task, tuple[Link, ...]] = {
    "classes": ("softmax",),
    "multilabel": ("logistic",),
    "regression": ("identity", "log"),
    "survival": ("identity",),
}
_LARGEST_EXPONENT = 700.0


class _Plain(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True)


class Number(_Plain):
    """Contributes ``weights * (clip(x, low, high) - mean) / deviation``, or ``if_empty``.

    ``usual`` spans the middle 90% of the training values.
    """

    kind: Literal["number"] = "number"
    name: str
    role: Role
    low: float
    high: float
    usual: tuple[float, float]
    mean: float
    deviation: Annotated[float, Field(gt=0)]
    weights: list[float]
    if_empty: list[float]

    def contributions(self, values: Array) -> Array:
        scores = (values.clip(self.low, self.high) - self.mean) / self.deviation
        return np.where(np.isnan(values)[:, None], self.if_empty, np.outer(scores, self.weights))


class Category(_Plain):
    """Contributes its level's numbers, or ``if_empty``. Over the training rows those average zero."""

    kind: Literal["category"] = "category"
    name: str
    role: Role
    levels: dict[str, list[float]]
    if_empty: list[float]

    def contributions(self, codes: Array) -> Array:
        """From each row's position in ``levels``: NaN if it is empty, and -1 for a new level, which adds nothing."""
        table = np.array([*self.levels.values(), self.if_empty, np.zeros(len(self.if_empty))])
        return np.asarray(table[np.nan_to_num(codes, nan=len(self.levels)).astype(np.intp)])


class Model(_Plain):
    """``outputs`` names the classes, labels or targets. ``target`` and ``groups`` name columns of the training file.

    ``n_unnamed`` counts that file's columns if they went by position. ``alleles`` is as in `Dataset`.
    """

    task: Task
    link: Link
    outputs: Annotated[list[str], Field(min_length=1)]
    intercepts: list[float]
    inputs: list[Annotated[Number | Category, Field(discriminator="kind")]]
    target: list[str] = []
    groups: str | None = None
    layer: str | None = None
    n_unnamed: int | None = None
    has_class_weights: bool = False
    alleles: dict[str, Annotated[tuple[str, str], Field(strict=False)]] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.link not in LINKS[self.task]:
            raise ValueError(f"the link {self.link} does not suit the task {self.task}")
        lists = [self.intercepts]
        for each in self.inputs:
            lists += [each.if_empty, *([each.weights] if isinstance(each, Number) else each.levels.values())]
        if any(len(numbers) != len(self.outputs) for numbers in lists):
            raise ValueError(f"each list of numbers must have one for each of the {len(self.outputs)} outputs")
        return self

    def predict(self, columns: Sequence[Array], n_samples: int) -> Array:
        """Probabilities, means or log hazard ratios, n x outputs, from the values or codes of each input."""
        from scipy.special import expit, softmax

        sums = np.tile(self.intercepts, (n_samples, 1))
        for each, column in zip(self.inputs, columns, strict=True):
            sums += each.contributions(column)
        if self.link == "log":
            return np.asarray(np.exp(sums.clip(max=_LARGEST_EXPONENT)))
        if self.link == "softmax":
            return np.asarray(softmax(sums, axis=1))
        return np.asarray(expit(sums) if self.link == "logistic" else sums)
