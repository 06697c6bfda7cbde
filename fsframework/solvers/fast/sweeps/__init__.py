"""Block coordinate descent, the inner method that works for every model."""
