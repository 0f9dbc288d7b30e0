"""Decoding, outlines, descriptors and matchers. No network and no store."""
