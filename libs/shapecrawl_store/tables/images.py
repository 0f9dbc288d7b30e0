"""Images, and where they were seen.

A sighting links a page to an image URL, a resolution maps that URL to the hash of its content, and a
listing is the image's index entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from shapecrawl_schemas.crawls import OutlineLevel
from shapecrawl_schemas.detections import Face, FoundObject, Review
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_schemas.urls import ListRow
from shapecrawl_store.table import Row, Table, row_id


@dataclass(slots=True)
class SightingRow(Row):
    """A page shows an image URL, with these words. Or a list names it, and then `page` is empty."""

    crawl: str
    page: str
    host: str
    """The page's. For a list, the image's."""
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
    reserved: list[str] | None = None
    """The uses that the page refuses: `notrain`, `notdm`."""
    one_of_several: bool = False
    """The page offers its picture in other renditions too."""
    listed: ListRow | None = None
    since: float = 0
    """When it was first stored. 0 will do for what is older than every watch."""


def facet_of(sighting: SightingRow) -> str:
    """All that filters and exports decide by, so that one sighting can stand for the others like it."""
    relevance = "" if sighting.relevance is None else f"{sighting.relevance:.2f}"
    source = "sitemap" if is_from_sitemap(sighting) else "list" if sighting.listed else ""
    return row_id(sighting.host, sighting.licence, relevance, source, *sighting.reserved or ())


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
    caption: str = ""
    """Of an added file."""
    unshown: bool = False
    """As in its URL's row."""
    reserved: list[str] | None = None
    """The uses that the URL's site or headers refuse."""
    placeholder: bool = False
    """It only gives what the site shows in place of removed pictures. The owner of the SHA-256 sets this."""
    since: float = 0
    """Since when it has given this content. 0 will do for what is older than every watch."""
    score: float | None = None
    """How well it shows its crawl's subject, if it was judged by sight."""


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
    reserved: list[str] = field(default_factory=list)
    """The uses that any of its pages or URLs refuses."""
    by_crawl: dict[str, "Appearances"] = field(default_factory=dict)
    """If several crawls show it, or one shows an added image: what each crawl alone knows of it."""

    @property
    def is_added(self) -> bool:
        return any(url.startswith("file:") for url in self.urls)

    @property
    def is_shared(self) -> bool:
        return len(self.crawls) + self.is_added > 1

    def in_crawls(self, crawls: Sequence[str]) -> "Appearances":
        """With nothing that only others know, except an owner's refusals, which hold wherever it is used."""
        if not self.is_shared:
            return self
        parts = [self.by_crawl[name] for name in crawls if name in self.by_crawl]
        words = {
            place: " ".join(dict.fromkeys(part.words[place] for part in parts if place in part.words))
            for place in {place for part in parts for place in part.words}
        }
        return Appearances(
            urls=sorted({url for part in parts for url in part.urls}),
            pages=sorted({page for part in parts for page in part.pages}),
            crawls=list(crawls),
            hosts=sorted({host for part in parts for host in part.hosts}),
            licences=sorted({licence for part in parts for licence in part.licences}),
            licensing={licence: page for part in parts for licence, page in part.licensing.items()},
            words=words,
            relevance=max((part.relevance for part in parts if part.relevance is not None), default=None),
            reserved=self.reserved,
        )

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
    detectors: list[str] = field(default_factory=list)
    """Those that have run, as far as is known."""
    outlines: OutlineLevel = "fine"
    """The level that was asked for."""
    subject: str = ""
    """The level at which the models have outlined it, if they have."""
    embedding: Embedding | None = None
    preview: bytes = b""
    """A JPEG for the models, where files are not kept."""
    licence: str | None = None
    """From the file's own metadata."""
    first_seen: float = 0
    """Unlike `stored_at`, it stays when the image is stored again."""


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
class ListedCountRow(Row):
    """How many more images a partition's owners have listed than unlisted. The id is its number."""

    count: int = 0
    turning: dict[str, bool] = field(default_factory=dict)
    """The images that are being listed or unlisted, each with whether `count` has it as listed."""
    version: int = 0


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
class RemovalRow(Row):
    """An operator took an image out for good. The id is its SHA-256."""

    at: float
    lifted: bool = False
    """At `at` the operator let it in again."""


@dataclass(slots=True)
class PlaceRow(Row):
    """Where in S3 the files are. The one row has the id `originals`."""

    store_id: str
    """Random. The same is written beside the files."""
    address: str = ""
    """Empty until the bucket has taken that mark."""


SIGHTINGS = Table(
    "sightings", SightingRow, indexes=(("resolution", "facet", "id"), ("host", "id"), ("crawl", "id"))
)
RESOLUTIONS = Table(
    "resolutions",
    ResolutionRow,
    indexes=(("sha256", "id"), ("via", "id"), ("host", "id"), ("crawl", "at", "id"), ("crawl", "sha256")),
)
IMAGES = Table("images", ImageRow, indexes=(("first_seen",),))
REVIEWS = Table("reviews", ReviewRow)
LISTINGS = Table(
    "listings",
    ListingRow,
    indexes=(("changed_at", "id"), ("live", "changed_at", "id")),
    owned=(("dirty",), ("discard_at",)),
)
LISTED_COUNTS = Table("listed_counts", ListedCountRow)
ARRIVALS = Table("arrivals", ArrivalRow, indexes=(("sha256",), ("source",)), owned=(("check_at",),))
PLACES = Table("places", PlaceRow)
REMOVALS = Table("removals", RemovalRow)
