"""The optional writer of web archives."""
