"""What is kept of a crawl as a whole.

Tallies are its counters of URLs, a lesson is a snapshot of its strategy's model, and a front holds the
best priorities that wait at one indexer.
"""

from dataclasses import dataclass, field

from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.table import Row, Table


@dataclass(slots=True)
class SiteRow(Row):
    """A seed's host or domain, which bounds a crawl."""

    crawl: str
    site: str


@dataclass(slots=True)
class CrawlRow(Row):
    config: CrawlConfig


@dataclass(slots=True)
class TallyRow(Row):
    """Counts of one crawl's URLs in one partition. They are the sum of its hosts' tallies."""

    crawl: str
    counts: dict[str, int] = field(default_factory=dict)
    changed_at: float = 0
    epoch: int = 0
    """Of the ledger under which it was written. 0 if an earlier release wrote it."""


@dataclass(slots=True)
class HistoryRow(Row):
    """A crawl's figures at one time."""

    crawl: str
    at: float
    fetched: int
    images: int
    harvest_rate: float | None = None
    freshness: float | None = None


@dataclass(slots=True)
class LessonRow(Row):
    """What a crawl's strategy has learned at one indexer."""

    crawl: str
    label: str
    """The strategy and subject."""
    saved: bytes
    at: float


@dataclass(slots=True)
class FrontRow(Row):
    """The best priorities of a steered crawl that wait at one indexer."""

    crawl: str
    label: str
    priorities: list[float]
    at: float


@dataclass(slots=True)
class RankingRow(Row):
    """The last request to rank a crawl, and the last answer. The id is the crawl's name."""

    crawl: str
    asked_at: float = 0
    answers: float = 0
    """The `asked_at` that the fields below belong to."""
    ranked_at: float = 0
    pages: int = 0
    links: int = 0
    problem: str = ""


@dataclass(slots=True)
class ReceiptRow(Row):
    """A step of a deletion is done. Id `crawl/partition`: its owner has let go. Id `crawl`: all is gone."""

    revision: int


SITES = Table("sites", SiteRow, indexes=(("crawl",),))
CRAWLS = Table("crawls", CrawlRow)
LESSONS = Table("lessons", LessonRow)
FRONTS = Table("fronts", FrontRow)
TALLIES = Table("tallies", TallyRow, indexes=(("crawl", "id"),))
HISTORY = Table("history", HistoryRow, indexes=(("crawl", "at"),))
RANKINGS = Table("rankings", RankingRow)
RECEIPTS = Table("receipts", ReceiptRow)
