"""Bringing the store of an earlier release up to the present format."""
