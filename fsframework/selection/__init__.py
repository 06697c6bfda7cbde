"""The contracts of stages and scorers, and running a recipe."""
