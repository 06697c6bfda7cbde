"""What `load` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(eq=False)
class Dataset:
    """Features and targets, with an account of how they were read. Unpacks as ``X, y``.

    Attributes
    ----------
    X : pandas.DataFrame or scipy sparse array
        Samples by features, as float64, with NaN for empty cells.
    y : pandas.Series or pandas.DataFrame
        One target or several, with the index of ``X``.
    feature_names : list of str
        The names of the columns of ``X``.
    name : str
        The file's name without its suffixes.
    task : {"auto", "classes", "multilabel", "regression"}
        "auto" unless the file or the caller settles it.
    notes : list of str
        A sentence for what was read, and one for each decision.
    sources : list of Path
        Every file that was read.
    groups : pandas.Series or None
        The group of each sample, for grouped folds.
    sample_weight : ndarray or None
        The weight of each sample. `load` gives none.
    """

    X: Any = field(repr=False)
    y: Any = field(repr=False)
    feature_names: list[str] = field(repr=False)
    name: str
    task: str = "auto"
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    groups: Any = field(default=None, repr=False)
    sample_weight: Any = field(default=None, repr=False)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))
