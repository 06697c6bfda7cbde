"""`solve` and `solve_path`: from the caller's arrays and names to solutions."""
