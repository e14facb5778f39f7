"""Aggregate the rows into checked counts."""
