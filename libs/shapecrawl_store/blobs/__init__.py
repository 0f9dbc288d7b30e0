"""Original files by their SHA-256, kept apart from the rows."""
