"""One module for each kind of source. Each has a `read` that yields `rows.table`s."""
