"""The HTTP API, which also serves the web pages."""
