"""The loop that every service runs, and what it needs around it."""
