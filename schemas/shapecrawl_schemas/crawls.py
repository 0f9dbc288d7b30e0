"""A crawl's settings, and the requests that operators send to the indexer."""

from typing import Literal

from pydantic import Field

from shapecrawl_schemas.base import CrawlName, Event, Model, Timestamp

Scope = Literal["host", "domain", "web"]
Outlines = Literal["fast", "fine"]
CrawlState = Literal["running", "paused", "stopped", "deleted"]


class CrawlSettings(Model):
    scope: Scope = "host"
    """Which pages belong to the crawl: the seeds' hosts, their domains, or any. Images may be anywhere."""
    max_pages: int | None = Field(default=None, ge=1)
    """Pages fetched for the first time."""
    max_depth: int | None = Field(default=None, ge=0)
    """Links followed from a seed."""
    delay: float = Field(default=1.0, ge=0, le=86_400)
    """Least seconds between two requests to one host."""
    images: bool = True
    min_size: int = Field(default=32, ge=0)
    """Least length of an image's shorter side, in pixels."""
    outlines: Outlines = "fine"
    """`fast` leaves the outlines of photographs unrefined."""
    topic: str = Field(default="", max_length=2000)
    """Words that pages and links are scored against."""


class CrawlConfig(Event):
    """A crawl as it now stands. Revision 0 is a crawl that nobody configured."""

    name: CrawlName
    revision: int = Field(default=0, ge=0)
    state: CrawlState = "running"
    settings: CrawlSettings = Field(default_factory=CrawlSettings)
    changed_at: Timestamp = 0

    def identity(self) -> tuple[object, ...]:
        return self.name, self.revision


class Command(Event):
    """A request to the indexer that owns the subject."""

    action: Literal["block", "unblock"]
    subject: str = Field(min_length=1, max_length=4096)
    """What the request is about, such as a host."""
    at: Timestamp

    def identity(self) -> tuple[object, ...]:
        return self.action, self.subject, self.at
