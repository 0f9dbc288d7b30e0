"""The store on SQLite and on MongoDB."""
