"""Step 3: land the counts in the store, and keep the store sound."""
