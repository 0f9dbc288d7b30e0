"""Operators' commands, and the work that runs beside the crawl."""
