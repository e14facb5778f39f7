"""The store: its file and catalog, landing runs in it, and choosing rows of it."""
