"""The word and vector indexes, which are derived from the store."""
