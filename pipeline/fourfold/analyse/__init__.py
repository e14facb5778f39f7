"""Step 4: ask the SQL views for metrics, intervals and verdicts."""
