"""A small generated web site of drawn shapes, for the demo and for tests."""

from shapecrawl.sample_site.drawing import star_query
from shapecrawl.sample_site.pages import STAR_PATH, write_site
from shapecrawl.sample_site.server import serving

__all__ = ["STAR_PATH", "serving", "star_query", "write_site"]
