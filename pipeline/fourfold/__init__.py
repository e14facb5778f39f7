"""Evaluate classifiers where their predictions live."""
