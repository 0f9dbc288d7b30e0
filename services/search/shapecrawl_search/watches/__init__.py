"""Watches: making one, holding new images against all of them, and calling their webhooks."""
