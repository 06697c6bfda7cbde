"""One interface over dense and sparse matrices, and the products behind it."""

from fsframework.matrix import dense, in_place, sparse  # noqa: F401  (`Matrix` chooses among the kinds that are defined)
