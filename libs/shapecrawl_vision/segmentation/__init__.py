"""Telling objects from their background, and tracing them."""
