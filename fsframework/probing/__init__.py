"""Numerical probes that compare what a term says with its value."""
