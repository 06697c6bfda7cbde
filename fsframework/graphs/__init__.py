"""Graphs over features."""
