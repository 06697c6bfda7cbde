"""Checks of terms and of solutions."""
