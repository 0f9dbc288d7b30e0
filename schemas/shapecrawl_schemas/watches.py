"""Watches: stored searches that each new image is held against, and what they find."""

from pydantic import Field

from shapecrawl_schemas.base import Event, Model, Name, Sha256, Timestamp

NAME_PATTERN = r"^\w[\w.-]{0,63}$"
WatchName = Name


class Watch(Model):
    search: str = Field(max_length=900_000)
    """The prepared search, as JSON that only the search package reads."""
    about: str = Field(default="", max_length=1000)
    """What is looked for, in words."""
    min_score: float = Field(ge=0, le=1)
    needs_embedding: bool = False
    crawl: str | None = None
    """The search's filter, if it has one. Tokens for this crawl see the watch."""
    webhook: str = Field(default="", max_length=4096, repr=False)
    secret: str = Field(default="", max_length=200, repr=False)
    """Signs the webhook's calls."""


class WatchChange(Model):
    watch: Watch | None = None
    """If absent, the watch is removed with its matches."""


class WatchMatch(Event):
    """A new image that matches a watch, or a new page that shows one. Also the body of a webhook's call."""

    id: str
    """The same whenever this match is sent again."""
    watch: WatchName
    sha256: Sha256
    score: float = Field(ge=0, le=1)
    url: str
    """The image's. An added file has its path from the added folder down."""
    page: str | None = None
    """Absent for an added file, and for an image from an imported list."""
    crawl: str | None = None
    """Absent for an added file."""
    text: str = ""
    format: str
    width: int
    height: int
    at: Timestamp

    def identity(self) -> tuple[object, ...]:
        return (self.id,)


class Find(Model):
    """A match that the indexer has yet to store."""

    match: WatchMatch
    watched_since: Timestamp
    """Tells the watch from an earlier one of the same name."""
    sighting: str = ""
    """The id of the record that puts the image on the page."""
    shape: int | None = None
    """Which of the image's outlines matched."""


class Call(Model):
    """One attempt to call a webhook."""

    match: str
    attempt: int = Field(ge=1)
    problem: str = ""
    """Empty if the call was accepted."""


class WatchReport(Event):
    """What a watcher has done, for the indexer to store."""

    at: Timestamp
    finds: list[Find] = Field(default_factory=list)
    settled: list[str] = Field(default_factory=list)
    """The ids of the news that has been held against every watch."""
    parked: dict[str, Sha256] = Field(default_factory=dict)
    """The ids of the news whose image is still being worked on, each with that image."""
    calls: list[Call] = Field(default_factory=list)

    def identity(self) -> tuple[object, ...]:
        return self.at, *self.settled[:1], *(call.match for call in self.calls[:1])
