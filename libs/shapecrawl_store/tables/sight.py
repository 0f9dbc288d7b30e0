"""The tables of judging pictures by what they show."""

from dataclasses import dataclass

from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_store.table import Row, Table


@dataclass(slots=True)
class UnjudgedRow(Row):
    """A fetched image that waits for its verdict, and is stored nowhere else. The id is its URL's."""

    crawl: str
    host: str
    slot: int
    sha256: str
    result: ExtractedShapes
    at: float
    embedding: Embedding | None = None


@dataclass(slots=True)
class SectionRow(Row):
    """What the pages of one folder have yielded on one image host, under one subject."""

    crawl: str
    host: str
    met: int = 0
    """The images that have come up, fetched or not."""
    page: str = ""
    """That of the last one."""
    judged: int = 0
    wanted: int = 0
    earned: int = 0
    """Fetches beyond the sample that its wanted pictures have earned, and that it has not yet used."""


UNJUDGED_IMAGES = Table(
    "unjudged_images", UnjudgedRow, indexes=(("crawl", "at"), ("sha256",), ("host",)), owned=(("at",),)
)
SECTIONS = Table("sections", SectionRow, indexes=(("crawl",), ("host",)))
