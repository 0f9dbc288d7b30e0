"""Worker processes for CPU work, each with a time limit and a memory cap."""
