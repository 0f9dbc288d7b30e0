"""Importing lists of image URLs."""
