"""Step 2: fold the rows into checked counts."""
