"""Tables and queries in a database, which runs the fold itself."""
