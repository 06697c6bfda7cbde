"""Douglas-Rachford splitting, the inner method for correlated columns."""
