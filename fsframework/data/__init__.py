"""Validated training data: the matrix, the targets and what is built from them."""
