"""The order in which a crawl fetches its pages. These names are public; see docs/guides/steering.md."""

from shapecrawl_indexer.strategies.interface import Lead, Learner, Page, Strategy

__all__ = ["Lead", "Learner", "Page", "Strategy"]
