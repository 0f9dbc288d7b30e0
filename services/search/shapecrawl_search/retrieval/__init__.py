"""Answering a query from the indexes."""
