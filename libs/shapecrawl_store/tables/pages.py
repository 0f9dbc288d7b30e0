"""What pages held, and their fingerprints."""

from dataclasses import dataclass, field

from shapecrawl_store.table import Row, Table, row_id


@dataclass(slots=True)
class PageRow(Row):
    """What a page held at its last visit. The id is its URL's."""

    crawl: str
    url: str
    host: str
    title: str = ""
    text: str = ""
    keywords: list[str] = field(default_factory=list)
    relevance: float | None = None
    links: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    provisional: list[str] = field(default_factory=list)
    """Further images, from an answer that awaits confirmation."""
    matches: bool = False
    at: float = 0
    reserved: str = ""
    """The uses that it refuses, as in `notdm notrain`."""
    alternatives: dict[str, list[str]] = field(default_factory=dict)
    """For an image that has them, its further renditions in order."""
    written: dict[str, str] = field(default_factory=dict)
    """The image URLs that it last spelt or signed otherwise."""


def fallback_id(page: PageRow, image: str, alternative: str) -> str:
    """Of the sighting that the page has while the alternative stands in for its image."""
    return row_id(page.crawl, page.url, image, alternative)


@dataclass(slots=True)
class FingerprintRow(Row):
    """The first page of a crawl that had some piece of a fingerprint."""

    crawl: str
    host: str
    url: str
    simhash: str = ""


PAGES = Table(
    "pages",
    PageRow,
    indexes=(("crawl", "at", "id"), ("crawl", "matches", "at", "id"), ("host",)),
    scattered=True,
)
FINGERPRINTS = Table("fingerprints", FingerprintRow, indexes=(("crawl",), ("host",)), scattered=True)
