"""Pages, as fetched and as read."""

from dataclasses import dataclass

from pydantic import Field

from shapecrawl_schemas.base import Model
from shapecrawl_schemas.urls import Fetch, Kind, UrlEvent


class RawPage(UrlEvent):
    """A fetched page or sitemap. The record's value is the body."""

    kind: Kind = "page"
    fetch: Fetch


# A dataclass, because a page has hundreds and a model costs three times as much to build.
@dataclass(slots=True)
class Link:
    """A canonical link. `score` and `context` say how like the topic its anchor and its surroundings are."""

    url: str
    text: str = ""
    score: float = 0.0
    context: float = 0.0


class PageImage(Model):
    """An image as a page shows it."""

    url: str
    alt: str = ""
    caption: str = ""
    title: str = ""
    nearby: str = ""
    """The text around the image."""


class ParsedPage(UrlEvent):
    """What a page holds. A large result comes in parts, and the last one closes the visit."""

    fetch: Fetch
    part: int = Field(default=0, ge=0)
    last: bool = True
    title: str = ""
    text: str = ""
    keywords: list[str] = Field(default_factory=list)
    relevance: float | None = Field(default=None, ge=0, le=1)
    """Similarity to the crawl's topic; absent without a topic."""
    links: list[Link] = Field(default_factory=list)
    images: list[PageImage] = Field(default_factory=list)

    def identity(self) -> tuple[object, ...]:
        return *super().identity(), self.part
