"""The reference solver: cvxpy with Clarabel."""
