"""The result of reading a page or a sitemap."""

from dataclasses import dataclass, field

from shapecrawl_schemas.pages import Link, PageImage
from shapecrawl_schemas.urls import Kind


@dataclass(slots=True)
class PageContent:
    """`ParsedPage` explains the fields."""

    links: list[Link]
    images: list[PageImage]
    content_hash: str
    kind: Kind = "page"
    title: str = ""
    text: str = ""
    keywords: list[str] = field(default_factory=list)
    relevance: float | None = None
    matches: bool = False
    refusal: str | None = None
    login: bool = False
    canonical: str | None = None
    simhash: str | None = None
    links_left_out: int = 0
    images_left_out: int = 0
