"""Which of a crawl's limits is reached, and how many tasks fit under them. No I/O.

Limits bound first visits. Revisits have a budget of their own, and go on.
"""

import math
from collections import Counter
from typing import Literal, NamedTuple

from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.pages import UNJUDGED

Limit = Literal["max_pages", "max_images", "max_bytes", "max_time"]

_KINDS = ("page", "image", "sitemap")
# Counted as one body more, so that a crawl starts with caution.
_LARGE_BODY = 2_000_000


class Room(NamedTuple):
    """The first visits that may be under way at once."""

    pages: float
    together: float
    """Of pages and images, since a link may turn out to be an image."""


def limit_reached(config: CrawlConfig, counts: Counter[str], now: float) -> Limit | None:
    """Of several, one that holds back the most."""
    settings = config.settings
    if counts["images_ever_fetched"] >= (settings.max_images or math.inf):
        return "max_images"
    if counts["bytes"] >= (settings.max_bytes or math.inf):
        return "max_bytes"
    # The clock runs on after a crawl has finished in time.
    if now >= deadline(config) and any(counts[f"{kind}:queued"] for kind in _KINDS):
        return "max_time"
    if counts["pages_ever_fetched"] >= (settings.max_pages or math.inf):
        return "max_pages"
    return None


def unjudged_in(counts: Counter[str]) -> int:
    """The images that wait for their verdicts."""
    return sum(urls for name, urls in counts.items() if name.endswith(f":{UNJUDGED}"))


def holds_images(limit: Limit | None) -> bool:
    return limit not in (None, "max_pages")


def deadline(config: CrawlConfig) -> float:
    return (config.started_at or config.changed_at) + (config.settings.max_time or math.inf)


def has_limits(settings: CrawlSettings) -> bool:
    return any((settings.max_pages, settings.max_images, settings.max_bytes, settings.max_time))


def room_of(config: CrawlConfig, counts: Counter[str], now: float) -> Room:
    settings = config.settings
    if holds_images(limit_reached(config, counts, now)):
        return Room(0, 0)
    together = (settings.max_images or math.inf) - counts["images_ever_fetched"]
    if settings.max_bytes:
        bodies = sum(counts[f"{kind}s_ever_fetched"] for kind in _KINDS)
        typical = (counts["bytes"] + _LARGE_BODY) / (bodies + 1)
        together = min(together, math.ceil((settings.max_bytes - counts["bytes"]) / typical))
    return Room((settings.max_pages or math.inf) - counts["pages_ever_fetched"], together)
