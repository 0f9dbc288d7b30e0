"""Tasks, and what became of a URL."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from shapecrawl_schemas.base import DEFAULT_CRAWL, Binary, CrawlName, Event, Model, Timestamp

Kind = Literal["page", "image", "sitemap"]
Outcome = Literal[
    "discovered", "unchanged", "redirected", "refused", "filtered", "deferred", "failed", "gone"
]

MOST_AT_ONCE = 64
MAX_INLINE_BYTES = 750_000
"""So that the file fits a record as base64."""


class UrlEvent(Event):
    url: str = Field(min_length=1)
    crawl: CrawlName = DEFAULT_CRAWL
    visit: int | None = Field(default=None, ge=0, lt=2**62)
    """The number of the task that this event is or answers. Absent for seeds, links and added files."""
    revision: int = Field(default=0, ge=0)
    """The revision of the crawl's settings that a reader must have seen."""

    def identity(self) -> tuple[object, ...]:
        return self.crawl, self.url, self.visit

    def reference(self) -> dict[str, Any]:
        """The fields that a result repeats from its task."""
        return {"url": self.url, "crawl": self.crawl, "visit": self.visit, "revision": self.revision}


class Resource(Model):
    """What makes a request one of a browser."""

    id: str
    reply_to: str
    """The key of the answer on `resources.fetched`."""
    origin: str = ""
    """Of the page that asks."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Those that the page sets, with names in lower case."""
    frame: bool = False
    """It is to be shown inside the page."""
    directives: list[str] = Field(default_factory=list)
    """The page's. A frame that reserves more than these is not loaded."""


class Task(UrlEvent):
    """One URL to fetch now. Without `visit` it is a seed, which is queued like any link."""

    kind: Kind = "page"
    delay: float = Field(default=0, ge=0)
    """Least seconds between two requests to the host, as far as the indexer knows."""
    at_once: int = Field(default=1, ge=1, le=MOST_AT_ONCE)
    """Requests that an operator allows the host at once. With several, `delay` runs from start to start."""
    not_before: Timestamp = 0
    expires: Timestamp | None = None
    etag: str | None = None
    last_modified: str | None = None
    last_hash: str | None = None
    """SHA-256 of the body at the last visit."""
    reserved: list[str] | None = None
    """`notrain` and `notdm`, as far as they were among the directives at the last visit."""
    page_reserved: list[str] | None = None
    """The same of the page where the URL was first seen."""
    page: str | None = None
    """The page where the URL was first seen."""
    text: str = ""
    """An image's words on that page."""
    sheet: bool = False
    """It is a style sheet. Its kind is then `sitemap`, as for any file that only names other URLs."""
    body: Binary | None = None
    """The file of an image that lay inside a page or a sheet, whose URL is not asked for."""
    ask_sitemaps: bool = False
    """The result is to name the sitemaps that robots.txt lists."""
    written: str | None = None
    """The URL to ask for, if the page that shows the image spells or signs it otherwise than `url`."""

    resource: Resource | None = None
    """It is neither a visit nor a seed: a page that is being rendered asks for it."""

    def identity(self) -> tuple[object, ...]:
        return (self.resource.id,) if self.resource else super().identity()


class Fetch(Model):
    """How a request went."""

    at: Timestamp
    seconds: float = Field(default=0, ge=0)
    http_status: int | None = Field(default=None, ge=0, le=999)
    content_type: str = ""
    size: int = Field(default=0, ge=0, lt=2**40)
    body_hash: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    crawl_delay: float | None = Field(default=None, ge=0)
    """The Crawl-delay in the site's robots.txt; 0 for none, absent when unknown."""
    sitemaps: list[str] | None = None
    """Those that robots.txt lists, if the task asked."""
    directives: list[str] | None = None
    """The words of X-Robots-Tag that apply to us, in lower case, and `nosearch`, `notrain` or `notdm`."""
    max_age: float | None = Field(default=None, ge=0)
    """Seconds for which Cache-Control lets a copy be used."""
    rendering: str | None = None
    """`scripted` if a page looks built by script and was not rendered; else `rendered` or `incomplete`."""
    render_problem: str | None = None
    """Why it is `incomplete`."""


_Share = Annotated[float, Field(ge=0, le=1)]
_Count = Annotated[int, Field(ge=0, lt=2**31)]


# A dataclass, because every link of a steered crawl makes one.
@dataclass(slots=True)
class Trail:
    """What a link showed, for a strategy to rank its URL by. The fields are those of a strategy's `Lead`."""

    anchor: _Share = 0
    context: _Share = 0
    relevance: _Share = 0
    images: _Count = 0
    detour: _Count = 0
    inherited: Annotated[float, Field(allow_inf_nan=False)] = 0
    listed: _Share | None = None


class Discovery(Model):
    """How a URL was found."""

    kind: Kind = "page"
    seed: bool = False
    depth: int = Field(default=0, ge=0, lt=2**31)
    priority: float = 0
    hops: int = Field(default=0, ge=0, lt=2**31)
    """Redirects that led here."""
    refusal: str = ""
    """Why the page that names the URL does not want it fetched, such as `nofollow`."""
    barren: int = Field(default=0, ge=0, lt=2**31)
    """Pages in a row with nothing new that led here."""
    family: str = ""
    """The group of suspect URLs that it belongs to, if any."""
    page: str | None = None
    text: str = ""
    modified_at: Timestamp = 0
    """As a sitemap claims; 0 for no claim."""
    changes_every: float = Field(default=0, ge=0)
    """Seconds, as a sitemap claims; 0 for no claim."""
    sheet: bool = False
    """It is a style sheet, of the kind `sitemap`."""
    trail: Trail | None = None
    """Absent for the links of a breadth-first crawl without a subject."""
    written: str = ""
    """An image's URL as the page spells or signs it, if that is another."""
    signed_at: Timestamp = 0
    """When a page that had named the URL before gave `written`. It then only renews a URL that is known."""
    linked: bool = False
    """A link leads to what is taken for an image, so it may turn out to be a page."""
    imported: bool = False
    """An operator's list names the image."""
    worded: str = ""
    """In a crawl that goes by sight: stands for the subject under which the image's own words keep it."""


class ListRow(Model):
    """A row of an imported list of image URLs."""

    file: str
    """The list's name, without its folder."""
    number: int = Field(ge=1, lt=2**62)
    """Counted from 1, without the header and empty rows."""
    url: str
    """As the list spells it."""
    caption: str = ""
    columns: dict[str, Any] = Field(default_factory=dict)
    """Its other cells, as JSON values."""
    times: list[str] = Field(default_factory=list)
    """The columns whose text is a date or a time in ISO 8601."""


class UrlStatus(UrlEvent):
    """All news of a URL other than a parsed page or a traced image."""

    outcome: Outcome
    at: Timestamp
    reason: str = ""
    """A short fixed word for the cause, such as `robots` or `timeout`."""
    detail: str = ""
    """The cause, for people."""
    fetch: Fetch | None = None
    discovery: Discovery | None = None
    row: ListRow | None = None
    """With `discovered`: the row that names an imported image."""
    location: str | None = None
    """A redirect's target."""
    ask_again: bool = False
    """If the target is known to redirect back here, it is worth another request, as after a new cookie."""
    retry: bool = False
    """The failure may pass."""
    not_before: Timestamp | None = None
    """The host must not be asked again until then."""

    def identity(self) -> tuple[object, ...]:
        found_on = self.discovery.page if self.discovery else None
        listed_in = (self.row.file, self.row.number) if self.row else ()
        return *super().identity(), self.outcome, found_on, *listed_in
