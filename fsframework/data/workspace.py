"""The one place where solvers and stages remember things between solves on a training set."""

from collections.abc import Hashable
from typing import Any


class Workspace:
    """Mutable records, such as Gram blocks and the last point, each of a class that says what it holds.

    They only save time. A new workspace gives the same results, within the solver's tolerance, except that a model that
    is not convex can go from an earlier solution to another stationary point.
    """

    def __init__(self) -> None:
        self._records: dict[tuple[Any, Hashable], Any] = {}

    def record[Record](self, kind: type[Record], key: Hashable = None) -> Record:
        """The record of this class and key, which starts as ``kind()``."""
        if (kind, key) not in self._records:
            self._records[kind, key] = kind()
        record: Record = self._records[kind, key]
        return record
