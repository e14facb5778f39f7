"""Draw what has been worked out, as text and as pages. Nothing here runs a query."""
