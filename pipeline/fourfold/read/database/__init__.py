"""Tables and queries in a database, which aggregates the rows itself."""
