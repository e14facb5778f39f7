"""Queries for the metrics of any selection and grouping, in the order that people read them."""
