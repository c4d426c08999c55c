"""Measuring the methods on motion capture."""
