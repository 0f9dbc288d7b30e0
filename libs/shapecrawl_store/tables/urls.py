"""URLs and their hosts: what is known of each, and what happens to it next."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from shapecrawl_schemas.urls import Kind, Trail
from shapecrawl_store.table import Row, Table, row_id

State = Literal["queued", "fetched", "redirected", "refused", "filtered", "failed", "gone", "skipped"]
STATES: tuple[State, ...] = get_args(State)
"""Naming them in a condition lets an index lead to one crawl's rows in the order of their URLs."""
Queue = Literal[
    "ahead",
    "pages",
    "images",
    "revisits",
    "leased",
    "retry",
    "resting",
    "outside",
    "aside",
    "reserve",
    "unsampled",
    "none",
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
    surveyed: bool = False
    """At a visit its id was among its partition's lowest. Ids are hashes, so those are a fair sample."""
    changes: int = 0
    failures: int = 0
    """In a row."""
    visited_at: float | None = None
    http_status: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    reserved: list[str] | None = None
    """The uses that its site and its headers refused with that body."""
    location: str | None = None
    matches: bool = False
    subject: str = ""
    """Stands for what it was last read with: a page's topic, examples and match, or an image's detectors."""
    rendering: str = ""
    """As the page's last `Fetch` had it. For `incomplete`, `detail` has the cause."""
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
    sheet: bool = False
    """A style sheet. Its kind is `sitemap`, as for any file that only names other URLs."""
    trail: Trail | None = None
    """Of the best link to it."""
    ranked_by: str = ""
    """The strategy and subject that its priority and trail come from."""
    written: str = ""
    """What is asked for in an image URL's place: the spelling and signature that a page last gave it."""
    signed_at: float = 0
    """When a page last changed `written`."""
    outdated_task: bool = False
    """The task that is out has an earlier signature."""
    linked: bool = False
    """A link to it was taken for one to an image. If its kind is `page`, it has turned out to be one."""
    imported: bool = False
    """An operator's list names it, or a URL that redirects to it."""
    host_down: bool = False
    """An image URL that waits for a host that is down, so other renditions are tried meanwhile."""
    placeholder: bool = False
    """As in its resolution."""
    worded: str = ""
    """Stands for the subject under which an image's own words keep it, in a crawl that goes by sight."""
    judged_for: str = ""
    """Stands for that under which a page last showed it."""
    section: str = ""
    """The section in whose sample it has been given or refused a place."""
    score: float | None = None
    """How well it shows the subject, if it was judged by sight."""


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
    turned: bool = False
    """The URL has become of use to a picture or has ceased to be, and its pages are to be told."""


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
    asked_until: float = 0
    """The end of the wait that the site itself last asked for."""
    failures: int = 0
    blocked: bool = False
    least_delay: float = 0
    """Set by an operator."""
    at_once: int = 1
    """The requests that an operator allows at once."""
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


# Where it can, an index keeps a host's rows together, so that their writes fall on a few of its pages.
URLS = Table(
    "urls",
    UrlRow,
    indexes=(
        ("crawl", "queue", "host", "-priority", "due"),
        ("host", "id"),
        ("seed", "crawl", "state", "id"),
        # For a purge.
        ("page",),
        ("duplicate_of",),
    ),
    owned=(("queue", "crawl", "due"), ("crawl", "state", "url"), ("surveyed", "crawl", "id")),
    partial=("seed", "surveyed"),
    scattered=True,
)
RECHECKS = Table("rechecks", RecheckRow, owned=(("at",),))
HOSTS = Table(
    "hosts",
    HostRow,
    indexes=(("held_until",), ("blocked",), ("purged_at",), ("commanded_at",)),
    owned=(("ailing_since",), ("denied_since",)),
)
