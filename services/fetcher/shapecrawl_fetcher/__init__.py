"""Fetches URLs politely: robots.txt, pacing and HTTP."""
