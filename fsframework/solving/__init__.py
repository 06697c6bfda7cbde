"""`solve` and `solve_path`: from the caller's arrays and names to solutions."""

from fsframework.solving.functions import solve, solve_path

__all__ = ["solve", "solve_path"]  # pickles of stages that call them look here
