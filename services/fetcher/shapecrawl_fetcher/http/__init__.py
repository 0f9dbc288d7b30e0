"""Making one request, and reading its response."""
