"""Watches, the news that they have yet to see, and their matches."""

from dataclasses import dataclass
from typing import Literal

from shapecrawl_schemas.watches import Watch, WatchMatch
from shapecrawl_store.table import Row, Table

Delivery = Literal["none", "pending", "delivered", "failed"]


@dataclass(slots=True)
class WatchRow(Row):
    """The id is its name. A removed watch leaves an empty row, so that no replay brings it back."""

    commanded_at: float
    live: bool = False
    watch: Watch | None = None
    since: float = 0
    """When the indexer stored it. Only what came later can match."""
    needs_embedding: bool = False
    tag: int = 0
    """A hash. The sum of all tags tells cheaply whether the watches have changed."""
    failures: int = 0
    """Of its webhook, in a row."""
    held_until: float = 0
    problem: str = ""


@dataclass(slots=True)
class NewsRow(Row):
    """A page has begun to show an image URL, or the URL gives a new content. Kept only for watches."""

    slot: int
    resolution: str
    sighting: str
    """Empty if it is the resolution that is new."""
    at: float
    due: float
    parked: str = ""
    """The SHA-256 of its image, while work on that image is awaited."""


@dataclass(slots=True)
class MatchRow(Row):
    watch: str
    sha256: str
    slot: int
    """Of the SHA-256."""
    crawl: str
    host: str
    """The page's."""
    image_host: str
    match: WatchMatch
    at: float
    shape: int | None = None
    announced: bool = False
    """It has gone out on `watches.matched`."""
    delivery: Delivery = "none"
    attempts: int = 0
    due: float = 0


WATCHES = Table("watches", WatchRow, indexes=(("live", "needs_embedding", "tag"),))
NEWS = Table("news", NewsRow, indexes=(("parked", "at"),), owned=(("due",),))
MATCHES = Table(
    "matches",
    MatchRow,
    indexes=(("watch", "at", "id"), ("sha256",), ("crawl",), ("host",), ("image_host",)),
    owned=(("announced",), ("delivery", "watch", "due")),
)
