"""Turns images into polygons, descriptors and thumbnails."""
