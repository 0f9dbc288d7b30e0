"""The table of topics. Everything that creates or describes a topic reads it."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from shapecrawl_schemas.base import Event
from shapecrawl_schemas.crawls import Command, CrawlConfig
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.images import ExtractedShapes, FoundImage, IndexedImage
from shapecrawl_schemas.jobs import Enrichment, ImageJob
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.rendering import ResourceReply, ResourceRequest, UnrenderedPage
from shapecrawl_schemas.urls import Task, UrlStatus
from shapecrawl_schemas.watches import WatchMatch, WatchReport

E = TypeVar("E", bound=Event)

MAX_BODY_BYTES = 15_000_000
BODY_RECORD_BYTES = 16 * 2**20
JSON_RECORD_BYTES = 2**20


@dataclass(frozen=True)
class Topic(Generic[E]):
    name: str
    event: type[E]
    key: str
    summary: str
    carries_body: bool = False
    """The value is a file, and the event's JSON is in a header."""
    compacted: bool = False
    single_partition: bool = False
    kept_for: str | None = None
    """A consumer group. No record expires before that group has read it."""
    compressed: bool = False
    """The broker keeps it in gzip, which every client reads without a further library."""

    @property
    def max_record_bytes(self) -> int:
        return BODY_RECORD_BYTES if self.carries_body else JSON_RECORD_BYTES


URLS_TODO = Topic("urls.todo", Task, "host", "URLs to fetch now, and seeds from anyone.")
PAGES_RAW = Topic(
    "pages.raw", RawPage, "URL", "Fetched pages and sitemaps.", carries_body=True, compressed=True
)
IMAGES_FOUND = Topic("images.found", FoundImage, "SHA-256", "Fetched and added images.", carries_body=True)
PAGES_PARSED = Topic("pages.parsed", ParsedPage, "host", "Each page's text, links and images.")
SHAPES_EXTRACTED = Topic("shapes.extracted", ExtractedShapes, "host", "Each image's outlines.")
URLS_STATUS = Topic("urls.status", UrlStatus, "host", "All other news of a URL.")
IMAGES_INDEXED = Topic(
    "images.indexed", IndexedImage, "SHA-256", "Each image as it now stands.", compacted=True
)
IMAGES_TODO = Topic("images.todo", ImageJob, "SHA-256", "Work on stored images.", carries_body=True)
IMAGES_ENRICHED = Topic("images.enriched", Enrichment, "SHA-256", "The results of that work.")
PAGES_UNRENDERED = Topic(
    "pages.unrendered", UnrenderedPage, "host", "Pages whose scripts are to be run.", carries_body=True
)
RESOURCES_TODO = Topic("resources.todo", ResourceRequest, "host", "What those pages ask for.")
RESOURCES_FETCHED = Topic(
    "resources.fetched", ResourceReply, "the page's host", "The answers to those requests.", carries_body=True
)
WATCHES_REPORTS = Topic("watches.reports", WatchReport, "any", "What watchers found and sent.")
WATCHES_MATCHED = Topic("watches.matched", WatchMatch, "SHA-256", "Each match of a watch.")
CRAWLS_CONFIG = Topic(
    "crawls.config",
    CrawlConfig,
    "crawl name",
    "Each crawl's settings.",
    compacted=True,
    single_partition=True,
)
INDEX_COMMANDS = Topic("index.commands", Command, "subject", "Requests to the indexer.", kept_for="indexer")
DEAD_LETTERS = Topic(
    "dead.letters",
    DeadLetter,
    "original key",
    "Records that could not be handled.",
    carries_body=True,
    single_partition=True,
)

TOPICS: dict[str, Topic[Any]] = {
    topic.name: topic
    for topic in (
        URLS_TODO,
        PAGES_RAW,
        IMAGES_FOUND,
        PAGES_PARSED,
        SHAPES_EXTRACTED,
        URLS_STATUS,
        IMAGES_INDEXED,
        IMAGES_TODO,
        IMAGES_ENRICHED,
        PAGES_UNRENDERED,
        RESOURCES_TODO,
        RESOURCES_FETCHED,
        WATCHES_REPORTS,
        WATCHES_MATCHED,
        CRAWLS_CONFIG,
        INDEX_COMMANDS,
        DEAD_LETTERS,
    )
}

INDEXER_TOPICS: tuple[Topic[Any], ...] = (URLS_STATUS, PAGES_PARSED, SHAPES_EXTRACTED, INDEX_COMMANDS)
# One process of the service must hold the same partition of each, so their partition counts are equal.
COPARTITIONED: dict[str, tuple[Topic[Any], ...]] = {
    "indexer": INDEXER_TOPICS,
    "renderer": (PAGES_UNRENDERED, RESOURCES_FETCHED),
}
