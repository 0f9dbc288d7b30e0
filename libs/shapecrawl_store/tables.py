"""The tables. `slot` is Kafka's hash of a row's key, and tells which indexer owns the row."""

from dataclasses import dataclass, field
from typing import Any, Literal

from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.detections import Face, FoundObject, Review
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_schemas.urls import Kind, Trail
from shapecrawl_store.table import Row, Table, row_id

State = Literal["queued", "fetched", "redirected", "refused", "filtered", "failed", "gone", "skipped"]
Queue = Literal[
    "ahead", "pages", "images", "revisits", "leased", "retry", "resting", "outside", "aside", "none"
]
READY_QUEUES: tuple[Queue, ...] = ("ahead", "pages", "images", "revisits")


def url_id(crawl: str, url: str) -> str:
    return row_id(crawl, url)


@dataclass(slots=True)
class UrlRow(Row):
    """A URL in one crawl. `state` is what we know of it, and `queue` what happens to it next."""

    crawl: str
    url: str
    host: str
    slot: int
    kind: Kind = "page"
    state: State = "queued"
    reason: str = ""
    detail: str = ""
    queue: Queue = "none"
    due: float = 0
    """When a lease runs out, or a retry or the next visit is due. In a ready queue, since when it is due."""
    priority: float = 0
    """The highest in a queue goes first, and among equals the earliest `due`."""
    found_at: float = 0
    depth: int = 0
    hops: int = 0
    seed: bool = False
    page: str | None = None
    text: str = ""
    visit: int = 0
    """The number that the next result must carry."""
    visits: int = 0
    changes: int = 0
    failures: int = 0
    """In a row."""
    visited_at: float | None = None
    http_status: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    location: str | None = None
    matches: bool = False
    subject: str = ""
    """Stands for what it was last read with: a page's topic, examples and match, or an image's detectors."""
    ahead: bool = False
    """Its next visit comes before the crawl's others: it is to be learned from, or to be judged anew."""
    fetched: bool = False
    """At least once."""
    refusal: str = ""
    """The opt-out on every page that named it so far."""
    barren: int = 0
    family: str = ""
    duplicate_of: str | None = None
    content_hash: str | None = None
    observed_at: float = 0
    """When a visit last told whether it had changed."""
    history: list[float] = field(default_factory=list)
    """Seconds between the latest such visits, oldest first; negative for a run that found no change."""
    changes_every: float = 0
    """Seconds, as a sitemap or Cache-Control claims; 0 for no claim."""
    modified_at: float = 0
    """As a sitemap last claimed."""
    rate: float | None = None
    """Changes a second, as estimated at its last visit."""
    missing: bool = False
    """Its last answer would take away what we hold, which a later visit has to confirm."""
    missing_since: float = 0
    """When the first of those answers came."""
    unshown: bool = False
    """An image URL that no page shows any more. It is neither visited nor counted until one does."""
    importance: float = 1
    """From the last ranking, as are the next three. About 1 on average."""
    pagerank: float | None = None
    hub: float | None = None
    authority: float | None = None
    size: int = 0
    """Bytes of the first body that it gave."""
    trail: Trail | None = None
    """Of the best link to it."""
    ranked_by: str = ""
    """The strategy and subject that its priority and trail come from."""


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


@dataclass(slots=True)
class FingerprintRow(Row):
    """The first page of a crawl that had some piece of a fingerprint."""

    crawl: str
    host: str
    url: str
    simhash: str = ""


@dataclass(slots=True)
class SightingRow(Row):
    """A page shows an image URL, with these words."""

    crawl: str
    page: str
    host: str
    """The page's."""
    image_url: str
    resolution: str
    """The id of the image URL's resolution, which may not exist yet."""
    alt: str = ""
    caption: str = ""
    title: str = ""
    nearby: str = ""
    page_title: str = ""
    keywords: str = ""
    licence: str = ""
    visit: int = 0
    """If a sitemap tells of it, the sitemap's visit that last did."""
    relevance: float | None = None
    facet: str = ""
    """From `facet_of`."""


def facet_of(sighting: SightingRow) -> str:
    """All that filters and exports decide by, so that one sighting can stand for the others like it."""
    relevance = "" if sighting.relevance is None else f"{sighting.relevance:.2f}"
    return row_id(sighting.host, sighting.licence, relevance, "sitemap" if is_from_sitemap(sighting) else "")


def is_from_sitemap(sighting: SightingRow) -> bool:
    """Its id then begins with the sitemap's own."""
    return len(sighting.id) > len(sighting.resolution)


@dataclass(slots=True)
class ResolutionRow(Row):
    """An image URL gave this content. The id is its URL's; an added file has no crawl."""

    crawl: str
    url: str
    host: str
    sha256: str = ""
    via: str = ""
    """The resolution that this URL redirects to."""
    at: float = 0
    problem: str = ""
    """Why an added file could not be read."""
    path: str = ""
    """Of an added file, from the added folder down. Empty if that is not known."""
    unshown: bool = False
    """As in its URL's row."""


@dataclass(slots=True)
class Appearances:
    """Where an image was seen and with which words.

    `crawls`, `hosts` and `licensing` are whole, since filters and exports decide by them. The rest is cut.
    """

    urls: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    crawls: list[str] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    licences: list[str] = field(default_factory=list)
    licensing: dict[str, str] = field(default_factory=dict)
    """For each licence, a page that gives it. Under "", a page that gives none."""
    paths: dict[str, str] = field(default_factory=dict)
    """For each added file among `urls`, its path from the added folder down, or else its name."""
    words: dict[str, str] = field(default_factory=dict)
    relevance: float | None = None

    @property
    def text(self) -> str:
        own = [self.words.get(name, "") for name in ("alt", "caption", "title")]
        return " ".join(dict.fromkeys(filter(None, own)))


@dataclass(slots=True)
class ImageRow(Row):
    """What follows from an image's content. The id is its SHA-256."""

    format: str
    width: int
    height: int
    size: int
    shapes: list[Shape] = field(default_factory=list)
    descriptors: dict[str, Descriptor] = field(default_factory=dict)
    thumbnail: bytes = b""
    stored_at: float = 0
    blurred: bool = False
    faces: list[Face] = field(default_factory=list)
    face_detector: str | None = None
    objects: list[FoundObject] = field(default_factory=list)


@dataclass(slots=True)
class ReviewRow(Row):
    """The id is the image's SHA-256."""

    review: Review
    at: float


@dataclass(slots=True)
class ListingRow(Row):
    """Whether and how search lists an image. Small, as it changes often. The id is the SHA-256."""

    slot: int
    live: bool = False
    appearances: Appearances = field(default_factory=Appearances)
    changed_at: float = 0
    dirty: int = 0
    """Not 0 while the image's sightings have changed since this summary was made."""
    announced: bool = True
    """This summary has gone out on `images.indexed`."""
    no_grace: bool = False
    """If the changes that made it dirty leave it unlisted, its file goes at once."""
    discard_at: float = 0
    """When the grace period of an unlisted image ends. 0 if it is listed, or discarded already."""
    former_hosts: list[str] = field(default_factory=list)
    """Where it was seen before its grace period, which a purge or a deletion there ends."""
    former_crawls: list[str] = field(default_factory=list)


@dataclass(slots=True)
class ArrivalRow(Row):
    """A file came from this URL. It is recorded before it is stored, and until its image's row owns it."""

    sha256: str
    slot: int
    """Of the SHA-256."""
    crawl: str
    host: str
    source: str
    """The id of the URL's row and of its resolution."""
    visit: int | None = None
    """The visit that fetched it. None for an added file."""
    at: float = 0
    check_at: float = 0
    """When to look whether its result has come. 0 for at once."""


@dataclass(slots=True)
class RecheckRow(Row):
    """Asks a URL's owner to look whether a page still shows it, and whether its image is still stored."""

    source: str
    """The id of the URL's row."""
    slot: int
    at: int
    """Nanoseconds since 1970."""
    purged: str = ""
    """A purged host that led to the URL."""


@dataclass(slots=True)
class RemovalRow(Row):
    """An operator took an image out for good. The id is its SHA-256."""

    at: float
    lifted: bool = False
    """At `at` the operator let it in again."""


@dataclass(slots=True)
class Answer:
    """How one revisit of a URL that we hold went."""

    url_id: str
    kind: Kind
    at: float
    loss: str = ""
    """Stands for what it would take away. Empty for a good answer."""
    instead: str = ""
    """Stands for the content that came in its place, if any did."""


@dataclass(slots=True)
class HostRow(Row):
    """A host's pace, shared by all crawls. The id is its name."""

    slot: int
    crawl_delay: float = 0
    response_seconds: float = 0
    held_until: float = 0
    held_for: str = ""
    failures: int = 0
    blocked: bool = False
    least_delay: float = 0
    """Set by an operator."""
    commanded_at: float = 0
    purged_at: float = 0
    """Older events about the host are rejected."""
    answers: list[Answer] = field(default_factory=list)
    """The latest, for as long as one of them is bad."""
    ailing_since: float = 0
    """Since when much of the host has answered badly. 0 if it has not. Its holds are for `ailing`."""
    denials: list[tuple[float, int]] = field(default_factory=list)
    """The time and weight of each 403 or challenge since it last let a request through."""
    denied_since: float = 0
    """Since when the site has been blocking us. 0 if it has not. Its holds are for `denied`."""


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
    """Counts of one crawl's URLs in one partition. Its owner can count them afresh at any time."""

    crawl: str
    counts: dict[str, int] = field(default_factory=dict)
    changed_at: float = 0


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


URLS = Table(
    "urls",
    UrlRow,
    indexes=(
        ("crawl", "queue", "host", "-priority", "due"),
        ("queue", "crawl", "due"),
        ("crawl", "state", "id"),
    ),
)
PAGES = Table("pages", PageRow, indexes=(("crawl", "at", "id"), ("crawl", "matches", "at", "id")))
FINGERPRINTS = Table("fingerprints", FingerprintRow)
SIGHTINGS = Table("sightings", SightingRow, indexes=(("resolution", "facet", "id"), ("host", "id")))
RESOLUTIONS = Table(
    "resolutions",
    ResolutionRow,
    indexes=(("sha256", "id"), ("via", "id"), ("host", "id"), ("crawl", "at", "id")),
)
IMAGES = Table("images", ImageRow)
REVIEWS = Table("reviews", ReviewRow)
LISTINGS = Table(
    "listings",
    ListingRow,
    indexes=(("dirty",), ("changed_at", "id"), ("live", "changed_at", "id"), ("discard_at",)),
)
ARRIVALS = Table("arrivals", ArrivalRow, indexes=(("check_at",), ("sha256",), ("source",)))
RECHECKS = Table("rechecks", RecheckRow, indexes=(("at",),))
REMOVALS = Table("removals", RemovalRow)
HOSTS = Table(
    "hosts",
    HostRow,
    indexes=(("held_until",), ("blocked",), ("purged_at",), ("ailing_since",), ("denied_since",)),
)
SITES = Table("sites", SiteRow, indexes=(("crawl",),))
CRAWLS = Table("crawls", CrawlRow)
LESSONS = Table("lessons", LessonRow)
FRONTS = Table("fronts", FrontRow)
TALLIES = Table("tallies", TallyRow)
HISTORY = Table("history", HistoryRow, indexes=(("crawl", "at"),))
RANKINGS = Table("rankings", RankingRow)
RECEIPTS = Table("receipts", ReceiptRow)

TABLES: tuple[Table[Any], ...] = (
    URLS,
    PAGES,
    FINGERPRINTS,
    SIGHTINGS,
    RESOLUTIONS,
    IMAGES,
    REVIEWS,
    LISTINGS,
    ARRIVALS,
    RECHECKS,
    REMOVALS,
    HOSTS,
    SITES,
    CRAWLS,
    TALLIES,
    RANKINGS,
    RECEIPTS,
    LESSONS,
    FRONTS,
    HISTORY,
)
