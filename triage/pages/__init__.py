"""Self-contained HTML pages. They load nothing, and only the review page runs a script."""
