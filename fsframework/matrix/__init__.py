"""One interface over dense and sparse matrices, and the products behind it."""
