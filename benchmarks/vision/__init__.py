"""Outlines and faces that are found in images."""
