"""The read side: indexes, queries and exports."""
