"""Errors, type aliases and safe text."""
