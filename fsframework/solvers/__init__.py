"""The solvers that the core provides."""
