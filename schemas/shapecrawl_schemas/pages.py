"""Pages, as fetched and as read."""

from dataclasses import dataclass

from pydantic import Field

from shapecrawl_schemas.base import Binary, Model
from shapecrawl_schemas.styles import PageStyles, Sheet
from shapecrawl_schemas.urls import Fetch, Kind, UrlEvent

OFF_TOPIC = "off_topic"
UNJUDGED, JUDGING_FAILED, NOT_SAMPLED = "unjudged", "judging_failed", "not_sampled"
"""Why a crawl that goes by sight lacks an image: for now, for a fault, or since its section gave nothing."""
INLINE_TOO_LARGE = "inline_too_large"
MAX_ALTERNATIVES = 5


class RawPage(UrlEvent):
    """A fetched page or sitemap. The record's value is the body."""

    kind: Kind = "page"
    fetch: Fetch
    sheet: bool = False
    """It is a style sheet, of the kind `sitemap`."""


# A dataclass, because a page has hundreds and a model costs three times as much to build.
@dataclass(slots=True)
class Link:
    """A canonical link. `score` and `context` say how like the topic its anchor and its surroundings are."""

    __pydantic_config__ = Model.model_config

    url: str
    text: str = ""
    score: float = 0.0
    context: float = 0.0
    refusal: str | None = None
    """The opt-out that forbids following it, such as `nofollow`."""
    kind: Kind | None = None
    """`sitemap` in a sitemap index; absent for a page."""
    modified_at: float | None = None
    """A sitemap's hint, like the next two."""
    changes_every: float | None = None
    """Seconds."""
    priority: float | None = None


class PageImage(Model):
    """An image as a page shows it."""

    url: str
    alt: str = ""
    caption: str = ""
    title: str = ""
    nearby: str = ""
    """The text around the image."""
    licence: str | None = None
    """The URL of its licence."""
    refusal: str | None = None
    """The opt-out that forbids taking it, such as `noimageindex`; or `off_topic` or `inline_too_large`."""
    reserved: list[str] | None = None
    """`notrain` if its page refuses training, and `notdm` if it reserves text and data mining."""
    page: str | None = None
    """In a sitemap, the page that shows it."""
    relevance: float | None = Field(default=None, ge=0, le=1)
    """From its own words and its page's; absent if the crawl has no subject."""
    alternatives: list[str] | None = Field(default=None, max_length=MAX_ALTERNATIVES)
    """Further renditions of the same picture, the best first. Each is tried if those before are of no use."""
    written: dict[str, str] | None = None
    """For each of these canonical URLs that the page spells otherwise, the URL that a browser asks for."""
    linked: bool | None = None
    """`url` is where a link leads, so it may turn out to be a page."""
    unsure: bool | None = None
    """Its own words do not keep it, so it is to be judged by what it shows."""


class InlineFile(Model):
    """An image that lies inside a page or a style sheet."""

    url: str
    """The origin of what holds it, and a fragment that is made of its hash."""
    body: Binary


class ParsedPage(UrlEvent):
    """What a page holds. A large result comes in parts, and the last one closes the visit."""

    fetch: Fetch
    part: int = Field(default=0, ge=0)
    last: bool = True
    kind: Kind = "page"
    refusal: str | None = None
    """The opt-out that forbids indexing the page. Its title, text and keywords are then left empty."""
    reserved: list[str] | None = None
    """As in its images. It also covers those of its style sheets."""
    login: bool = False
    """It offers nothing but a form to log in."""
    canonical: str | None = None
    """Another URL that the page calls its own."""
    content_hash: str | None = None
    """Of its text, links and images, without what changes at each request."""
    simhash: str | None = Field(default=None, pattern=r"^[0-9a-f]{16}$")
    """Of its text: near-duplicates differ in at most 3 bits. Absent if the text is too short to tell."""
    title: str = ""
    text: str = ""
    keywords: list[str] = Field(default_factory=list)
    relevance: float | None = Field(default=None, ge=0, le=1)
    """To the crawl's topic and examples; absent if it has neither."""
    matches: bool = False
    """It passes the crawl's `match`."""
    subject: str = ""
    """Stands for the topic, examples, `match` and `render` that it was read with."""
    links: list[Link] = Field(default_factory=list)
    images: list[PageImage] = Field(default_factory=list)
    styles: PageStyles | None = None
    """Absent if no style sheet can give the page an image."""
    sheet: Sheet | None = None
    """Of a style sheet, whose kind is `sitemap`."""
    file: InlineFile | None = None
    """Each comes in a record of its own, which holds nothing else and precedes the parts."""

    def identity(self) -> tuple[object, ...]:
        return *super().identity(), self.part, *([self.file.url] if self.file else [])
