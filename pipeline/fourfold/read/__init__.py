"""Step 1: open a source as rows that SQL can read."""
