"""Telling whether two pages are the same."""
