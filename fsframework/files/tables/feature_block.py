"""Features that a file holds as one matrix, beside the columns of its table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from fsframework.base.errors import InputError
from fsframework.matrix.lazy_array import LazyArray


@dataclass
class FeatureBlock:
    """Numbers, dense, sparse or lazy, with a name for each column and the table's row number for each row.

    If the table's columns can be features too, the matrix is sparse and ``order`` lists the columns of both
    as they stand in the file. Otherwise the table only describes the samples. ``alleles`` is as in `Dataset`.
    """

    values: Any
    names: list[str]
    rows: Any
    order: list[str] | None = None
    alleles: dict[str, tuple[str, str]] = field(default_factory=dict)

    def features(self, others: Any, ignored: Collection[str], source: str, row_word: str) -> tuple[Any, list[str]]:
        """X and its names, for the rows of the frame ``others`` and together with its columns."""
        if self.values.dtype.kind not in "biuf":
            raise InputError(f"The features in {source} are not a matrix of real numbers.")
        if isinstance(self.values, LazyArray):
            kept = [column for column, name in enumerate(self.names) if name not in ignored]
            rows = pd.Index(self.rows).get_indexer(others.index)
            return self.values.part(rows, np.array(kept, dtype=np.intp)), [self.names[column] for column in kept]
        sparse = scipy.sparse.issparse(self.values)
        X = scipy.sparse.csr_array(self.values, dtype=float) if sparse else np.asarray(self.values, dtype=float)
        names = self.names
        if len(others) < len(self.rows):
            X = X[pd.Index(self.rows).get_indexer(others.index)]
        if others.shape[1]:
            X, names = scipy.sparse.hstack([X, others.to_numpy()], format="csr"), [*names, *others.columns]
        if others.shape[1] or ignored:
            kept = [column for column in self._in_file_order(names) if names[column] not in ignored]
            X, names = X[:, kept], [names[column] for column in kept]
        if np.isinf(X.data if sparse else X).any():
            rows, columns = (abs(X) == np.inf).nonzero()
            place = f"{source}, {row_word} {others.index[rows[0]]}, column {names[columns[0]]!r}"
            raise InputError(f"{place}: the value is infinite.")
        return scipy.sparse.csr_array(X) if sparse else pd.DataFrame(X, columns=names, copy=False), names

    def _in_file_order(self, names: list[str]) -> Sequence[int]:
        position = {name: index for index, name in enumerate(self.order or names)}
        origins = [position.get(name, position.get(name.partition("=")[0], len(position))) for name in names]
        return sorted(range(len(names)), key=origins.__getitem__)
