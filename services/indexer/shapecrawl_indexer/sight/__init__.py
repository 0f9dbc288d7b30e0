"""Keeping an image for what it shows: which are fetched to be judged, and what becomes of them."""
