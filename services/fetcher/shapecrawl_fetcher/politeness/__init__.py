"""Whether and when a request may be made."""
