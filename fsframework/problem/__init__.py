"""The objective, points on it, the residual, and the contract of a solver."""
