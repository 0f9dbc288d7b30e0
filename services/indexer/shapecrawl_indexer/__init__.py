"""The only writer of the store: the frontier, results and revisits."""
