"""Folds, and the models and metrics that judge a selection."""
