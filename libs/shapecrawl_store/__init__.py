"""The store's interface, its tables, and its MongoDB and SQLite forms."""
