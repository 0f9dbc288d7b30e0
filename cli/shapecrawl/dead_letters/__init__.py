"""Keeping, reading and replaying the records that a service could not handle."""
