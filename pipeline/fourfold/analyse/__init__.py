"""Reports, verdicts, intervals and comparisons, from those metrics."""
