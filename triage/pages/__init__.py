"""Self-contained HTML pages. They run no script and load nothing."""
