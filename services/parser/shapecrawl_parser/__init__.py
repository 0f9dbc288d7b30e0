"""Reads pages: links, text, images with their context, and relevance."""
